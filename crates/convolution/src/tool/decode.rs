//! From PNG, JPEG, TIFF and BMP to a [`Picture`].

use std::io::{self, Cursor, Read};
use std::path::Path;

use image::codecs::bmp::BmpDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use sdk_common::{Error, Result, files, memory};

use super::picture::{MAX_PIXELS, Picture};

/// A decoder's error, or one of ours as text.
pub type Fault = Box<dyn std::error::Error>;

pub fn read(path: &Path, named: ImageFormat) -> Result<Picture> {
    let mut bytes = Vec::new();
    files::open(path)?.read_to_end(&mut bytes).map_err(Error::input(path.display()))?;
    let image = decode(bytes, named).map_err(|fault| {
        let text = fault.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        let ours = fault.is::<io::Error>();
        let cause = if ours {
            text
        } else {
            format!("the file is truncated, damaged or unsupported ({text})")
        };
        Error::Input(format!("{}: {cause}", path.display()))
    })?;

    let colour = image.color();
    let size = [image.width() as usize, image.height() as usize];
    let is_16_bit = colour.bytes_per_pixel() > colour.channel_count();
    let mut channels = Vec::new();
    for channel in 0..usize::from(colour.channel_count()) {
        let mut plane = memory::zeros(size[0] * size[1])?;
        let pixels = image.as_bytes().chunks_exact(colour.bytes_per_pixel().into());
        for (value, pixel) in plane.iter_mut().zip(pixels) {
            *value = match is_16_bit {
                true => u16::from_ne_bytes([pixel[2 * channel], pixel[2 * channel + 1]]).into(),
                false => pixel[channel].into(),
            };
        }
        channels.push(plane);
    }
    let alpha = channels.pop_if(|_| colour.has_alpha());
    Ok(Picture { size, colours: channels, alpha, is_16_bit })
}

pub fn refusal(cause: impl Into<String>) -> Fault {
    io::Error::other(cause.into()).into()
}

/// Refuses an image by its header, before any memory is spent on it.
pub fn require_room((width, height): (u32, u32)) -> Result<(), Fault> {
    let pixels = u64::from(width) * u64::from(height);
    if pixels > MAX_PIXELS {
        return Err(refusal(format!(
            "{width} x {height} is past the limit of {MAX_PIXELS} pixels"
        )));
    }
    // Decoders abort if they run out of memory. A pixel takes them up to 8 bytes.
    Vec::<u64>::new()
        .try_reserve_exact(pixels as usize)
        .map_err(|_| refusal(format!("there is not enough memory for {width} x {height} pixels")))
}

fn decode(mut bytes: Vec<u8>, named: ImageFormat) -> Result<DynamicImage, Fault> {
    if bytes.is_empty() {
        return Err(refusal("the file is empty"));
    }
    let format = image::guess_format(&bytes).unwrap_or(named);
    if format == ImageFormat::Tiff
        && let Some(image) = super::tiff::decode_if_special(&mut bytes)?
    {
        return Ok(image);
    }
    let mut reader = ImageReader::with_format(Cursor::new(&bytes), format);
    reader.no_limits();
    let mut decoder = reader.into_decoder()?;
    require_room(decoder.dimensions())?;
    if format == ImageFormat::Jpeg && !jpeg_is_complete(&bytes) {
        return Err(refusal("the file is truncated: the JPEG has no end marker"));
    }
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    image.apply_orientation(orientation);

    // BMP has no grey format, only palettes of greys.
    let is_grey = |palette: &[[u8; 3]]| palette.iter().all(|[r, g, b]| r == g && g == b);
    if format == ImageFormat::Bmp
        && BmpDecoder::new(Cursor::new(&bytes))?.get_palette().is_some_and(is_grey)
    {
        image = image.into_luma8().into();
    }
    Ok(image)
}

/// The decoder fills a truncated JPEG with grey and says nothing, so look for the end marker.
/// Segments are stepped over by their lengths, because a thumbnail has an end marker too.
fn jpeg_is_complete(mut bytes: &[u8]) -> bool {
    loop {
        let step = match *bytes {
            [0xff, 0xd9, ..] => return true,
            [0xff, 0xc0..=0xcf | 0xda..=0xfe, high, low, ..] => {
                2 + usize::from(u16::from_be_bytes([high, low]))
            }
            _ => 1,
        };
        match bytes.get(step..) {
            Some(rest) => bytes = rest,
            None => return false,
        }
    }
}
