//! Fitting a picture to its output format: its type, its bands and its size.

use convolution::Size;
use sdk_common::{Error, Result};

use super::formats::Format;
use super::picture::{Alpha, Picture};
use super::samples::Type;
use super::warnings::Warnings;

/// The longest side of a JPEG or a BMP that can be read back, here and with libjpeg.
const MAX_SIDE: usize = 65_500;

/// The type that a result is stored in. `depth` is the user's choice, if any.
pub fn output_type(input: Type, from: Format, to: Format, depth: Option<Type>) -> Result<Type> {
    let has_16_bits = !matches!(to, Format::Jpeg | Format::Bmp);
    let has_floats = matches!(to, Format::Tiff | Format::Npy);
    match depth {
        Some(Type::U16) if !has_16_bits => refuse(to, "has no 16-bit values; use .png or .tif"),
        Some(Type::F32) if !has_floats => refuse(to, "has no floats; use .tif or .npy"),
        Some(depth) => Ok(depth),
        None if to == Format::Npy => Ok(Type::F32),
        None if (from, to) == (Format::Tiff, Format::Tiff) => Ok(input),
        None if input == Type::U16 && has_16_bits => Ok(Type::U16),
        None => Ok(Type::U8),
    }
}

/// Refuses what `format` cannot hold, before the work is done.
pub fn require_room(pages: &[Picture], [width, height]: Size, format: Format) -> Result<()> {
    let Picture { bands, about, .. } = &pages[0];
    let is_alpha_last = about.alpha.is_none_or(|alpha| alpha.band + 1 == *bands);
    let colours = bands - usize::from(about.alpha.is_some());
    match format {
        Format::Tiff if *bands > u16::MAX.into() => refuse(format, "has at most 65535 bands"),
        Format::Tiff => Ok(()),
        _ if pages.len() > 1 => {
            refuse(format, &format!("has no pages, and the input has {}; use .tif", pages.len()))
        }
        Format::Npy => Ok(()),
        Format::Jpeg | Format::Bmp if width.max(height) > MAX_SIDE => {
            refuse(format, &format!("has at most {MAX_SIDE} pixels a side, not {width} x {height}"))
        }
        _ if matches!(colours, 1 | 3) && is_alpha_last => Ok(()),
        Format::Png | Format::Bmp if about.alpha.is_none() && matches!(bands, 2 | 4) => Ok(()),
        _ => refuse(format, &format!("cannot hold these {bands} bands; use .tif or .npy")),
    }
}

fn refuse<T>(format: Format, why: &str) -> Result<T> {
    Err(Error::Input(format!("a {} file {why}", format.name())))
}

/// Gives the picture bands that `format` has.
pub fn bands(picture: &mut Picture, format: Format, warnings: &mut Warnings) -> Result<()> {
    let last = picture.bands - 1;
    if matches!(format, Format::Png | Format::Bmp) && picture.about.alpha.is_none() && last % 2 == 1
    {
        warnings.push(format!("a {} file takes the last band as alpha", format.name()));
        picture.about.alpha = Some(Alpha { band: last, is_premultiplied: false });
    }
    if picture.about.white_is_zero && !matches!(format, Format::Tiff | Format::Npy) {
        invert(picture);
    }
    match format {
        Format::Jpeg if picture.about.alpha.is_some() => {
            warnings.push("JPEG has no alpha channel, so the image's was left out");
            picture.choose_bands(&Vec::from_iter(0..last))
        }
        // BMP has alpha only with colour.
        Format::Bmp if picture.bands == 2 => picture.choose_bands(&[0, 0, 0, 1]),
        _ => Ok(()),
    }
}

/// Makes zero black, for a format that cannot say otherwise. Such a format has only unsigned values,
/// which are inverted by inverting their bits.
fn invert(Picture { samples, bands, about, .. }: &mut Picture) {
    let size = samples.kind.bytes();
    for (index, value) in samples.values_mut::<u8>().chunks_mut(size).enumerate() {
        if about.alpha.is_none_or(|alpha| alpha.band != index % *bands) {
            value.iter_mut().for_each(|byte| *byte = !*byte);
        }
    }
}
