//! Reading TIFF: every page, in its own type.

use std::sync::Arc;

use tiff_reader::source::SharedSource;
use tiff_reader::{ColorModel, ExtraSample, Ifd, OpenOptions, TiffError, TiffFile};

use super::blocks::{self, Blocks};
use super::codes::*;
use super::pages::{self, Page};
use crate::directory::{Directory, SHORT};
use crate::error::{Error, Fault, refusal};
use crate::no_data::NoData;
use crate::picture::{About, Alpha, Colours, MAX_VALUES, Origin, Picture, require_limits};
use crate::samples::{Samples, Type};
use crate::tag;
use crate::warnings::Warnings;

/// About how much is decoded at a time, by all cores together.
const WINDOW_BYTES: usize = 16 << 20;

/// If a page's stated compression ratio is above this, its first block is decoded alone as a test.
const SUSPECT_RATIO: u64 = 100;

pub fn read(file: SharedSource, warnings: &mut Warnings) -> Result<Vec<Picture>, Fault> {
    read_pages(&file, warnings).map_err(|fault| match fault.downcast_ref::<TiffError>() {
        Some(
            TiffError::Io(..)
            | TiffError::Truncated { .. }
            | TiffError::OffsetOutOfBounds { .. }
            | TiffError::DecompressionFailed { .. }
            | TiffError::InvalidMagic,
        )
        | None => fault,
        Some(other) => Error(format!("this kind of TIFF is not supported: {other}")).into(),
    })
}

fn read_pages(file: &SharedSource, warnings: &mut Warnings) -> Result<Vec<Picture>, Fault> {
    let (pages, is_renumbered) = pages::find(file, warnings)?;
    let description = pages[0].directory.bytes(tag::DESCRIPTION).unwrap_or_default();
    let is_imagej = description.starts_with(b"ImageJ=");
    let (mut pictures, mut room) = (Vec::new(), 2 * MAX_VALUES as u128);
    for Page { mut directory, mask } in pages {
        // ImageJ's palette only says how to display the measurements that the pixels hold.
        let is_palette = directory.number(PHOTOMETRIC) == Some(PALETTE);
        if is_imagej && is_palette {
            directory.set(PHOTOMETRIC, SHORT, [BLACK_IS_ZERO]);
        }
        let mut picture = read_page(file, &directory, &mut room, warnings)?;
        if !is_imagej {
            directory.tags.remove(&tag::COLOUR_MAP);
        }
        let read_mask = |mask| -> Result<Samples, Fault> {
            match read_page(file, &mask, &mut room, warnings)? {
                Picture { bands: 1, samples, .. } if samples.kind == Type::U8 => Ok(samples),
                _ => refusal("a mask of several bands, or of over 8 bits, is not supported"),
            }
        };
        picture.about.mask = mask.map(read_mask).transpose()?;
        // A description may state the number of pages. It becomes wrong if any page but the last is
        // dropped.
        picture.about.is_converted |= is_renumbered;
        picture.follow_tags(directory, warnings)?;
        pictures.push(picture);
    }
    Ok(pictures)
}

/// Rejects any unsupported tag that would change how the pixels are decoded. The error names the
/// tag.
fn require_known_decoding(page: &Directory) -> Result<(), Fault> {
    let differs = |code, usual: &[f64]| {
        page.reals(code).iter().zip(usual).any(|(own, usual)| (own - usual).abs() > 1e-3)
    };
    let is_ycbcr = page.number(PHOTOMETRIC) == Some(YCBCR);
    let has_full_dots = matches!(page.numbers(336)[..], [] | [0, .., 255 | 65_535]);
    let name = match () {
        _ if is_ycbcr && differs(529, &[0.299, 0.587, 0.114]) => {
            "YCbCrCoefficients other than BT.601's"
        }
        _ if differs(32_997, &[1.0]) => "a volume in one page (ImageDepth)",
        _ if differs(32_995, &[0.0]) && !page.tags.contains_key(&EXTRA_SAMPLES) => "Matteing",
        _ if matches!(page.number(32_996), Some(1 | 3))
            && !page.tags.contains_key(&SAMPLE_FORMAT) =>
        {
            "DataType"
        }
        _ if differs(346, &[0.0]) && page.number(PHOTOMETRIC) != Some(PALETTE) => "Indexed",
        _ if page.tags.contains_key(&433) => "Decode",
        _ if !has_full_dots => "a DotRange narrower than its values",
        _ => return Ok(()),
    };
    refusal(format!("a TIFF with {name} is not supported"))
}

/// `room` is how many more values may be decoded for this file.
fn read_page(
    file: &SharedSource,
    page: &Directory,
    room: &mut u128,
    warnings: &mut Warnings,
) -> Result<Picture, Fault> {
    require_known_decoding(page)?;
    let blocks = Arc::new(Blocks::new(file, page)?);
    require_limits([(blocks.size, blocks.bands)])?;
    *room = room.checked_sub(blocks.values()).ok_or(Error("its tiles are too large".into()))?;
    let mut options = OpenOptions::default();
    (options.block_cache_bytes, options.decode_output_bytes) = (0, isize::MAX as usize);
    let shown = TiffFile::from_source_with_options(blocks.clone(), options)?;
    let ifd = shown.ifd(0)?;

    let (stored, model) = (ifd.raster_layout()?, ifd.color_model()?);
    // Grey, RGB and inks stay as they are stored. The rest is turned into grey or RGB.
    let has_whole_bytes = stored.bits_per_sample >= 8;
    let (is_as_stored, colours) = match model {
        ColorModel::Grayscale { .. } => (has_whole_bytes, Colours::Grey),
        ColorModel::Rgb { .. } => (has_whole_bytes, Colours::Rgb),
        ColorModel::Cmyk { .. } if stored.bits_per_sample % 8 == 0 => (true, Colours::Cmyk),
        ColorModel::Separated { color_channels, .. } => {
            (true, Colours::Inks(color_channels.into()))
        }
        ColorModel::TransparencyMask => (false, Colours::Grey),
        ColorModel::Palette { .. } | ColorModel::YCbCr { .. } => (false, Colours::Rgb),
        ColorModel::Cmyk { .. } | ColorModel::CieLab { .. } => {
            warnings.push("its CMYK or Lab colours are turned into RGB");
            (false, Colours::Rgb)
        }
    };
    let layout = if is_as_stored { stored } else { ifd.decoded_raster_layout()? };
    let letter = SAMPLE_LETTERS.get(usize::from(layout.sample_format).wrapping_sub(1));
    let Some(kind) = letter.and_then(|&letter| Type::of(letter, layout.bytes_per_sample)) else {
        let bits = layout.bits_per_sample;
        return refusal(format!("complex or {bits}-bit samples of this kind are not supported"));
    };

    let mut picture = Picture::new([layout.width, layout.height], layout.samples_per_pixel, kind)?;
    let outcome = read_windows(&shown, &blocks, is_as_stored, &mut picture);
    // The decoder wrongly treats a full-height last strip of such a file as too long.
    if let (Err(fault), ColorModel::YCbCr { subsampling: [_, 2 | 4], .. }) = (&outcome, &model)
        && fault.to_string().contains("exceeds")
    {
        return refusal(format!(
            "this subsampled YCbCr is not supported; save it as RGB ({fault})"
        ));
    }
    outcome?;
    let is_small_palette =
        matches!(model, ColorModel::Palette { .. }) && stored.bits_per_sample <= 8;
    if is_small_palette && kind == Type::U16 {
        picture = narrow_palette(&picture)?;
    }

    let is_widened = is_as_stored && usize::from(stored.bits_per_sample) != 8 * kind.bytes();
    picture.about = About {
        colours,
        white: (is_widened && kind == Type::U16)
            .then(|| f64::from((1 << stored.bits_per_sample) - 1)),
        alpha: find_alpha(ifd, picture.bands)?,
        white_is_zero: page.number(PHOTOMETRIC) == Some(WHITE_IS_ZERO),
        is_converted: !is_as_stored || is_widened,
        origin: Origin::Tiff {
            is_compressed: page.number(COMPRESSION).unwrap_or(UNCOMPRESSED) != UNCOMPRESSED,
            is_planar: page.number(PLANAR) == Some(IN_PLANES),
        },
        ..About::default()
    };
    picture.about.no_data = read_no_data(page, kind).filter(|_| is_as_stored);
    if picture.about.no_data.is_none() && page.tags.contains_key(&tag::NO_DATA) {
        return refusal(
            "a no-data value is supported only as a number, for values of 8 bits or more that are not a palette's",
        );
    }
    fill_unwritten_blocks(&blocks, &mut picture);
    // The values keep their scale in 16 bits, but an opaque pixel must stay opaque.
    if let (Some(white), Some(alpha)) = (picture.about.white, picture.about.alpha) {
        picture.stretch(white, |band| band == alpha.band)?;
    }
    Ok(picture)
}

/// A window is whole strips or tiles, so that none is decoded twice.
fn read_windows(
    shown: &TiffFile,
    blocks: &Blocks,
    is_as_stored: bool,
    picture: &mut Picture,
) -> Result<(), Fault> {
    let ([width, height], ifd) = (picture.size, shown.ifd(0)?);
    let row_bytes = width * picture.bands * picture.samples.kind.bytes();
    // The reader fills a whole window with zeros before it detects that a stated size is wrong.
    let stored_bytes = blocks.places.iter().fold(0, |sum, place| place[1].saturating_add(sum));
    if (row_bytes * height) as u64 / SUSPECT_RATIO > stored_bytes.min(blocks.file.len()) {
        shown.read_window_bytes_from_ifd(ifd, 0, 0, 1, 1)?;
    }

    let rows = (WINDOW_BYTES / row_bytes).max(1).next_multiple_of(blocks.size[1].min(height));
    let windows = picture.samples.values_mut::<u8>().chunks_mut(rows * row_bytes);
    for (index, window) in windows.enumerate() {
        let (top, rows) = (index * rows, window.len() / row_bytes);
        window.copy_from_slice(&match is_as_stored {
            true => shown.read_window_bytes_from_ifd(ifd, top, 0, rows, width)?,
            false => shown.read_decoded_window_bytes_from_ifd(ifd, top, 0, rows, width)?,
        });
    }
    Ok(())
}

/// A palette always has 16-bit entries, but writers start from 8-bit colours and fill the low byte
/// in different ways. So only the high byte is kept.
fn narrow_palette(wide: &Picture) -> Result<Picture, Fault> {
    let mut narrow = Picture::new(wide.size, wide.bands, Type::U8)?;
    let pairs = narrow.samples.values_mut::<u8>().iter_mut().zip(wide.samples.values::<u16>());
    pairs.for_each(|(narrow, wide)| *narrow = wide.to_be_bytes()[0]);
    Ok(narrow)
}

fn find_alpha(ifd: &Ifd, bands: usize) -> Result<Option<Alpha>, Fault> {
    let extras = ifd.extra_samples()?;
    Ok(extras.iter().enumerate().find_map(|(index, extra)| {
        let band = (bands + index).checked_sub(extras.len())?;
        let is_premultiplied = *extra == ExtraSample::AssociatedAlpha;
        (is_premultiplied || *extra == ExtraSample::UnassociatedAlpha)
            .then_some(Alpha { band, is_premultiplied })
    }))
}

/// GDAL stores the no-data value as text.
fn read_no_data(page: &Directory, kind: Type) -> Option<NoData> {
    let text = page.bytes(tag::NO_DATA)?.split(|&byte| byte == 0).next()?;
    Some(NoData::stated(str::from_utf8(text).ok()?.trim().parse().ok()?, kind))
}

/// GDAL does not store a block in which every pixel is no-data, or is 0 in a file that has no such
/// value. The reader has left zeros there.
fn fill_unwritten_blocks(blocks: &Blocks, picture: &mut Picture) {
    let Some(no_data) = picture.about.no_data else { return };
    let ([width, height], bands) = (picture.size, picture.bands);
    let [across, down] = [0, 1].map(|axis| picture.size[axis].div_ceil(blocks.size[axis]));
    let unwritten = blocks.places.iter().enumerate().filter(|(_, place)| !blocks::is_stored(place));
    for (index, _) in unwritten {
        let (left, top) = (index % across * blocks.size[0], index / across % down * blocks.size[1]);
        let first_band = index / (across * down);
        let is_filled = |band: &usize| picture.about.alpha.is_none_or(|alpha| alpha.band != *band);
        for band in (first_band..first_band + blocks.bands).filter(is_filled) {
            for y in top..height.min(top + blocks.size[1]) {
                let pixels = y * width + left..y * width + width.min(left + blocks.size[0]);
                picture.samples.fill(pixels.map(|pixel| pixel * bands + band), no_data.value);
            }
        }
    }
}
