//! Writing TIFF, laid out and described as the input was.

use std::io::{Cursor, Seek, Write};

use rayon::prelude::*;
use sdk_common::files::Output;
use tiff_core::{ByteOrder, Compression, ExtraSample, PhotometricInterpretation};
use tiff_core::{PlanarConfiguration, Predictor, Tag, TagValue};
use tiff_writer::compress::{BlockEncodingOptions, compress_block};
use tiff_writer::{ImageBuilder, TiffWriteSample, TiffWriter, WriteOptions};

use super::Fault;
use super::tiff_in::{PROFILE, RESOLUTION};
use crate::tool::picture::{Origin, Picture};
use crate::tool::samples::with_type;

const STRIP_BYTES: usize = 256 << 10;

/// The strips that the cores compress between two writes.
const STRIPS_AT_ONCE: usize = 64;

/// Higher levels take several times as long, for a few percent.
const DEFLATE_LEVEL: u32 = 2;

pub fn write(pages: &[Picture], output: &mut Output) -> Result<(), Fault> {
    if !output.is_stream() {
        return write_pages(pages, output.file());
    }
    // A TIFF's header is filled in last, which a pipe does not allow.
    let mut whole = Cursor::new(Vec::new());
    write_pages(pages, &mut whole)?;
    Ok(output.write_all(whole.get_ref())?)
}

fn write_pages(pages: &[Picture], sink: impl Write + Seek) -> Result<(), Fault> {
    // ImageJ's labels are plain bytes in the order of their file.
    let byte_order = match pages[0].about.origin {
        Origin::Tiff { is_big_endian: true, .. } => ByteOrder::BigEndian,
        _ => ByteOrder::LittleEndian,
    };
    let mut writer = TiffWriter::new(sink, WriteOptions { byte_order, ..WriteOptions::auto() })?;
    for page in pages {
        with_type!(page.samples.kind, T => write_page::<T>(page, byte_order, &mut writer)?);
    }
    writer.finish()?;
    Ok(())
}

fn write_page<T: TiffWriteSample + bytemuck::Pod + Sync>(
    page: &Picture,
    byte_order: ByteOrder,
    writer: &mut TiffWriter<impl Write + Seek>,
) -> Result<(), Fault> {
    let (is_compressed, is_planar) = match page.about.origin {
        Origin::Tiff { is_compressed, is_planar, .. } => (is_compressed, is_planar),
        Origin::Png { .. } | Origin::Jpeg { .. } => (true, false),
        Origin::Other => (false, false),
    };
    let (compression, predictor) = match (is_compressed, page.samples.kind.letter()) {
        (false, _) => (Compression::None, Predictor::None),
        // Not every reader takes a predictor with floats or with 64 bits.
        (true, letter) if letter == 'f' || size_of::<T>() == 8 => {
            (Compression::Deflate, Predictor::None)
        }
        (true, _) => (Compression::Deflate, Predictor::Horizontal),
    };
    let ([width, height], bands) = (page.size, page.bands);
    let (planes, layout) = match is_planar {
        true => (bands, PlanarConfiguration::Planar),
        false => (1, PlanarConfiguration::Chunky),
    };
    let rows = (STRIP_BYTES / (width * bands / planes * size_of::<T>())).clamp(1, height);
    let builder =
        describe(page).sample_type::<T>().planar_configuration(layout).strips(rows as u32);
    let image = writer.add_image(builder.compression(compression).predictor(predictor))?;

    let options = BlockEncodingOptions {
        byte_order,
        compression,
        predictor,
        samples_per_pixel: (bands / planes) as u16,
        row_width_pixels: width,
        jpeg_options: None,
        jpeg_sampling: None,
        deflate_level: is_compressed.then_some(DEFLATE_LEVEL),
    };
    let strips: Vec<&[T]> = page.samples.values().chunks(rows * width * bands).collect();
    let encode = |index: usize| {
        let (plane, strip) = (index / strips.len(), strips[index % strips.len()]);
        let values: Vec<T> = strip[plane..].iter().step_by(planes).copied().collect();
        compress_block(&values, options, index)
    };
    let count = planes * strips.len();
    for first in (0..count).step_by(STRIPS_AT_ONCE) {
        let numbers = first..count.min(first + STRIPS_AT_ONCE);
        let encoded: Vec<_> = numbers.clone().into_par_iter().map(encode).collect();
        for (index, bytes) in numbers.zip(encoded) {
            writer.write_block_raw(&image, index, &bytes?)?;
        }
    }
    Ok(())
}

fn describe(Picture { size: [width, height], bands, about, .. }: &Picture) -> ImageBuilder {
    let (first_extra, meaning) = match about.is_colour {
        true => (3, PhotometricInterpretation::Rgb),
        false => (1, PhotometricInterpretation::MinIsBlack),
    };
    let extra = |band| match about.alpha.filter(|alpha| alpha.band == band) {
        Some(alpha) if alpha.is_premultiplied => ExtraSample::AssociatedAlpha,
        Some(_) => ExtraSample::UnassociatedAlpha,
        None => ExtraSample::Unspecified,
    };
    let builder = ImageBuilder::new(*width as u32, *height as u32).samples_per_pixel(*bands as u16);
    let builder =
        builder.photometric(meaning).extra_samples((first_extra..*bands).map(extra).collect());

    let mut tags = match &about.origin {
        Origin::Tiff { tags, .. } => tags.clone(),
        _ => Vec::new(),
    };
    tags.extend(about.profile.clone().map(|bytes| Tag::new(PROFILE, TagValue::Undefined(bytes))));
    if !tags.iter().any(|tag| RESOLUTION.contains(&tag.code)) {
        // The unit is the inch, unless a tag says otherwise.
        let fraction = |dots: f64| TagValue::Rational(vec![[(dots * 100.0).round() as u32, 100]]);
        let sides = RESOLUTION.into_iter().zip(about.dots_per_inch.into_iter().flatten());
        tags.extend(sides.map(|(code, dots)| Tag::new(code, fraction(dots))));
    }
    tags.into_iter().fold(builder, ImageBuilder::tag)
}
