//! JPEG. Files are read with `image`'s decoder, and written with a port of libjpeg-turbo.

use std::io::{Cursor, Write};

use image::ImageDecoder;
use image::codecs::jpeg::JpegDecoder;
use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};
use rayon::prelude::*;

use super::{Fault, Warnings, follow_exif, refusal};
use crate::tool::picture::{Origin, Picture, require_limits};
use crate::tool::samples::Type;

const QUALITY: u8 = 95;

/// The rows that one thread encodes at a time. Even the widest strip is one restart interval.
const STRIP_ROWS: usize = 48;

const START_OF_FRAME: [u8; 3] = [0xc0, 0xc1, 0xc2];
const FIRST_RESTART: u8 = 0xd0;
const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;
const JFIF: u8 = 0xe0;
const MULTI_PICTURE: u8 = 0xe2;

/// The units of a JFIF segment's resolution.
const PER_INCH: u8 = 1;
const PER_CENTIMETRE: u8 = 2;

/// Each marker up to the end of the first image, with the place of its segment's contents.
/// Segments are stepped over by their lengths, because a thumbnail has markers too.
fn segments(bytes: &[u8]) -> impl Iterator<Item = (u8, std::ops::Range<usize>)> {
    let mut place = 0;
    std::iter::from_fn(move || {
        loop {
            place += bytes.get(place..)?.iter().position(|&byte| byte == 0xff)? + 1;
            match bytes[place..] {
                [END_OF_IMAGE, ..] => {
                    place = usize::MAX;
                    return Some((END_OF_IMAGE, 0..0));
                }
                [marker @ (0xc0..=0xcf | 0xda..=0xfe), high, low, ..] => {
                    let start = place + 3;
                    place += 1 + usize::from(u16::from_be_bytes([high, low]));
                    return Some((marker, start..place));
                }
                _ => {}
            }
        }
    })
}

pub fn read(bytes: &[u8], warnings: &mut Warnings) -> Result<Picture, Fault> {
    let (mut is_complete, mut halves_colour, mut dots_per_inch) = (false, false, None);
    for (marker, contents) in segments(bytes) {
        match (marker, bytes.get(contents).unwrap_or_default()) {
            (END_OF_IMAGE, _) => is_complete = true,
            (
                JFIF,
                &[
                    b'J',
                    b'F',
                    b'I',
                    b'F',
                    0,
                    _,
                    _,
                    unit @ (PER_INCH | PER_CENTIMETRE),
                    a,
                    b,
                    c,
                    d,
                    ..,
                ],
            ) => {
                let units_per_inch = if unit == PER_INCH { 1.0 } else { 2.54 };
                let dots = [[a, b], [c, d]].map(u16::from_be_bytes).map(f64::from);
                dots_per_inch = Some(dots.map(|dots| dots * units_per_inch));
            }
            (MULTI_PICTURE, [b'M', b'P', b'F', 0, ..]) => {
                warnings.push("the further pictures in it, such as previews, are left out".into());
            }
            (_, &[bits, _, _, _, _, bands, _, sampling, ..])
                if START_OF_FRAME.contains(&marker) =>
            {
                if bits != 8 {
                    return refusal(format!("a JPEG with {bits} bits is not supported"));
                }
                if bands == 4 {
                    warnings.push("its CMYK inks are turned into RGB".into());
                }
                halves_colour = sampling != 0x11;
            }
            _ => {}
        }
    }
    let mut decoder = JpegDecoder::new(Cursor::new(bytes))?;
    let (width, height) = decoder.dimensions();
    let (size, bands) = ([width as usize, height as usize], decoder.color_type().channel_count());
    require_limits([(size, bands.into())])?;
    // The decoder would fill the rest with grey, and say nothing.
    if !is_complete {
        return refusal("the file is truncated: the JPEG has no end marker");
    }

    let mut picture = Picture::new(size, bands.into(), Type::U8)?;
    (picture.about.profile, picture.about.dots_per_inch) = (decoder.icc_profile()?, dots_per_inch);
    picture.about.origin = Origin::Jpeg { halves_colour };
    let exif = decoder.exif_metadata()?;
    decoder.read_image(picture.samples.values_mut())?;
    follow_exif(&mut picture, exif.as_deref(), warnings)?;
    Ok(picture)
}

/// A restart marker makes what follows it independent of what came before. So the cores encode
/// strips as images of their own, and those are joined under the first one's header.
pub fn write(picture: &Picture, writer: &mut impl Write) -> Result<(), Fault> {
    let strip_len = STRIP_ROWS * picture.size[0] * picture.bands;
    let strips = picture.samples.values().par_chunks(strip_len).enumerate();
    let mut strips: Vec<_> = strips
        .map(|(index, strip)| encode_strip(picture, strip, index == 0))
        .collect::<Result<_, _>>()?;

    let find = |strip: &[u8], wanted: &[u8]| {
        let found = segments(strip).find(|(marker, _)| wanted.contains(marker));
        found.map(|(_, contents)| contents).ok_or("the encoder left out a segment")
    };
    let height_at = find(&strips[0], &START_OF_FRAME)?.start + 1;
    strips[0][height_at..][..2].copy_from_slice(&(picture.size[1] as u16).to_be_bytes());
    for (index, strip) in strips.iter().enumerate() {
        let start = if index == 0 { 0 } else { find(strip, &[START_OF_SCAN])?.end };
        let is_last = index + 1 == strips.len();
        let marker = if is_last { END_OF_IMAGE } else { FIRST_RESTART + (index % 8) as u8 };
        writer.write_all(&strip[start..strip.len() - 1])?;
        writer.write_all(&[marker])?;
    }
    Ok(())
}

fn encode_strip(picture: &Picture, strip: &[u8], is_first: bool) -> Result<Vec<u8>, Fault> {
    let (width, about) = (picture.size[0], &picture.about);
    let format = if picture.bands == 1 { PixelFormat::Grayscale } else { PixelFormat::Rgb };
    // Colour keeps its full resolution, unless the input had given that up already.
    let halves = picture.bands == 3 && matches!(about.origin, Origin::Jpeg { halves_colour: true });
    let (sampling, block) = if halves { (Subsampling::S420, 16) } else { (Subsampling::S444, 8) };

    let mut encoder = Encoder::new(strip, width, strip.len() / width / picture.bands, format)
        .quality(QUALITY)
        .subsampling(sampling)
        .restart_rows((STRIP_ROWS / block) as u16);
    if let Some([x, y]) = about.dots_per_inch.map(|dots| dots.map(|dots| dots.round() as u16)) {
        encoder = encoder.density(PER_INCH, x, y);
    }
    if let Some(profile) = about.profile.as_ref().filter(|_| is_first) {
        encoder = encoder.icc_profile(profile);
    }
    Ok(encoder.encode()?)
}
