//! What `image` does not handle in TIFF: reading palettes and grey with alpha, and writing alpha.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, Rgb};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::encoder::{TiffEncoder, TiffValue, colortype};
use tiff::tags::{ExtraSamples, Tag};

use super::decode::{Fault, refusal, require_room};

const GREY: u16 = 1;
const PALETTE: u16 = 3;
const YCBCR: u16 = 6;
const FLOAT_SAMPLES: u16 = 3;

/// `None` for every other kind.
pub fn decode_if_special(bytes: &mut [u8]) -> Result<Option<DynamicImage>, Fault> {
    let mut header = Decoder::new(Cursor::new(&*bytes))?;
    let (width, height) = header.dimensions()?;
    require_room((width, height))?;
    if header
        .find_tag_unsigned_vec(Tag::SampleFormat)?
        .is_some_and(|all| all.contains(&FLOAT_SAMPLES))
    {
        return Err(refusal("its samples are floats; save it as .npy, or with 8 or 16 bits"));
    }
    let mut tag = |tag| header.find_tag_unsigned::<u16>(tag);
    let orientation = tag(Tag::Orientation)?.and_then(|code| Orientation::from_exif(code as u8));
    let is_planar = tag(Tag::PlanarConfiguration)? == Some(2);
    let kind = (tag(Tag::PhotometricInterpretation)?, tag(Tag::SamplesPerPixel)?.unwrap_or(1));

    let image = match kind {
        (Some(GREY), 2) if !is_planar => match samples(bytes)? {
            DecodingResult::U8(data) => {
                ImageBuffer::from_raw(width, height, data).map(DynamicImage::ImageLumaA8)
            }
            DecodingResult::U16(data) => {
                ImageBuffer::from_raw(width, height, data).map(DynamicImage::ImageLumaA16)
            }
            _ => None,
        },
        (Some(PALETTE), 1) => {
            let bits = tag(Tag::BitsPerSample)?.unwrap_or(1).into();
            let palette = header.get_tag_u16_vec(Tag::ColorMap)?;
            let directory = header.ifd_pointer().map_or(0, |pointer| pointer.0 as usize);
            relabel_as_grey(bytes, directory);
            match samples(bytes)? {
                DecodingResult::U8(indices)
                    if [1, 2, 4, 8].contains(&bits) && palette.len() == 3 << bits =>
                {
                    Some(look_up(&indices, bits, &palette, width, height))
                }
                _ => None,
            }
        }
        (Some(YCBCR), _) => return Err(refusal("a YCbCr TIFF is not supported; save it as RGB")),
        _ => return Ok(None),
    };
    let mut image = image.ok_or_else(|| refusal("this TIFF's sample size is not supported"))?;
    image.apply_orientation(orientation.unwrap_or(Orientation::NoTransforms));
    Ok(Some(image))
}

fn samples(bytes: &[u8]) -> Result<DecodingResult, Fault> {
    Ok(Decoder::new(Cursor::new(bytes))?.with_limits(Limits::unlimited()).read_image()?)
}

/// `tiff` refuses to unpack a palette's indices, but unpacks the same bytes as grey levels.
fn relabel_as_grey(bytes: &mut [u8], directory: usize) {
    // The directory entry: tag 262, of type short, count 1, value 3.
    let (entry, value_at): (&[u8], _) = match bytes[0] {
        b'I' => (&[6, 1, 3, 0, 1, 0, 0, 0, 3, 0], 8),
        _ => (&[1, 6, 0, 3, 0, 0, 0, 1, 0, 3], 9),
    };
    if let Some(start) = bytes[directory..].windows(entry.len()).position(|window| window == entry)
    {
        bytes[directory + start + value_at] = GREY as u8;
    }
}

/// A palette is all its reds, then its greens, then its blues. Rows start on a whole byte.
fn look_up(indices: &[u8], bits: usize, palette: &[u16], width: u32, height: u32) -> DynamicImage {
    let row_bytes = (width as usize * bits).div_ceil(8);
    let pixel = |x: u32, y: u32| {
        let bit = x as usize * bits;
        let byte = usize::from(indices[y as usize * row_bytes + bit / 8]);
        let index = (byte >> (8 - bits - bit % 8)) & ((1 << bits) - 1);
        Rgb([0, 1, 2].map(|channel| (palette[(channel << bits) + index] >> 8) as u8))
    };
    ImageBuffer::from_fn(width, height, pixel).into()
}

/// `None` unless `image` has alpha, which `image` would not mark as such.
pub fn encode_if_special(image: &DynamicImage) -> Option<Result<Vec<u8>, Fault>> {
    let size = (image.width(), image.height());
    Some(match image {
        DynamicImage::ImageLumaA8(data) => with_alpha::<colortype::Gray8>(data, size),
        DynamicImage::ImageLumaA16(data) => with_alpha::<colortype::Gray16>(data, size),
        DynamicImage::ImageRgba8(data) => with_alpha::<colortype::RGB8>(data, size),
        DynamicImage::ImageRgba16(data) => with_alpha::<colortype::RGB16>(data, size),
        _ => return None,
    })
}

fn with_alpha<Colour: colortype::ColorType>(
    data: &[Colour::Inner],
    (width, height): (u32, u32),
) -> Result<Vec<u8>, Fault>
where
    [Colour::Inner]: TiffValue,
{
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes)?;
    let mut image = encoder.new_image::<Colour>(width, height)?;
    image.extra_samples(&[ExtraSamples::UnassociatedAlpha])?;
    image.write_data(data)?;
    Ok(bytes.into_inner())
}
