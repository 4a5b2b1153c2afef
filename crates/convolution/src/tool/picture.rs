//! An image in memory, whatever file it came from.

use convolution::Size;
use sdk_common::{Error, Result};

use super::formats::directory::Directory;
use super::holes::NoData;
use super::metadata::{Part, tags};
use super::samples::{Samples, Type};
use super::warnings::Warnings;

/// The most pixels in a file, over all its pages: 536 megapixels.
pub const MAX_PIXELS: usize = 1 << 29;

/// The most values in a file, which is that many pixels of four bands.
const MAX_VALUES: usize = 4 * MAX_PIXELS;

/// One image, or one page of a stack. Its values lie row by row, with each pixel's bands together.
pub struct Picture {
    pub size: Size,
    pub bands: usize,
    pub samples: Samples,
    pub about: About,
}

/// All that a file says about a picture, besides its values.
#[derive(Clone, Default)]
pub struct About {
    /// Whether the first three bands are red, green and blue.
    pub is_colour: bool,
    pub alpha: Option<Alpha>,
    pub white_is_zero: bool,
    pub no_data: Option<NoData>,
    /// An ICC colour profile.
    pub profile: Option<Vec<u8>>,
    pub resolution: Option<Resolution>,
    /// A TIFF's tags. A JPEG or a PNG has the same as EXIF data, with XMP beside it.
    pub tags: Directory,
    /// A PNG's chunks, or a JPEG's segments.
    pub parts: Vec<Part>,
    pub origin: Origin,
    /// Whether reading has turned or mirrored the picture.
    pub is_turned: bool,
    /// Whether reading has changed the type or the bands, as it does for a palette.
    pub is_converted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Resolution {
    /// The dots across and down.
    pub dots: [f64; 2],
    /// With no unit, the two numbers give only the shape of a pixel.
    pub is_per_inch: bool,
}

impl Resolution {
    /// `None` if the numbers say nothing.
    pub fn new(dots: [f64; 2], is_per_inch: bool) -> Option<Self> {
        let is_usable =
            dots.iter().all(|dots| dots.is_normal()) && (is_per_inch || dots[0] != dots[1]);
        is_usable.then_some(Self { dots, is_per_inch })
    }

    fn from_tags(directory: &Directory) -> Option<Self> {
        let [across, down, unit] = tags::RESOLUTION;
        // The units are none, the inch and the centimetre.
        let unit = directory.number(unit).unwrap_or(2);
        let dots = |code| Some(directory.reals(code).first()? * if unit == 3 { 2.54 } else { 1.0 });
        Self::new([dots(across)?, dots(down)?], matches!(unit, 2 | 3))
    }

    pub fn is_stated_in(self, directory: &Directory) -> bool {
        Self::from_tags(directory) == Some(self)
    }

    /// The dots as whole numbers. With no unit they are scaled first, which keeps their ratio.
    pub fn whole_dots(self) -> [u16; 2] {
        let is_whole = self.dots.iter().all(|&dots| f64::from(dots as u16) == dots);
        let largest = self.dots[0].max(self.dots[1]);
        let scale = if self.is_per_inch || is_whole { 1.0 } else { 10_000.0 / largest };
        self.dots.map(|dots| ((dots * scale).round() as u16).max(1))
    }
}

#[derive(Clone, Copy)]
pub struct Alpha {
    pub band: usize,
    /// Whether the other bands have been multiplied by it.
    pub is_premultiplied: bool,
}

/// How the input was stored, which an output of the same format follows.
#[derive(Clone, Default)]
pub enum Origin {
    #[default]
    Other,
    Array {
        has_band_axis: bool,
        is_boolean: bool,
    },
    Jpeg {
        halves_colour: bool,
    },
    Png,
    Tiff {
        is_compressed: bool,
        is_planar: bool,
    },
}

/// Refuses a file by its header, before any memory is spent on it.
pub fn require_limits(pages: impl IntoIterator<Item = (Size, usize)>) -> Result<()> {
    let (mut pixels, mut values) = (0, 0);
    for ([width, height], bands) in pages {
        let area = width as u128 * height as u128;
        (pixels, values) = (pixels + area, values + area.saturating_mul(bands as u128));
        if area == 0 || bands == 0 {
            return Err(Error::Input("the image is empty".into()));
        }
        if pixels > MAX_PIXELS as u128 || values > MAX_VALUES as u128 {
            return Err(Error::Input(format!(
                "{width} x {height} x {bands} takes the file past the limit of {MAX_PIXELS} pixels \
                 or {MAX_VALUES} values"
            )));
        }
    }
    Ok(())
}

impl Picture {
    /// A black picture whose bands are grey or RGB, with or without alpha, as in most formats.
    pub fn new(size: Size, bands: usize, kind: Type) -> Result<Self> {
        require_limits([(size, bands)])?;
        let alpha =
            matches!(bands, 2 | 4).then(|| Alpha { band: bands - 1, is_premultiplied: false });
        let about = About { is_colour: bands >= 3, alpha, ..About::default() };
        Ok(Self { size, bands, samples: Samples::zeroed(kind, size[0] * size[1] * bands)?, about })
    }

    /// Gives the picture its TIFF or EXIF tags, and does as they say.
    pub fn follow_tags(&mut self, directory: Directory, warnings: &mut Warnings) -> Result<()> {
        let about = &mut self.about;
        about.resolution = about.resolution.or(Resolution::from_tags(&directory));
        if let Some(profile) = directory.bytes(tags::PROFILE)
            && about.profile.get_or_insert_with(|| profile.into()) != profile
        {
            warnings.leave_out("second colour profile");
        }
        let orientation = directory.number(tags::ORIENTATION).unwrap_or(1);
        about.tags = directory;
        self.orient(orientation)
    }

    /// Turns the picture the way that EXIF's and TIFF's orientation `code` says it is to be seen.
    fn orient(&mut self, code: u64) -> Result<()> {
        if !(2..=8).contains(&code) {
            return Ok(());
        }
        let ([width, height], swaps) = (self.size, code >= 5);
        let (flips_x, flips_y) = (matches!(code, 2 | 3 | 7 | 8), matches!(code, 3 | 4 | 6 | 7));
        let source = |i: usize| {
            let (x, y) = if swaps { (i / height, i % height) } else { (i % width, i / width) };
            let x = if flips_x { width - 1 - x } else { x };
            let y = if flips_y { height - 1 - y } else { y };
            y * width + x
        };
        self.samples = self.samples.gather(width * height, self.bands, source)?;
        self.about.is_turned = true;
        if swaps {
            self.size = [height, width];
            self.about.resolution.iter_mut().for_each(|resolution| resolution.dots.reverse());
            let ([across, down, _], tags) = (tags::RESOLUTION, &mut self.about.tags.tags);
            let swapped = [(down, tags.remove(&across)), (across, tags.remove(&down))];
            tags.extend(swapped.into_iter().filter_map(|(code, value)| Some((code, value?))));
        }
        Ok(())
    }

    /// Makes the picture of these bands of its own, in this order.
    pub fn choose_bands(&mut self, bands: &[usize]) -> Result<()> {
        let (old, new) = (self.bands, bands.len());
        let source = |i: usize| i / new * old + bands[i % new];
        self.samples = self.samples.gather(self.size[0] * self.size[1] * new, 1, source)?;
        self.bands = new;
        self.about.alpha = self.about.alpha.and_then(|alpha| {
            Some(Alpha { band: bands.iter().position(|&band| band == alpha.band)?, ..alpha })
        });
        Ok(())
    }
}
