//! PNG.

mod chunks;

use std::io::{Cursor, Write};

use png::chunk::ChunkType;
use png::{BitDepth, ColorType, Info, PixelDimensions, Transformations, Unit};

use crate::error::{Fault, refusal};
use crate::picture::{Origin, Picture, require_limits};
use crate::samples::Type;
use crate::warnings::Warnings;
use crate::{exif, tag};
use chunks::{INCHES_PER_METRE, XMP_KEYWORD};

const SIGNATURE_BYTES: usize = 8;

pub fn read(bytes: &[u8], warnings: &mut Warnings) -> Result<Picture, Fault> {
    let limits = png::Limits { bytes: usize::MAX };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(bytes), limits);
    // A palette becomes RGB, fewer than 8 bits become 8, and a transparent colour becomes alpha.
    decoder.set_transformations(Transformations::EXPAND);
    // These chunks are read by the `chunks` module, which limits their decompressed size.
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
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
    if info.palette.is_some() && info.color_type != ColorType::Indexed {
        warnings.leave_out("histogram or suggested palette");
    }
    chunks::read(&bytes[SIGNATURE_BYTES..], &mut picture, warnings)?;
    Ok(picture)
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
        let chunk = [b"ICC profile\0\0", &chunks::compress(profile)[..]].concat();
        writer.write_chunk(png::chunk::iCCP, &chunk)?;
    }
    if let Some(exif) = exif::write(&about.tags, &[tag::XMP, tag::IPTC]) {
        writer.write_chunk(ChunkType(*b"eXIf"), &exif)?;
    }
    if let Some(xmp) = about.tags.bytes(tag::XMP) {
        writer.write_chunk(png::chunk::iTXt, &[XMP_KEYWORD, &[0; 5], xmp].concat())?;
    }
    if let Some(iptc) = about.tags.bytes(tag::IPTC) {
        writer.write_chunk(png::chunk::zTXt, &chunks::iptc_chunk(iptc))?;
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
