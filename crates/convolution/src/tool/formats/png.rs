//! PNG.

use std::io::{Cursor, Read, Write};

use flate2::{Compression, Crc, read::ZlibDecoder, read::ZlibEncoder};
use png::chunk::ChunkType;
use png::{BitDepth, ColorType, Info, PixelDimensions, Transformations, Unit};

use super::{Fault, exif, refusal};
use crate::tool::metadata::{Fate, Part, tags};
use crate::tool::picture::{Origin, Picture, Resolution, require_limits};
use crate::tool::samples::Type;
use crate::tool::warnings::Warnings;

const INCHES_PER_METRE: f64 = 100.0 / 2.54;
const SIGNATURE_BYTES: usize = 8;

/// The start of an `iTXt` chunk that holds XMP.
const XMP_KEYWORD: &[u8] = b"XML:com.adobe.xmp\0";
const MAX_XMP_BYTES: u64 = 64 << 20;

/// A chunk's fate, and what a warning calls it.
fn table(kind: &[u8; 4], data: &[u8]) -> (Fate, &'static str) {
    use Fate::*;
    let is_hex_exif = || {
        let name = data.strip_prefix(b"Raw profile type ").unwrap_or_default();
        [b"exif", b"APP1", b"8bim"].iter().any(|start| name.starts_with(*start))
    };
    match kind {
        b"IHDR" | b"PLTE" | b"tRNS" | b"IDAT" | b"IEND" | b"iCCP" | b"pHYs" | b"eXIf" => {
            (Rewritten, "")
        }
        b"tEXt" | b"zTXt" | b"iTXt" if is_hex_exif() => (LeftOut, "copy of EXIF data as text"),
        b"tEXt" | b"zTXt" | b"iTXt" => (Kept, "text"),
        b"gAMA" => (Kept, "gamma"),
        b"cHRM" | b"sRGB" | b"cICP" | b"mDCV" | b"cLLI" => (Kept, "colour space"),
        b"oFFs" | b"sCAL" | b"sTER" => (KeptIfUnmoved, "position and scale"),
        b"bKGD" => (KeptIfSameType, "background colour"),
        b"pCAL" => (KeptIfSameType, "calibration"),
        b"tIME" => (LeftOut, "time of last change"),
        b"sBIT" => (LeftOut, "count of significant bits"),
        b"hIST" | b"sPLT" => (LeftOut, "histogram or suggested palette"),
        b"caBX" => (LeftOut, "content credentials"),
        b"gdAT" => (LeftOutPixels, "gain map"),
        // A small last letter says that a chunk stays true when the pixels change.
        [first, .., last] if first.is_ascii_lowercase() && last.is_ascii_lowercase() => (Kept, ""),
        _ => (LeftOut, ""),
    }
}

pub fn read(bytes: &[u8], warnings: &mut Warnings) -> Result<Picture, Fault> {
    let limits = png::Limits { bytes: usize::MAX };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(bytes), limits);
    // A palette becomes RGB, fewer than 8 bits become 8, and a transparent colour becomes alpha.
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    let (width, height) = decoder.read_header_info()?.size();
    let size = [width as usize, height as usize];
    require_limits([(size, 1)])?;
    let mut reader = decoder.read_info()?;
    if let Some(animation) = reader.info().animation_control
        && (animation.num_frames > 1 || reader.info().frame_control.is_none())
    {
        return refusal("it is an animation; save its frames as the pages of a TIFF");
    }

    let (colour, depth) = reader.output_color_type();
    let kind = if depth == BitDepth::Sixteen { Type::U16 } else { Type::U8 };
    let mut picture = Picture::new(size, colour.samples(), kind)?;
    reader.next_frame(picture.samples.values_mut())?;
    picture.samples.swap_unless(true);

    let (info, about) = (reader.info(), &mut picture.about);
    about.origin = Origin::Png;
    about.is_converted = (colour, depth) != (info.color_type, info.bit_depth);
    about.profile = info.icc_profile.as_deref().map(Vec::from);
    if info.palette.is_some() && info.color_type != ColorType::Indexed {
        warnings.leave_out("histogram or suggested palette");
    }
    read_chunks(&bytes[SIGNATURE_BYTES..], &mut picture, warnings)?;
    Ok(picture)
}

/// Gives the picture all that the file's chunks say, besides its pixels.
fn read_chunks(
    mut rest: &[u8],
    picture: &mut Picture,
    warnings: &mut Warnings,
) -> Result<(), Fault> {
    let (mut found, mut follows_pixels) = (exif::Found::default(), false);
    while let Some((kind, data, checksum)) = take_chunk(&mut rest) {
        follows_pixels |= kind == b"IDAT";
        let (fate, name) = table(kind, data);
        let name =
            if name.is_empty() { format!("{} chunk", kind.escape_ascii()) } else { name.into() };
        match (kind, data) {
            (b"IEND", _) => break,
            (b"IDAT", _) => {} // The decoder has checked these.
            _ if checksum != checksum_of(kind, data) => {
                warnings.leave_out(format!("damaged {name}"))
            }
            (b"iCCP", _) if picture.about.profile.is_none() => {
                warnings.leave_out("damaged colour profile");
            }
            (b"pHYs", &[a, b, c, d, e, f, g, h, unit]) => {
                let scale = if unit == Unit::Meter as u8 { INCHES_PER_METRE } else { 1.0 };
                let dots = [[a, b, c, d], [e, f, g, h]].map(u32::from_be_bytes);
                let dots = dots.map(|dots| f64::from(dots) / scale);
                picture.about.resolution = Resolution::new(dots, unit == Unit::Meter as u8);
            }
            (b"eXIf", _) => found.add_exif(data, warnings),
            (b"iTXt", _) if data.starts_with(XMP_KEYWORD) => match xmp_of(data) {
                Some(xmp) => found.add_tag(tags::XMP, xmp),
                None => warnings.leave_out("damaged XMP data"),
            },
            _ => {
                let (code, bytes) = (u32::from_be_bytes(*kind), data.into());
                picture.about.parts.push(Part { code, bytes, follows_pixels, fate, name });
            }
        }
    }
    warnings.leave_out_trailer(rest, rest.len() as u64);
    Ok(found.give_to(picture, warnings)?)
}

/// Takes the next chunk's type, data and checksum off `rest`, if the whole chunk is there.
fn take_chunk<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8; 4], &'a [u8], u32)> {
    let (len, after) = rest.split_first_chunk()?;
    let (kind, after) = after.split_first_chunk()?;
    let (data, after) = after.split_at_checked(u32::from_be_bytes(*len) as usize)?;
    let (checksum, after) = after.split_first_chunk()?;
    *rest = after;
    Some((kind, data, u32::from_be_bytes(*checksum)))
}

fn checksum_of(kind: &[u8], data: &[u8]) -> u32 {
    let mut checksum = Crc::new();
    checksum.update(kind);
    checksum.update(data);
    checksum.sum()
}

/// After its keyword, an `iTXt` chunk has a flag for compression, a method, two strings and the text.
fn xmp_of(chunk: &[u8]) -> Option<Vec<u8>> {
    let ([is_compressed, _], rest) = chunk[XMP_KEYWORD.len()..].split_first_chunk()?;
    let text = rest.splitn(3, |&byte| byte == 0).nth(2)?;
    if *is_compressed == 0 {
        return Some(text.into());
    }
    let mut xmp = Vec::new();
    let len = ZlibDecoder::new(text).take(MAX_XMP_BYTES).read_to_end(&mut xmp).ok()?;
    ((len as u64) < MAX_XMP_BYTES).then_some(xmp)
}

pub fn write(picture: &mut Picture, writer: &mut impl Write) -> Result<(), Fault> {
    let about = &picture.about;
    let mut info = Info::with_size(picture.size[0] as u32, picture.size[1] as u32);
    let colours =
        [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];
    info.color_type = colours[picture.bands - 1];
    info.bit_depth =
        if picture.samples.kind == Type::U16 { BitDepth::Sixteen } else { BitDepth::Eight };
    info.pixel_dims = about.resolution.map(|resolution| {
        let (unit, [xppu, yppu]) = match resolution.is_per_inch {
            true => (Unit::Meter, resolution.dots.map(|d| (d * INCHES_PER_METRE).round() as u32)),
            false => (Unit::Unspecified, resolution.whole_dots().map(u32::from)),
        };
        PixelDimensions { xppu, yppu, unit }
    });
    let mut encoder = png::Encoder::with_info(writer, info)?;
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;

    if let Some(profile) = &about.profile {
        let mut chunk = b"ICC profile\0\0".to_vec();
        ZlibEncoder::new(&profile[..], Compression::fast()).read_to_end(&mut chunk)?;
        writer.write_chunk(png::chunk::iCCP, &chunk)?;
    }
    if let Some(exif) = exif::write(&about.tags, &[tags::XMP]) {
        writer.write_chunk(ChunkType(*b"eXIf"), &exif)?;
    }
    if let Some(xmp) = about.tags.bytes(tags::XMP) {
        writer.write_chunk(png::chunk::iTXt, &[XMP_KEYWORD, &[0; 4], xmp].concat())?;
    }
    let write_parts = |writer: &mut png::Writer<_>, follows_pixels: bool| {
        let mut parts = about.parts.iter().filter(|part| part.follows_pixels == follows_pixels);
        parts.try_for_each(|part| {
            writer.write_chunk(ChunkType(part.code.to_be_bytes()), &part.bytes)
        })
    };
    write_parts(&mut writer, false)?;
    picture.samples.swap_unless(true);
    writer.write_image_data(picture.samples.values())?;
    write_parts(&mut writer, true)?;
    Ok(writer.finish()?)
}
