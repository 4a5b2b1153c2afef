//! PNG.

use std::io::{Cursor, Write};

use png::{BitDepth, ColorType, Info, PixelDimensions, Transformations, Unit};

use super::{Fault, Warnings, follow_exif, refusal};
use crate::tool::picture::{Origin, Picture};
use crate::tool::samples::Type;

const INCHES_PER_METRE: f64 = 100.0 / 2.54;

pub fn read(bytes: &[u8], warnings: &mut Warnings) -> Result<Picture, Fault> {
    let limits = png::Limits { bytes: usize::MAX };
    let mut decoder = png::Decoder::new_with_limits(Cursor::new(bytes), limits);
    // A palette becomes RGB, fewer than 8 bits become 8, and a transparent colour becomes alpha.
    decoder.set_transformations(Transformations::EXPAND);
    let (width, height) = decoder.read_header_info()?.size();
    crate::tool::picture::require_limits([([width as usize, height as usize], 1)])?;
    let mut reader = decoder.read_info()?;
    if let Some(animation) = reader.info().animation_control
        && (animation.num_frames > 1 || reader.info().frame_control.is_none())
    {
        return refusal("it is an animation; save its frames as the pages of a TIFF");
    }

    let (colour, depth) = reader.output_color_type();
    let kind = if depth == BitDepth::Sixteen { Type::U16 } else { Type::U8 };
    let mut picture = Picture::new([width as usize, height as usize], colour.samples(), kind)?;
    reader.next_frame(picture.samples.values_mut())?;
    picture.samples.swap_unless(true);
    // Chunks may follow the pixels, but a file that ends early has lost none of those.
    let _ = reader.finish();

    let info = reader.info();
    picture.about.profile = info.icc_profile.as_deref().map(Vec::from);
    picture.about.dots_per_inch = (info.pixel_dims.filter(|dims| dims.unit == Unit::Meter))
        .map(|dims| [dims.xppu, dims.yppu].map(|dots| f64::from(dots) / INCHES_PER_METRE));
    let mut chunks = Info::default();
    (chunks.source_gamma, chunks.srgb) = (info.gama_chunk, info.srgb);
    chunks.source_chromaticities = info.chrm_chunk;
    chunks.uncompressed_latin1_text = info.uncompressed_latin1_text.clone();
    chunks.compressed_latin1_text = info.compressed_latin1_text.clone();
    chunks.utf8_text = info.utf8_text.clone();
    picture.about.origin = Origin::Png { chunks: chunks.into() };
    follow_exif(&mut picture, info.exif_metadata.as_deref(), warnings)?;
    Ok(picture)
}

pub fn write(picture: &mut Picture, writer: &mut impl Write) -> Result<(), Fault> {
    let mut info = match &picture.about.origin {
        Origin::Png { chunks } => Info::clone(chunks),
        _ => Info::default(),
    };
    [info.width, info.height] = picture.size.map(|side| side as u32);
    let colours =
        [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba];
    info.color_type = colours[picture.bands - 1];
    info.bit_depth =
        if picture.samples.kind == Type::U16 { BitDepth::Sixteen } else { BitDepth::Eight };
    info.icc_profile = picture.about.profile.clone().map(Into::into);
    info.pixel_dims = picture.about.dots_per_inch.map(|dots| {
        let [xppu, yppu] = dots.map(|dots| (dots * INCHES_PER_METRE).round() as u32);
        PixelDimensions { xppu, yppu, unit: Unit::Meter }
    });

    let mut encoder = png::Encoder::with_info(writer, info)?;
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    picture.samples.swap_unless(true);
    writer.write_image_data(picture.samples.values())?;
    Ok(writer.finish()?)
}
