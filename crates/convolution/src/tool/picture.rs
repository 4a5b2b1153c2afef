//! An image in memory, whatever file it came from.

use convolution::Size;
use sdk_common::{Error, Result};

use super::samples::{Samples, Type};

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
    /// An ICC colour profile.
    pub profile: Option<Vec<u8>>,
    pub dots_per_inch: Option<[f64; 2]>,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub struct Alpha {
    pub band: usize,
    /// Whether the other bands have been multiplied by it.
    pub is_premultiplied: bool,
}

/// What can be kept only in a file of the same format.
#[derive(Clone, Default)]
pub enum Origin {
    #[default]
    Other,
    Jpeg {
        halves_colour: bool,
    },
    Png {
        /// Text, and the chunks that stand in for a profile.
        chunks: Box<png::Info<'static>>,
    },
    Tiff {
        is_compressed: bool,
        is_planar: bool,
        is_big_endian: bool,
        /// Descriptions, resolution and map coordinates.
        tags: Vec<tiff_core::Tag>,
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

    /// Turns the picture the way that EXIF's and TIFF's orientation `code` says it is to be seen.
    pub fn orient(&mut self, code: u8) -> Result<()> {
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
        if swaps {
            self.size = [height, width];
            self.about.dots_per_inch = self.about.dots_per_inch.map(|[x, y]| [y, x]);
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
