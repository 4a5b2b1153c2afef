//! Reading TIFF: every page, in its own type.

use std::io::{BufReader, Cursor, Read, Seek};
use std::path::Path;

use sdk_common::Error;
use tiff_core::{ByteOrder, ColorModel, ExtraSample, Tag};
use tiff_reader::{Ifd, OpenOptions, TiffError, TiffFile};

use super::{Fault, Warnings, refusal};
use crate::tool::picture::{About, Alpha, Origin, Picture, require_limits};
use crate::tool::samples::Type;

/// About how much is decoded at a time, by all cores together.
const WINDOW_BYTES: usize = 16 << 20;

const SUBFILE_TYPE: u16 = 254;
pub const DESCRIPTION: u16 = 270;
const ORIENTATION: u16 = 274;
pub const RESOLUTION: [u16; 3] = [282, 283, 296];
const SUB_IMAGES: u16 = 330;
const EXIF: u16 = 34_665;
pub const PROFILE: u16 = 34_675;

/// Names, dates, copyright, XMP, GDAL's notes and ImageJ's labels.
const WORDS: [u16; 15] = [
    269,
    DESCRIPTION,
    271,
    272,
    285,
    297,
    305,
    306,
    315,
    700,
    33_432,
    42_112,
    42_113,
    50_838,
    50_839,
];

/// GeoTIFF's tags, which tie each pixel to a place on a map.
pub const MAP: [u16; 6] = [33_550, 33_922, 34_264, 34_735, 34_736, 34_737];

const UNCOMPRESSED: u16 = 1;
const GROUP_4_FAX: u16 = 4;
const LZW: u16 = 5;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    File(&'a Path),
    Bytes(&'a [u8]),
}

pub fn read(source: Source, warnings: &mut Warnings) -> Result<Vec<Picture>, Fault> {
    read_pages(source, warnings).map_err(|fault| match fault.downcast_ref::<TiffError>() {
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

fn read_pages(source: Source, warnings: &mut Warnings) -> Result<Vec<Picture>, Fault> {
    let mut options = OpenOptions::default();
    (options.block_cache_bytes, options.decode_output_bytes) = (0, isize::MAX as usize);
    options.parse_budgets.max_ifds = 1 << 20;
    let file = match source {
        Source::File(path) => TiffFile::open_with_options(path, options)?,
        Source::Bytes(bytes) => TiffFile::from_bytes_with_options(bytes.into(), options)?,
    };

    // Bit 0 of the type marks a smaller copy of another page, and bit 2 a mask for one.
    let is_image = |ifd: &Ifd| number(ifd, SUBFILE_TYPE).unwrap_or(0) & 0b101 == 0;
    let mut pages: Vec<_> =
        file.ifds().iter().enumerate().filter(|(_, ifd)| is_image(ifd)).collect();
    if pages.is_empty() {
        if file.ifd(0)?.tag(SUB_IMAGES).is_some() {
            return refusal("it has only a thumbnail among its pages, as a camera's raw file does");
        }
        pages.push((0, file.ifd(0)?));
    }
    let has = |code| pages.iter().any(|(_, ifd)| ifd.tag(code).is_some());
    if pages.len() < file.ifd_count() || has(SUB_IMAGES) {
        warnings.push("its thumbnails, overviews or masks are left out".into());
    }
    if has(EXIF) {
        warnings.push("its EXIF data, such as the camera and the date, is left out".into());
    }
    require_all_pages(pages[0].1, pages.len())?;
    require_limits(pages.iter().map(|(_, ifd)| (size_of(ifd), ifd.samples_per_pixel().into())))?;
    pages.into_iter().map(|(index, _)| read_page(&file, source, index, warnings)).collect()
}

fn number(ifd: &Ifd, code: u16) -> Option<u64> {
    ifd.tag(code)?.value.as_u64()
}

fn size_of(ifd: &Ifd) -> [usize; 2] {
    [ifd.width() as usize, ifd.height() as usize]
}

/// ImageJ and tifffile can save a stack with one page's tags for all, and say so in its description.
fn require_all_pages(first: &Ifd, pages: usize) -> Result<(), Fault> {
    let text = first.tag(DESCRIPTION).and_then(|tag| tag.value.as_str()).unwrap_or_default();
    let images = text.lines().find_map(|line| line.strip_prefix("images=")?.parse::<usize>().ok());
    let is_short = text.starts_with("ImageJ") && images > Some(1) && pages == 1;
    if is_short && first.samples_per_pixel() == 1 || text.contains("\"truncated\": true") {
        return refusal("it is a stack that lists only its first page; save it with all its pages");
    }
    Ok(())
}

fn read_page(
    file: &TiffFile,
    source: Source,
    index: usize,
    warnings: &mut Warnings,
) -> Result<Picture, Fault> {
    let ifd = file.ifd(index)?;
    match ifd.compression() {
        2 | 3 => return refusal("Group 3 fax compression is not supported; save it with LZW"),
        GROUP_4_FAX if ifd.fill_order() != 1 => {
            return refusal(
                "a Group 4 fax in reversed fill order is not supported; save it with LZW",
            );
        }
        LZW if has_old_lzw(file, ifd) => {
            return refusal("LZW in its form from before 1992 is not supported; save it again");
        }
        _ => {}
    }
    let (stored, model) = (ifd.raster_layout()?, ifd.color_model()?);
    // Grey and RGB are filtered as they are stored. The rest is turned into one of those first.
    let (is_as_stored, is_colour) = match model {
        ColorModel::Grayscale { white_is_zero, .. } => {
            (!white_is_zero && stored.bits_per_sample >= 8, false)
        }
        ColorModel::Rgb { .. } => (stored.bits_per_sample >= 8, true),
        ColorModel::Separated { .. } => (true, false),
        ColorModel::TransparencyMask => (false, false),
        ColorModel::Palette { .. } | ColorModel::YCbCr { .. } => (false, true),
        ColorModel::Cmyk { .. } | ColorModel::CieLab { .. } => {
            warnings.push("its CMYK or Lab colours are turned into RGB".into());
            (false, true)
        }
    };
    let layout = if is_as_stored { stored } else { ifd.decoded_raster_layout()? };
    let letter = ['u', 'i', 'f'].get(usize::from(layout.sample_format).wrapping_sub(1));
    let Some(kind) = letter.and_then(|&letter| Type::of(letter, layout.bytes_per_sample)) else {
        let bits = layout.bits_per_sample;
        return refusal(format!("complex or {bits}-bit samples of this kind are not supported"));
    };

    let mut picture = Picture::new(size_of(ifd), layout.samples_per_pixel, kind)?;
    if ifd.compression() == GROUP_4_FAX {
        match source {
            Source::File(path) => {
                read_fax(BufReader::new(std::fs::File::open(path)?), index, &mut picture)?
            }
            Source::Bytes(bytes) => read_fax(Cursor::new(bytes), index, &mut picture)?,
        }
    } else {
        let outcome = read_windows(file, ifd, is_as_stored, &mut picture);
        // The decoder takes a whole last strip of such a file for a damaged one.
        if let (Err(fault), ColorModel::YCbCr { subsampling: [_, 2 | 4], .. }) = (&outcome, &model)
        {
            return refusal(format!(
                "this subsampled YCbCr is not supported; save it as RGB ({fault})"
            ));
        }
        outcome?;
    }
    if matches!(model, ColorModel::Palette { .. })
        && kind == Type::U16
        && stored.bits_per_sample <= 8
    {
        // A palette always has 16 bits, but its writers had 8, and fill the rest as they like.
        let mut narrow = Picture::new(picture.size, picture.bands, Type::U8)?;
        let pairs =
            narrow.samples.values_mut::<u8>().iter_mut().zip(picture.samples.values::<u16>());
        pairs.for_each(|(narrow, wide)| *narrow = wide.to_be_bytes()[0]);
        picture = narrow;
    }
    picture.about = describe(ifd, picture.bands, is_colour, file.byte_order())?;

    let orientation = number(ifd, ORIENTATION).unwrap_or(1) as u8;
    picture.orient(orientation)?;
    if let (5..=8, Origin::Tiff { tags, .. }) = (orientation, &mut picture.about.origin) {
        // The resolution has turned with the picture.
        tags.retain(|tag| !RESOLUTION.contains(&tag.code));
    }
    Ok(picture)
}

/// Its bits are in the other order, so its first code starts with a zero byte.
fn has_old_lzw(file: &TiffFile, ifd: &Ifd) -> bool {
    let first = ifd.strip_offsets().or(ifd.tile_offsets()).and_then(|all| all.first().copied());
    let start = first.and_then(|offset| file.source().read_exact_at(offset, 2).ok());
    ifd.fill_order() == 1 && start.is_some_and(|bytes| bytes[0] == 0 && bytes[1] % 2 == 1)
}

/// A window is whole strips or tiles, so that none is decoded twice.
fn read_windows(
    file: &TiffFile,
    ifd: &Ifd,
    is_as_stored: bool,
    picture: &mut Picture,
) -> Result<(), Fault> {
    let [width, height] = picture.size;
    let row_bytes = width * picture.bands * picture.samples.kind.bytes();
    let block_rows = (ifd.tile_height().unwrap_or(ifd.rows_per_strip()) as usize).clamp(1, height);
    let rows = (WINDOW_BYTES / row_bytes).max(1).next_multiple_of(block_rows);
    for (index, window) in
        picture.samples.values_mut::<u8>().chunks_mut(rows * row_bytes).enumerate()
    {
        let (top, rows) = (index * rows, window.len() / row_bytes);
        window.copy_from_slice(&match is_as_stored {
            true => file.read_window_bytes_from_ifd(ifd, top, 0, rows, width)?,
            false => file.read_decoded_window_bytes_from_ifd(ifd, top, 0, rows, width)?,
        });
    }
    Ok(())
}

/// The one compression that only the `tiff` crate reads. It gives a bit per pixel, set for white.
fn read_fax(reader: impl Read + Seek, index: usize, picture: &mut Picture) -> Result<(), Fault> {
    let mut decoder =
        tiff::decoder::Decoder::new(reader)?.with_limits(tiff::decoder::Limits::unlimited());
    decoder.seek_to_image(index)?;
    let [width, height] = picture.size;
    let mut bits = sdk_common::memory::zeros::<u8>(width.div_ceil(8) * height)?;
    decoder.read_image_bytes(&mut bits)?;
    for (row, bits) in
        picture.samples.values_mut::<u8>().chunks_mut(width).zip(bits.chunks(width.div_ceil(8)))
    {
        for (x, pixel) in row.iter_mut().enumerate() {
            *pixel = 255 * (bits[x / 8] >> (7 - x % 8) & 1);
        }
    }
    Ok(())
}

fn describe(ifd: &Ifd, bands: usize, is_colour: bool, order: ByteOrder) -> Result<About, Fault> {
    let extras = ifd.extra_samples()?;
    let alpha = extras.iter().enumerate().find_map(|(index, extra)| {
        let band = (bands + index).checked_sub(extras.len())?;
        let is_premultiplied = *extra == ExtraSample::AssociatedAlpha;
        (is_premultiplied || *extra == ExtraSample::UnassociatedAlpha)
            .then_some(Alpha { band, is_premultiplied })
    });

    let [across, down, unit] = RESOLUTION;
    let units_per_inch = match number(ifd, unit) {
        None | Some(2) => Some(1.0),
        Some(3) => Some(2.54),
        _ => None,
    };
    let dots = |code| {
        let per_unit = *ifd.tag(code)?.value.as_f64_vec()?.first()?;
        Some(per_unit * units_per_inch?).filter(|dots| dots.is_normal())
    };

    let is_kept =
        |tag: &&Tag| [&WORDS[..], &RESOLUTION, &MAP].iter().any(|codes| codes.contains(&tag.code));
    Ok(About {
        is_colour,
        alpha,
        profile: ifd.tag(PROFILE).and_then(|tag| tag.value.as_bytes()).map(Vec::from),
        dots_per_inch: dots(across).zip(dots(down)).map(Into::into),
        origin: Origin::Tiff {
            is_compressed: ifd.compression() != UNCOMPRESSED,
            is_planar: ifd.planar_configuration() == 2,
            is_big_endian: order == ByteOrder::BigEndian,
            tags: ifd.tags().iter().filter(is_kept).cloned().collect(),
        },
    })
}
