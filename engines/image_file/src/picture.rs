//! An image in memory, whatever file it came from.

use crate::directory::{ASCII, Directory};
use crate::error::{Result, refusal};
use crate::format::Size;
use crate::metadata::Part;
use crate::no_data::NoData;
use crate::samples::{Samples, Type};
use crate::tag;
use crate::warnings::Warnings;

/// The most pixels in a file, over all its pages: 536 megapixels.
pub const MAX_PIXELS: usize = 1 << 29;

/// The most values in a file, which is that many pixels of four bands.
pub const MAX_VALUES: usize = 4 * MAX_PIXELS;

/// One image, or one page of a stack. Its values lie row by row, with each pixel's bands together.
#[derive(Debug)]
pub struct Picture {
    /// The width and the height.
    pub size: Size,
    /// The number of values in a pixel.
    pub bands: usize,
    /// The values.
    pub samples: Samples,
    /// What the values mean.
    pub about: About,
}

/// A picture's metadata: everything in the file except the values.
#[derive(Debug, Default)]
pub struct About {
    /// What the first bands are.
    pub colours: Colours,
    /// The alpha band. It is opaque at its type's [`top`](Type::top).
    pub alpha: Option<Alpha>,
    /// The value of white, if it is below the type's maximum: 4095 for 12 bits, or 1 for `True`.
    pub white: Option<f64>,
    /// Whether the greys run from white to black.
    pub white_is_zero: bool,
    /// The value that marks a missing pixel.
    pub no_data: Option<NoData>,
    /// A byte for each pixel, which is 0 where the pixel is missing.
    pub mask: Option<Samples>,
    /// How the input was stored.
    pub origin: Origin,
    /// Whether the picture was rotated or mirrored when it was read.
    pub is_turned: bool,
    /// Whether the type or the bands differ from the file's, as they do for a palette.
    pub is_converted: bool,
    /// An ICC colour profile.
    pub(crate) profile: Option<Vec<u8>>,
    pub(crate) resolution: Option<Resolution>,
    /// A TIFF's tags. A JPEG or a PNG has the same as EXIF data, with XMP and IPTC data beside it.
    pub(crate) tags: Directory,
    /// A PNG's chunks, or a JPEG's segments.
    pub(crate) parts: Vec<Part>,
}

/// What the first bands of a picture are. Any further bands are alpha, or have no stated meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Colours {
    /// One band of grey.
    #[default]
    Grey,
    /// Red, green and blue.
    Rgb,
    /// Cyan, magenta, yellow and black inks.
    Cmyk,
    /// This number of inks of other colours.
    Inks(usize),
}

impl About {
    /// Changes the no-data value, and the tag that states it.
    pub fn set_no_data(&mut self, no_data: NoData) {
        let NoData { value, .. } = *self.no_data.insert(no_data);
        if self.tags.tags.contains_key(&tag::NO_DATA) {
            let text =
                if value.abs() < 1e15 { format!("{value}\0") } else { format!("{value:e}\0") };
            self.tags.set_bytes(tag::NO_DATA, ASCII, text.into());
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Resolution {
    /// The horizontal and vertical resolution, in dots per unit.
    pub dots: [f64; 2],
    /// With no unit, the two numbers give only a pixel's aspect ratio.
    pub is_per_inch: bool,
}

impl Resolution {
    /// Returns `None` if the numbers are not a usable resolution.
    pub fn new(dots: [f64; 2], is_per_inch: bool) -> Option<Self> {
        let is_usable =
            dots.iter().all(|dots| dots.is_normal()) && (is_per_inch || dots[0] != dots[1]);
        is_usable.then_some(Self { dots, is_per_inch })
    }

    fn from_tags(directory: &Directory) -> Option<Self> {
        let [across, down, unit] = tag::RESOLUTION;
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

/// A band that gives each pixel's opacity.
#[derive(Clone, Copy, Debug)]
pub struct Alpha {
    /// Its index among the bands.
    pub band: usize,
    /// Whether the other bands have been multiplied by it.
    pub is_premultiplied: bool,
}

/// How the input was stored. An output of the same format is stored in the same way.
#[derive(Clone, Copy, Debug, Default)]
pub enum Origin {
    /// In a way that does not affect how the output is stored.
    #[default]
    Other,
    /// As an array.
    Array {
        /// Whether it had a third axis, even if that had only one band.
        has_band_axis: bool,
    },
    /// As a JPEG.
    Jpeg {
        /// Whether its colour had half the resolution or less, across and down.
        halves_colour: [bool; 2],
    },
    /// As a PNG.
    Png,
    /// As a TIFF.
    Tiff {
        /// Whether it had any compression.
        is_compressed: bool,
        /// Whether each band had strips or tiles of its own.
        is_planar: bool,
    },
}

/// Checks the size that a file's header states, before any memory is allocated for the pixels.
pub fn require_limits(pages: impl IntoIterator<Item = (Size, usize)>) -> Result<()> {
    let (mut pixels, mut values) = (0, 0);
    for ([width, height], bands) in pages {
        let area = width as u128 * height as u128;
        (pixels, values) = (pixels + area, values + area.saturating_mul(bands as u128));
        if area == 0 || bands == 0 {
            return refusal("the image is empty");
        }
        if pixels > MAX_PIXELS as u128 || values > MAX_VALUES as u128 {
            return refusal(format!(
                "{width} x {height} x {bands} takes the file past the limit of {MAX_PIXELS} pixels \
                 or {MAX_VALUES} values"
            ));
        }
    }
    Ok(())
}

impl Picture {
    /// A black picture whose bands are grey or RGB, with or without alpha, as in most formats.
    ///
    /// # Errors
    ///
    /// If the picture is empty, past the limits, or too large for the memory.
    pub fn new(size: Size, bands: usize, kind: Type) -> Result<Self> {
        require_limits([(size, bands)])?;
        let alpha =
            matches!(bands, 2 | 4).then(|| Alpha { band: bands - 1, is_premultiplied: false });
        let colours = if bands >= 3 { Colours::Rgb } else { Colours::Grey };
        let about = About { colours, alpha, ..About::default() };
        Ok(Self { size, bands, samples: Samples::zeroed(kind, size[0] * size[1] * bands)?, about })
    }

    /// Stores the TIFF or EXIF tags in the picture, and applies their resolution, colour profile and
    /// orientation.
    pub(crate) fn follow_tags(
        &mut self,
        directory: Directory,
        warnings: &mut Warnings,
    ) -> Result<()> {
        let about = &mut self.about;
        about.resolution = about.resolution.or(Resolution::from_tags(&directory));
        if let Some(profile) = directory.bytes(tag::PROFILE)
            && about.profile.get_or_insert_with(|| profile.into()) != profile
        {
            warnings.leave_out("second colour profile");
        }
        let orientation = directory.number(tag::ORIENTATION).unwrap_or(1);
        about.tags = directory;
        self.orient(orientation)
    }

    /// Rotates or mirrors the picture as the EXIF or TIFF orientation `code` specifies.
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
        let turn_mask = |mask: Samples| mask.gather(width * height, 1, source);
        self.about.mask = self.about.mask.take().map(turn_mask).transpose()?;
        self.about.is_turned = true;
        if swaps {
            self.size = [height, width];
            if let Origin::Jpeg { halves_colour } = &mut self.about.origin {
                halves_colour.reverse();
            }
            self.about.resolution.iter_mut().for_each(|resolution| resolution.dots.reverse());
            let ([across, down, _], tags) = (tag::RESOLUTION, &mut self.about.tags.tags);
            let swapped = [(down, tags.remove(&across)), (across, tags.remove(&down))];
            tags.extend(swapped.into_iter().filter_map(|(code, value)| Some((code, value?))));
        }
        Ok(())
    }

    /// Multiplies the bands for which `is_scaled` holds, so that `white` becomes the type's top.
    ///
    /// # Errors
    ///
    /// If there is not enough memory.
    pub fn stretch(&mut self, white: f64, is_scaled: impl Fn(usize) -> bool) -> Result<()> {
        let (kind, bands) = (self.samples.kind, self.bands);
        let factor = |band| if is_scaled(band) { kind.top() / white } else { 1.0 };
        let factors = Vec::from_iter((0..bands).map(factor));
        (self.samples, _) = self.samples.convert(kind, bands, &|_, values| {
            values
                .iter_mut()
                .zip(factors.iter().cycle())
                .for_each(|(value, factor)| *value *= factor);
        })?;
        Ok(())
    }

    /// Keeps only these bands, in this order.
    ///
    /// # Errors
    ///
    /// If there is not enough memory.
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
