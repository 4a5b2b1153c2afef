//! From a [`Picture`] to a file.

use std::io::{self, BufWriter, Cursor, Write};
use std::path::Path;

use convolution::Size;
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageFormat};
use sdk_common::files::Output;
use sdk_common::{Error, Result};

use super::decode::Fault;
use super::picture::{Format, Picture};

const JPEG_QUALITY: u8 = 95;

pub fn has_alpha(format: Format) -> bool {
    format != Format::Image(ImageFormat::Jpeg)
}

/// Refuses a size that `format` cannot hold, before the work is done.
pub fn require_fit(format: Format, [width, height]: Size) -> Result<()> {
    if format == Format::Image(ImageFormat::Jpeg) && width.max(height) > u16::MAX.into() {
        return Err(Error::Input(format!(
            "a JPEG has at most 65535 pixels a side, not {width} x {height}"
        )));
    }
    Ok(())
}

pub fn write(picture: &Picture, format: Format, mut output: Output, path: &Path) -> Result<()> {
    match format {
        Format::Npy => write_npy(picture, BufWriter::new(&mut output)),
        Format::Image(format) => {
            let bytes = encode(&quantise(picture, format), format);
            output.write_all(&bytes.map_err(Error::input(path.display()))?)
        }
    }
    .map_err(Error::io(format!("write {}", path.display())))?;
    output.commit()
}

fn write_npy(picture: &Picture, mut writer: impl Write) -> io::Result<()> {
    let (channels, [width, height]) = (picture.channels(), picture.size);
    let shape = [height, width, channels.len()];
    let dimensions = if channels.len() == 1 { 2 } else { 3 };
    writer.write_all(&sdk_common::npy::header("<f4", &shape[..dimensions]))?;
    for pixel in 0..width * height {
        channels.iter().try_for_each(|channel| writer.write_all(&channel[pixel].to_le_bytes()))?;
    }
    writer.flush()
}

/// Rounds to the nearest level, ties to even, and saturates. NaN becomes 0.
fn quantise(picture: &Picture, format: ImageFormat) -> DynamicImage {
    let mut channels = picture.channels();
    if !has_alpha(Format::Image(format)) {
        channels.truncate(picture.colours.len());
    } else if format == ImageFormat::Bmp && channels.len() == 2 {
        // BMP has alpha only with colour.
        channels = vec![channels[0], channels[0], channels[0], channels[1]];
    }
    let keeps_16_bits = picture.is_16_bit && matches!(format, ImageFormat::Png | ImageFormat::Tiff);
    let colour = {
        use image::ColorType::*;
        let choices =
            if keeps_16_bits { [L16, La16, Rgb16, Rgba16] } else { [L8, La8, Rgb8, Rgba8] };
        choices[channels.len() - 1]
    };
    let step = if picture.is_16_bit && !keeps_16_bits { 257.0 } else { 1.0 };
    let level = |sample: usize| {
        (channels[sample % channels.len()][sample / channels.len()] / step).round_ties_even()
    };

    let mut image = DynamicImage::new(picture.size[0] as u32, picture.size[1] as u32, colour);
    let narrow =
        |samples: &mut [u8]| samples.iter_mut().enumerate().for_each(|(i, s)| *s = level(i) as u8);
    let wide = |samples: &mut [u16]| {
        samples.iter_mut().enumerate().for_each(|(i, s)| *s = level(i) as u16)
    };
    match &mut image {
        DynamicImage::ImageLuma8(samples) => narrow(samples),
        DynamicImage::ImageLumaA8(samples) => narrow(samples),
        DynamicImage::ImageRgb8(samples) => narrow(samples),
        DynamicImage::ImageRgba8(samples) => narrow(samples),
        DynamicImage::ImageLuma16(samples) => wide(samples),
        DynamicImage::ImageLumaA16(samples) => wide(samples),
        DynamicImage::ImageRgb16(samples) => wide(samples),
        DynamicImage::ImageRgba16(samples) => wide(samples),
        _ => unreachable!("the colour type is one of these eight"),
    }
    image
}

fn encode(image: &DynamicImage, format: ImageFormat) -> Result<Vec<u8>, Fault> {
    let mut bytes = Cursor::new(Vec::new());
    if format == ImageFormat::Tiff
        && let Some(special) = super::tiff::encode_if_special(image)
    {
        return special;
    }
    match format {
        ImageFormat::Jpeg => {
            image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?
        }
        _ => image.write_to(&mut bytes, format)?,
    }
    Ok(bytes.into_inner())
}
