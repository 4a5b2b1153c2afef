//! Kinds of image for `--from-host`. All but the first are hard for the FFT.

use std::str::FromStr;

use crate::Size;
use rand::{Rng, RngExt};

/// The number of pixels per star and per NaN. A 4096 x 4096 image has 2,000 stars or 200 NaNs.
const PIXELS_PER_STAR: usize = 8389;
const PIXELS_PER_HOLE: usize = 83_887;

/// The side of a mask's squares.
const MASK_SQUARE: usize = 200;

#[derive(Clone, Copy, Debug)]
pub enum Data {
    /// Noise from 0 to 1.
    Random,
    /// Single pixels from 1 to a million, on black.
    Stars,
    /// The same stars, on noise.
    Sky,
    /// Squares of zeros and squares of ones.
    Mask,
    /// Noise with a few NaNs.
    Holes,
}

impl FromStr for Data {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let kinds = [Self::Random, Self::Stars, Self::Sky, Self::Mask, Self::Holes];
        let index = Self::NAMES.iter().position(|&known| known == name);
        index.map(|index| kinds[index]).ok_or("there is no such kind of data")
    }
}

impl Data {
    pub const NAMES: &[&str] = &["random", "stars", "sky", "mask", "holes"];

    pub fn image(self, [width, height]: Size, random: &mut impl Rng) -> Vec<f32> {
        let len = width * height;
        let mut image: Vec<f32> = match self {
            Self::Stars => vec![0.0; len],
            Self::Mask => {
                let across = width.div_ceil(MASK_SQUARE);
                let count = across * height.div_ceil(MASK_SQUARE);
                let is_lit: Vec<bool> = random.random_iter().take(count).collect();
                let square = |i: usize| i / width / MASK_SQUARE * across + i % width / MASK_SQUARE;
                (0..len).map(|i| is_lit[square(i)].into()).collect()
            }
            _ => random.random_iter().take(len).collect(),
        };
        match self {
            Self::Stars | Self::Sky => (0..len.div_ceil(PIXELS_PER_STAR))
                .for_each(|_| image[random.random_range(..len)] = 1e6_f32.powf(random.random())),
            Self::Holes => (0..len.div_ceil(PIXELS_PER_HOLE))
                .for_each(|_| image[random.random_range(..len)] = f32::NAN),
            Self::Random | Self::Mask => {}
        }
        image
    }
}
