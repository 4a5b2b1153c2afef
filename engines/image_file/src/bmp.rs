//! BMP.

use std::io::{Cursor, Write};

use image::codecs::bmp::{BmpDecoder, BmpEncoder};
use image::{ExtendedColorType, ImageDecoder};

use crate::error::Fault;
use crate::picture::{Colours, Picture, Resolution};
use crate::samples::Type;
use crate::warnings::Warnings;

const INCHES_PER_METRE: f64 = 100.0 / 2.54;

/// The offset of the horizontal and vertical dots per metre, in every header version but the oldest.
const RESOLUTION_AT: [usize; 2] = [38, 42];
const OLDEST_HEADER_BYTES: u8 = 12;

pub fn read(bytes: &[u8], warnings: &mut Warnings) -> Result<Picture, Fault> {
    let mut input = Cursor::new(bytes);
    let mut decoder = BmpDecoder::new(&mut input)?;
    let (width, height) = decoder.dimensions();
    let bands = decoder.color_type().channel_count().into();
    let mut picture = Picture::new([width as usize, height as usize], bands, Type::U8)?;
    picture.about.profile = decoder.icc_profile()?;
    // BMP has no grey format, only palettes of greys.
    let is_grey = |palette: &[[u8; 3]]| palette.iter().all(|[r, g, b]| r == g && g == b);
    let is_grey = BmpDecoder::new(Cursor::new(bytes))?.get_palette().is_some_and(is_grey);
    decoder.read_image(picture.samples.values_mut())?;
    if is_grey {
        picture.choose_bands(&[0])?;
        picture.about.colours = Colours::Grey;
    }

    let dots = |at: usize| {
        let per_metre = i32::from_le_bytes(*bytes.get(at..)?.first_chunk()?);
        (per_metre > 0 && bytes[14] != OLDEST_HEADER_BYTES)
            .then(|| f64::from(per_metre) / INCHES_PER_METRE)
    };
    let dots = dots(RESOLUTION_AT[0]).zip(dots(RESOLUTION_AT[1]));
    picture.about.resolution = dots.and_then(|dots| Resolution::new(dots.into(), true));

    // The file size in the header is often wrong, so the end is also computed from the pixels read.
    let stated_end = u32::from_le_bytes([bytes[2], bytes[3], bytes[4], bytes[5]]).into();
    let trailer = bytes.get(input.position().max(stated_end) as usize..).unwrap_or_default();
    warnings.leave_out_trailer(trailer.len());
    Ok(picture)
}

pub fn write(picture: &Picture, writer: &mut impl Write) -> Result<(), Fault> {
    let colour = match picture.bands {
        1 => ExtendedColorType::L8,
        3 => ExtendedColorType::Rgb8,
        _ => ExtendedColorType::Rgba8,
    };
    let ([width, height], mut bytes) = (picture.size.map(|side| side as u32), Vec::new());
    // Each row is padded to four bytes, and a palette and the headers add to the size.
    bytes.try_reserve_exact(picture.samples.count() + 3 * height as usize + 2048)?;
    BmpEncoder::new(&mut bytes).encode(picture.samples.values(), width, height, colour)?;
    for (at, dots) in
        RESOLUTION_AT.into_iter().zip(picture.about.resolution.iter().flat_map(|r| r.dots))
    {
        bytes[at..][..4].copy_from_slice(&((dots * INCHES_PER_METRE).round() as i32).to_le_bytes());
    }
    Ok(writer.write_all(&bytes)?)
}
