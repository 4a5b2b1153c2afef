//! Fitting a picture to its output format: its type, its bands and its size.

use sdk_common::{Error, Result};

use super::request::{Request, refused};
use image_file::{Alpha, Colours, Format, Picture, Size, Type, Warnings};

/// The longest side of a JPEG or a BMP that can be read back, here and with libjpeg.
const MAX_SIDE: usize = 65_500;

/// A picture counts as nearly black if none of its values can reach this fraction of white.
const DARKEST: f64 = 1.0 / 8.0;

/// Whether `f32` cannot hold every value of `kind`.
pub fn is_wide(kind: Type) -> bool {
    kind.bytes() >= 4 && kind != Type::F32
}

/// The type that a result is stored in.
pub fn output_type(input: Type, to: Format, request: &Request) -> Result<Type> {
    let has_16_bits = !matches!(to, Format::Jpeg | Format::Bmp);
    match request.depth {
        Some(Type::U16) if !has_16_bits => refuse(to, "has no 16-bit values; use .png or .tif"),
        Some(Type::F32) if !to.holds_any_type() => refuse(to, "has no floats; use .tif or .npy"),
        Some(depth) => Ok(depth),
        None if to == Format::Tiff && request.sums_to_one() => Ok(input),
        None if to.holds_any_type() => Ok(if is_wide(input) { Type::F64 } else { Type::F32 }),
        None if input == Type::U16 && has_16_bits => Ok(Type::U16),
        None => Ok(Type::U8),
    }
}

/// The divisor for the results. Between 8 and 16 bits, values are rescaled so that white stays
/// white. A boolean `True` is not rescaled, and stays 1.
pub fn divisor(picture: &Picture, output: Type) -> f32 {
    match (picture.samples.kind, output) {
        _ if picture.about.white.is_some() => 1.0,
        (Type::U16, Type::U8) => 257.0,
        (Type::U8, Type::U16) => 1.0 / 257.0,
        _ => 1.0,
    }
}

/// Before filtering, converts the picture to colours that `format` supports. If the output needs it,
/// also rescales the values so that white is the type's maximum.
pub fn colours(
    picture: &mut Picture,
    format: Format,
    request: &Request,
    warnings: &mut Warnings,
) -> Result<()> {
    if picture.about.colours == Colours::Cmyk && format != Format::Tiff {
        warnings.push("its CMYK inks are turned into RGB; a .tif output keeps them");
        image_file::cmyk_to_rgb(picture).map_err(refused)?;
    }
    let needs_full_range = match request.depth {
        Some(depth) => (picture.samples.kind, depth) == (Type::U16, Type::U8),
        None => !format.holds_any_type(),
    };
    if let Some(white) = picture.about.white.take_if(|_| needs_full_range) {
        let alpha = picture.about.alpha.map(|alpha| alpha.band);
        picture.stretch(white, |band| Some(band) != alpha).map_err(refused)?;
        if let Some(old) = picture.about.no_data {
            let kind = picture.samples.kind;
            picture.about.set_no_data(image_file::NoData::stated(
                (old.value * kind.top() / white).round(),
                kind,
            ));
        }
    }
    Ok(())
}

/// Refuses what `format` cannot hold, before the work is done.
pub fn require_room(
    picture: &Picture,
    pages: usize,
    [width, height]: Size,
    format: Format,
) -> Result<()> {
    let Picture { bands, about, .. } = picture;
    let is_alpha_last = about.alpha.is_none_or(|alpha| alpha.band + 1 == *bands);
    let colours = bands - usize::from(about.alpha.is_some());
    match format {
        Format::Tiff if *bands > u16::MAX.into() => refuse(format, "has at most 65535 bands"),
        Format::Tiff => Ok(()),
        _ if pages > 1 => {
            refuse(format, &format!("has no pages, and the input has {pages}; use .tif"))
        }
        Format::Npy => Ok(()),
        _ if matches!(about.colours, Colours::Inks(_)) => {
            refuse(format, "has no inks; use .tif or .npy")
        }
        Format::Jpeg | Format::Bmp if width.max(height) > MAX_SIDE => {
            refuse(format, &format!("has at most {MAX_SIDE} pixels a side, not {width} x {height}"))
        }
        _ if matches!(colours, 1 | 3) && is_alpha_last => Ok(()),
        Format::Png | Format::Bmp if about.alpha.is_none() && matches!(bands, 2 | 4) => Ok(()),
        _ => refuse(format, &format!("cannot hold these {bands} bands; use .tif or .npy")),
    }
}

/// Refuses a conversion to `output` that would leave the picture nearly black, and so with few of
/// its levels. Floats from 0 to 1 are the usual case.
pub fn require_visible(
    picture: &Picture,
    output: Type,
    format: Format,
    request: &Request,
) -> Result<()> {
    let is_narrowed = picture.samples.kind != output || request.gain() < 0.5;
    if format.holds_any_type() || request.depth.is_some() || !is_narrowed {
        return Ok(());
    }
    let least = DARKEST * output.top() * f64::from(divisor(picture, output)) / request.gain();
    if has_colour(picture, |value| value.abs() >= least)
        || !has_colour(picture, |value| value != 0.0)
    {
        return Ok(());
    }
    let bits = 8 * output.bytes();
    refuse(
        format,
        &format!(
            "would show these values as nearly black, and lose most of their levels; use .tif or \
             .npy to keep them, or give --depth {bits} to round them as they are"
        ),
    )
}

/// Whether `test` holds for some value that is neither alpha nor no-data.
pub fn has_colour(
    Picture { samples, bands, about, .. }: &Picture,
    test: impl Fn(f64) -> bool + Sync,
) -> bool {
    let alpha = about.alpha.map(|alpha| alpha.band);
    let counts = |value: f64| about.no_data.is_none_or(|no_data| !no_data.marks(value));
    samples.any(*bands, &|_, values| {
        let mut values = values.iter().zip((0..*bands).cycle());
        values.any(|(&value, band)| Some(band) != alpha && counts(value) && test(value))
    })
}

fn refuse<T>(format: Format, why: &str) -> Result<T> {
    Err(Error::Input(format!("a {} file {why}", format.name())))
}

/// After filtering, converts the picture to a set of bands that `format` supports.
pub fn bands(
    picture: &mut Picture,
    format: Format,
    warnings: &mut Warnings,
) -> image_file::Result<()> {
    let (kind, bands, last) = (picture.samples.kind, picture.bands, picture.bands - 1);
    if format.holds_any_type() {
        return Ok(());
    }
    if picture.about.alpha.is_none() && last % 2 == 1 {
        warnings.push(format!("a {} file takes the last band as alpha", format.name()));
        picture.about.alpha = Some(Alpha { band: last, is_premultiplied: false });
    }
    let (top, has_alpha) = (kind.top(), picture.about.alpha.is_some());
    let (inverts, flattens) = (picture.about.white_is_zero, format == Format::Jpeg && has_alpha);
    if inverts || flattens {
        (picture.samples, _) = picture.samples.convert(kind, bands, &|_, values| {
            for pixel in values.chunks_mut(bands) {
                let opacity = if flattens { pixel[last] / top } else { 1.0 };
                for value in &mut pixel[..bands - usize::from(has_alpha)] {
                    let colour = if inverts { top - *value } else { *value };
                    *value = colour * opacity + top * (1.0 - opacity);
                }
            }
        })?;
    }
    if flattens {
        warnings.push("JPEG has no alpha channel, so the picture is laid on white");
        picture.choose_bands(&Vec::from_iter(0..last))?;
    }
    // BMP has alpha only with colour.
    if format == Format::Bmp && bands == 2 { picture.choose_bands(&[0, 0, 0, 1]) } else { Ok(()) }
}
