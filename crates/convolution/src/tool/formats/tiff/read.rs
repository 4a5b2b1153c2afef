//! Reading TIFF: every page, in its own type.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use sdk_common::Error;
use tiff_reader::source::SharedSource;
use tiff_reader::{ColorModel, ExtraSample, Ifd, OpenOptions, TiffError, TiffFile};

use super::blocks::{self, Blocks};
use super::*;
use crate::tool::formats::directory::{Directory, Reader, SUB_IMAGES, Value};
use crate::tool::formats::{Fault, jpeg, refusal};
use crate::tool::holes::NoData;
use crate::tool::metadata::tags;
use crate::tool::picture::{About, Alpha, Origin, Picture, require_limits};
use crate::tool::samples::Type;
use crate::tool::warnings::Warnings;

/// About how much is decoded at a time, by all cores together.
const WINDOW_BYTES: usize = 16 << 20;

/// A page that claims to be compressed more than this has its first block tried alone.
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
        Some(other) => Error::Input(format!("this kind of TIFF is not supported: {other}")).into(),
    })
}

fn read_pages(file: &SharedSource, warnings: &mut Warnings) -> Result<Vec<Picture>, Fault> {
    let mut reader = Reader::new(&**file)?;
    let mut pages = reader.chain(reader.first_offset, 0)?;
    warn_of_trailer(file, pages.iter().map(end_of_blocks).fold(reader.end, u64::max), warnings)?;

    let is_mask = |page: &Directory| page.number(tags::SUBFILE_TYPE).is_some_and(|f| f & 4 != 0);
    let is_image = |page: &Directory| !tags::is_reduced(page) && !is_mask(page);
    let first = pages.first().ok_or("it has no page")?;
    // A description may count pages, and is then untrue once a page before the last has gone.
    let is_renumbered = pages.iter().skip_while(|page| is_image(page)).any(is_image);
    let has_images = pages.iter().any(is_image);
    if !has_images && first.tags.contains_key(&SUB_IMAGES) {
        return refusal("it has only a thumbnail among its pages, as a camera's raw file does");
    }
    let mut is_first = true;
    pages.retain(|page| {
        let is_kept = std::mem::take(&mut is_first) && !has_images || is_image(page);
        match (is_kept, is_mask(page)) {
            (true, _) => {}
            (false, true) => warnings.leave_out_pixels("masks"),
            (false, false) => warnings.leave_out("thumbnails or overviews"),
        }
        is_kept
    });

    require_all_pages(&pages[0], pages.len())?;
    require_limits(pages.iter().map(|page| {
        let [width, height, bands] = [WIDTH, HEIGHT, BANDS].map(|code| page.number(code));
        ([width, height].map(|side| side.unwrap_or(0) as usize), bands.unwrap_or(1) as usize)
    }))?;
    let read_one = |page| {
        let mut picture = read_page(file, page, warnings)?;
        picture.about.is_converted |= is_renumbered;
        Ok(picture)
    };
    pages.into_iter().map(read_one).collect()
}

/// Where the last block of a page ends, or of a directory below it.
fn end_of_blocks(page: &Directory) -> u64 {
    let own = blocks::places(page).into_iter().map(|[offset, len]| offset.saturating_add(len));
    let below = page.tags.values().flat_map(|value| match value {
        Value::Nested(directories) => &directories[..],
        _ => &[],
    });
    own.chain(below.map(end_of_blocks)).max().unwrap_or(0)
}

fn warn_of_trailer(file: &SharedSource, end: u64, warnings: &mut Warnings) -> Result<(), Fault> {
    let len = file.len().saturating_sub(end);
    if len == 0 {
        return Ok(());
    }
    let start = file.read_exact_at(end, len.min(1 << 20) as usize)?;
    // Writers pad to an alignment, and a cloud-optimised GeoTIFF repeats each block's last bytes.
    let is_padding = len < 16 && start.iter().all(|&byte| byte == 0);
    if !is_padding && (len != 4 || start != file.read_exact_at(end - 4, 4)?) {
        warnings.leave_out_trailer(&start, len);
    }
    Ok(())
}

/// ImageJ and tifffile can save a stack with one page's tags for all, and say so in its description.
fn require_all_pages(first: &Directory, pages: usize) -> Result<(), Fault> {
    let text = String::from_utf8_lossy(first.bytes(tags::DESCRIPTION).unwrap_or_default());
    let images = text.lines().find_map(|line| line.strip_prefix("images=")?.parse::<usize>().ok());
    let is_short = text.starts_with("ImageJ") && images > Some(1) && pages == 1;
    if is_short && first.number(BANDS).unwrap_or(1) == 1 || text.contains("\"truncated\": true") {
        return refusal("it is a stack that lists only its first page; save it with all its pages");
    }
    Ok(())
}

fn read_page(
    file: &SharedSource,
    page: Directory,
    warnings: &mut Warnings,
) -> Result<Picture, Fault> {
    let blocks = Arc::new(Blocks::new(file, &page)?);
    require_limits([(blocks.size, blocks.bands)])?;
    let mut options = OpenOptions::default();
    (options.block_cache_bytes, options.decode_output_bytes) = (0, isize::MAX as usize);
    let shown = TiffFile::from_source_with_options(blocks.clone(), options)?;
    let ifd = shown.ifd(0)?;

    let (stored, model) = (ifd.raster_layout()?, ifd.color_model()?);
    // Grey and RGB are filtered as they are stored. The rest is turned into one of those first.
    let (is_as_stored, is_colour) = match model {
        ColorModel::Grayscale { .. } => (stored.bits_per_sample >= 8, false),
        ColorModel::Rgb { .. } => (stored.bits_per_sample >= 8, true),
        ColorModel::Separated { .. } => {
            warnings.leave_out("note that its bands are inks");
            (true, false)
        }
        ColorModel::TransparencyMask => (false, false),
        ColorModel::Palette { .. } | ColorModel::YCbCr { .. } => (false, true),
        ColorModel::Cmyk { .. } | ColorModel::CieLab { .. } => {
            warnings.push("its CMYK or Lab colours are turned into RGB");
            (false, true)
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
    // The decoder takes a whole last strip of such a file for one that is too long.
    if let (Err(fault), ColorModel::YCbCr { subsampling: [_, 2 | 4], .. }) = (&outcome, &model)
        && fault.to_string().contains("exceeds")
    {
        return refusal(format!(
            "this subsampled YCbCr is not supported; save it as RGB ({fault})"
        ));
    }
    outcome?;
    if blocks.has_stray_bytes.load(Ordering::Relaxed) {
        warnings.push(jpeg::decode::MAY_BE_DAMAGED);
    }
    let is_small_palette =
        matches!(model, ColorModel::Palette { .. }) && stored.bits_per_sample <= 8;
    if is_small_palette && kind == Type::U16 {
        picture = narrow_palette(&picture)?;
    }

    picture.about = About {
        is_colour,
        alpha: find_alpha(ifd, picture.bands)?,
        white_is_zero: page.number(PHOTOMETRIC) == Some(WHITE_IS_ZERO),
        is_converted: !is_as_stored || usize::from(stored.bits_per_sample) != 8 * kind.bytes(),
        origin: Origin::Tiff {
            is_compressed: page.number(COMPRESSION).unwrap_or(UNCOMPRESSED) != UNCOMPRESSED,
            is_planar: page.number(PLANAR) == Some(IN_PLANES),
        },
        ..About::default()
    };
    picture.about.no_data = read_no_data(&page, kind).filter(|_| is_as_stored);
    fill_unwritten_blocks(&blocks, &mut picture, warnings);
    picture.follow_tags(page, warnings)?;
    if picture.about.no_data.is_none() && picture.about.tags.tags.remove(&tags::NO_DATA).is_some() {
        warnings.push("its no-data value cannot be followed, so holes are filtered as values");
        warnings.leave_out(tags::name(tags::NO_DATA));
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
    // The reader fills a whole window with zeros before it finds that a size is false.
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

/// A palette always has 16 bits, but its writers had 8, and fill the rest as they like.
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
    let text = page.bytes(tags::NO_DATA)?.split(|&byte| byte == 0).next()?;
    Some(NoData::stated(str::from_utf8(text).ok()?.trim().parse().ok()?, kind))
}

/// Makes holes of the blocks that were never written. The reader has left zeros there.
fn fill_unwritten_blocks(blocks: &Blocks, picture: &mut Picture, warnings: &mut Warnings) {
    let ([width, height], bands) = (picture.size, picture.bands);
    let [across, down] = [0, 1].map(|axis| picture.size[axis].div_ceil(blocks.size[axis]));
    let unwritten = blocks.places.iter().enumerate().filter(|(_, place)| !blocks::is_stored(place));
    for (index, _) in unwritten {
        let Some(no_data) = picture.about.no_data else {
            warnings
                .push("parts of it were never written, and count as 0 for want of a no-data value");
            return;
        };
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
