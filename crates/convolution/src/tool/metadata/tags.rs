//! The fate of each TIFF and EXIF tag.

use super::{Changes, Fate, photoshop, text};
use crate::tool::formats::Format;
use crate::tool::formats::directory::{
    DOUBLE, Directory, EXIF_DIRECTORIES, LONG, SHORT, SUB_IMAGES, Value,
};
use crate::tool::warnings::Warnings;

pub const SUBFILE_TYPE: u16 = 254;
pub const DESCRIPTION: u16 = 270;
pub const ORIENTATION: u16 = 274;
/// The dots across, the dots down, and their unit.
pub const RESOLUTION: [u16; 3] = [282, 283, 296];
pub const XMP: u16 = 700;
const TIE_POINTS: u16 = 33_922;
const MAP_MATRIX: u16 = 34_264;
pub const PHOTOSHOP: u16 = 34_377;
pub const PROFILE: u16 = 34_675;
const EXIF_SIZE: [u16; 2] = [40_962, 40_963];
const GDAL_NOTES: u16 = 42_112;
pub const NO_DATA: u16 = 42_113;

/// The most that a JPEG segment holds, less the name at its start.
const MAX_SEGMENT_BYTES: usize = 65_500;

/// Whether a tag says how the pixels are stored.
pub fn is_layout(code: u16) -> bool {
    matches!(code, 254..=259 | 262 | 266 | 273 | 277..=279 | 284 | 292 | 293 | 317 | 320 | 322..=325)
        || matches!(code, 332 | 338 | 339 | 347 | 529..=532 | 32_997 | 32_998 | 50_674)
}

/// A tag's fate, what a warning calls it, and whether it has a meaning only in a TIFF.
fn table(code: u16) -> (Fate, &'static str, bool) {
    use Fate::*;
    match code {
        _ if is_layout(code) => (Rewritten, "", false),
        PROFILE => (Rewritten, "colour profile", false),

        DESCRIPTION => (Kept, "description", false),
        269 | 285 | 297 => (Kept, "document's and pages' names", false),
        271 | 272 => (Kept, "camera's make and model", false),
        282 | 283 | 296 => (Kept, "resolution", false),
        305 => (Kept, "software's name", false),
        306 => (Kept, "date", false),
        315 => (Kept, "artist", false),
        XMP => (Kept, "XMP data", false),
        33_432 => (Kept, "copyright", false),
        33_723 => (Kept, "IPTC data", false),
        PHOTOSHOP => (Kept, "Photoshop data", false),
        34_665 => (Kept, "EXIF data", false),
        34_853 => (Kept, "GPS position", false),
        33_550 | TIE_POINTS | MAP_MATRIX | 34_735..=34_737 => (Kept, "map coordinates", true),
        GDAL_NOTES => (Kept, "GDAL metadata", true),
        NO_DATA => (Kept, "no-data value", true),

        286 | 287 => (KeptIfUnmoved, "position on the page", false),
        37_396 | 41_492 => (KeptIfUnmoved, "subject's place", false),
        33_920 | 50_844 => (KeptIfUnmoved, "map coordinates", true),
        50_838 | 50_839 => (KeptIfUnmoved, "ImageJ labels and overlays", true),
        290 | 291 | 301 | 342 => (KeptIfSameType, "tone curve", false),
        333 | 334 | 336 => (KeptIfSameType, "inks", true),

        263..=265 | 326..=328 => (LeftOut, "notes on halftoning and fax quality", false),
        280 | 281 | 340 | 341 => (LeftOut, "smallest and largest values", false),
        // The tags from here on hold offsets into the old file, or pixels that were not filtered.
        288 | 289 => (LeftOut, "list of unused bytes", false),
        512..=521 | SUB_IMAGES => (LeftOut, "thumbnails or overviews", false),
        33_628 | 33_630 | 33_631 | 34_412 => (LeftOut, "microscope's records", false),
        37_500 | 50_740 => (LeftOut, "camera maker's notes", false),
        52_545 => (LeftOut, "content credentials", false),
        33_629 => (LeftOutPixels, "MetaMorph planes", false),
        37_724 => (LeftOutPixels, "layers", false),

        _ => (Kept, "", false),
    }
}

/// What a warning calls a tag.
pub fn name(code: u16) -> String {
    match table(code).1 {
        "" => format!("tag {code}"),
        name => name.into(),
    }
}

/// Gives each tag of a picture its fate.
pub fn settle(directory: &mut Directory, changes: Changes, warnings: &mut Warnings) {
    settle_each(directory, changes, warnings);
    if changes.formats[1] == Format::Jpeg {
        fit_segments(directory, changes, warnings);
    }
}

fn settle_each(directory: &mut Directory, changes: Changes, warnings: &mut Warnings) {
    let has_tags = !matches!(changes.formats[1], Format::Bmp | Format::Npy);
    let is_tiff = changes.formats[1] == Format::Tiff;
    for code in Vec::from_iter(directory.tags.keys().copied()) {
        let (mut fate, _, is_for_tiff) = table(code);
        let has_place =
            is_tiff || has_tags && !is_for_tiff && !directory.tags[&code].needs_big_tiff();
        let mut name = name(code);
        match directory.tags.get_mut(&code) {
            Some(Value::Unreadable) => (fate, name) = (Fate::LeftOut, format!("damaged {name}")),
            Some(Value::Nested(nested)) if EXIF_DIRECTORIES.contains(&code) && has_place => {
                nested.iter_mut().for_each(|one| settle_each(one, changes, warnings));
            }
            Some(Value::Nested(nested)) if code == SUB_IMAGES && !nested.iter().all(is_reduced) => {
                (fate, name) = (Fate::LeftOutPixels, "further pictures".into());
            }
            // An unknown directory may hold offsets, which would be wrong in the new file.
            Some(Value::Nested(_)) => fate = Fate::LeftOut,
            _ if code == ORIENTATION && !has_tags => fate = Fate::Rewritten,
            _ => {
                if has_place && !make_true(directory, code, changes, warnings) {
                    fate = Fate::LeftOut;
                }
            }
        }
        if !fate.apply(&name, has_place, changes, warnings) {
            directory.tags.remove(&code);
        }
    }
}

/// Whether a directory is marked as a smaller copy of another.
pub fn is_reduced(directory: &Directory) -> bool {
    directory.number(SUBFILE_TYPE).is_some_and(|flags| flags & 1 == 1)
}

/// Rewrites a tag that the changes have made untrue. Returns `false` if that cannot be done.
fn make_true(tags: &mut Directory, code: u16, changes: Changes, warnings: &mut Warnings) -> bool {
    match code {
        ORIENTATION => tags.set(code, SHORT, [1]),
        _ if code == EXIF_SIZE[0] => tags.set(code, LONG, [changes.size[0] as u64]),
        _ if code == EXIF_SIZE[1] => tags.set(code, LONG, [changes.size[1] as u64]),
        _ if table(code).1 == "map coordinates" && changes.is_turned => return false,
        TIE_POINTS | MAP_MATRIX => follow_crop(tags, code, changes),
        DESCRIPTION | XMP | PHOTOSHOP | GDAL_NOTES => {
            let edit = match code {
                DESCRIPTION => text::description,
                XMP => text::xmp,
                PHOTOSHOP => photoshop::resources,
                _ => text::gdal_notes,
            };
            // Some programs store bytes as wider numbers, which an edit could leave incomplete.
            if let Some(Value::Stored { kind: 1 | 2 | 6 | 7, bytes }) = tags.tags.get_mut(&code) {
                return edit(bytes, changes, warnings).map(|edited| *bytes = edited).is_some();
            }
        }
        _ => {}
    }
    true
}

/// Moves GeoTIFF's coordinates by the columns and rows that were cropped.
fn follow_crop(tags: &mut Directory, code: u16, changes: Changes) {
    let Some([left, top]) = changes.crop.map(|crop| crop.map(|pixels| pixels as f64)) else {
        return;
    };
    let mut numbers = tags.reals(code);
    if code == TIE_POINTS {
        // A tie point is a pixel's column, row and depth, and then its place on the map.
        for [column, row, ..] in numbers.as_chunks_mut::<6>().0 {
            (*column, *row) = (*column - left, *row - top);
        }
    } else {
        // Each row of the matrix gives one coordinate on the map.
        for [per_column, per_row, _, origin] in numbers.as_chunks_mut::<4>().0 {
            *origin += left * *per_column + top * *per_row;
        }
    }
    tags.set(code, DOUBLE, numbers.into_iter().map(f64::to_bits));
}

/// A JPEG has one segment for XMP and one for all of EXIF, so the largest tags may have to go.
fn fit_segments(directory: &mut Directory, changes: Changes, warnings: &mut Warnings) {
    let mut by_size = Vec::from_iter(directory.tags.iter().map(|(&code, v)| (v.room(), code)));
    by_size.sort();
    let mut exif_bytes = 0;
    for (room, code) in by_size.into_iter().filter(|&(_, code)| code != PHOTOSHOP) {
        exif_bytes += if code == XMP { 0 } else { room };
        let fits = if code == XMP { room } else { exif_bytes + 64 } <= MAX_SEGMENT_BYTES;
        if !Fate::Kept.apply(&name(code), fits, changes, warnings) {
            directory.tags.remove(&code);
        }
    }
}
