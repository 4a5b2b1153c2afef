//! The handling of each TIFF and EXIF tag.

use super::handling::{Changes, Handling};
use super::{photoshop, text, xml};
use crate::directory::{ASCII, DOUBLE, Directory, LONG, SHORT, UNDEFINED, Value};
use crate::format::Format;
use crate::tag::*;
use crate::warnings::Warnings;

const TIE_POINTS: u16 = 33_922;
const MAP_MATRIX: u16 = 34_264;
const USER_COMMENT: u16 = 37_510;
const EXIF_SIZE: [u16; 2] = [40_962, 40_963];
const GDAL_NOTES: u16 = 42_112;
/// The lengths of ImageJ's records, and the records.
const IMAGEJ: [u16; 2] = [50_838, 50_839];

/// The most that a JPEG segment holds, less the name at its start.
const MAX_SEGMENT_BYTES: usize = 65_500;

/// For a known tag: how it is handled, its name in warnings, and whether it applies only to TIFF.
fn table(code: u16) -> Option<(Handling, &'static str, bool)> {
    use Handling::*;
    Some(match code {
        COLOUR_MAP => (KeptIfSameType, "display table", true),
        _ if is_layout(code) => (Rewritten, "", false),
        PROFILE => (Rewritten, "colour profile", false),
        59_932 | 59_933 => (Rewritten, "padding", false),

        DESCRIPTION => (Kept, "description", false),
        269 | 285 | 297 => (Kept, "document's and pages' names", false),
        271 | 272 => (Kept, "camera's make and model", false),
        ORIENTATION => (Kept, "orientation", false),
        282 | 283 | 296 => (Kept, "resolution", false),
        305 => (Kept, "software's name", false),
        306 => (Kept, "date", false),
        315 => (Kept, "artist", false),
        318 | 319 => (Kept, "colour space", false),
        XMP => (Kept, "XMP data", false),
        18_246 | 18_249 | 40_091..=40_095 => (Kept, "title, keywords and rating", false),
        33_432 => (Kept, "copyright", false),
        IPTC => (Kept, "IPTC data", false),
        PHOTOSHOP => (Kept, "Photoshop data", false),
        34_853 => (Kept, "GPS position", false),
        // These are the standard tags in the camera's, the GPS and the interoperability directories.
        0..=31 | 4096..=4098 | 33_434 | 33_437 | 34_665 | 34_850..=34_855 | 34_864..=34_869 => {
            (Kept, "EXIF data", false)
        }
        36_864..=36_882 | 37_121 | 37_122 | 37_377..=37_386 | 37_510..=37_522 => {
            (Kept, "EXIF data", false)
        }
        37_888..=37_893 | 40_960..=40_965 | 41_483..=41_488 | 41_493..=41_495 => {
            (Kept, "EXIF data", false)
        }
        41_728..=41_730 | 41_985..=41_996 | 42_016..=42_082 | 42_240 => (Kept, "EXIF data", false),
        33_550 | TIE_POINTS | MAP_MATRIX | 34_735..=34_737 => (Kept, "map coordinates", true),
        GDAL_NOTES => (Kept, "GDAL metadata", true),
        NO_DATA => (Kept, "no-data value", true),

        286 | 287 => (KeptIfUnmoved, "position on the page", false),
        37_396 | 41_492 => (KeptIfUnmoved, "subject's place", false),
        33_920 | 50_844 => (KeptIfUnmoved, "map coordinates", true),
        _ if IMAGEJ.contains(&code) => (Kept, "ImageJ labels and overlays", true),
        290 | 291 | 301 | 342 => (KeptIfSameType, "tone curve", false),
        333 | 334 | 336 => (KeptIfSameType, "inks", true),

        // These tags would be left out anyway as unknown. They are listed so that warnings can name
        // them.
        280 | 281 | 340 | 341 => (LeftOut, "smallest and largest values", false),
        512..=521 | SUB_IMAGES => (LeftOut, "thumbnails or overviews", false),
        37_500 | 50_740 => (LeftOut, "camera maker's notes", false),
        37_724 => (LeftOut, "layers", false),
        52_545 => (LeftOut, "content credentials", false),
        _ => return None,
    })
}

/// A tag's name in warnings.
pub fn name(code: u16) -> String {
    table(code).map_or_else(|| format!("tag {code}"), |(_, name, _)| name.into())
}

/// Removes from a picture's `directory` the tags that the output does not keep.
pub fn keep(directory: &mut Directory, changes: Changes, warnings: &mut Warnings) {
    if let Some(iptc) = directory.bytes(PHOTOSHOP).and_then(photoshop::find_iptc).map(Vec::from) {
        match directory.bytes(IPTC) {
            Some(own) if own.starts_with(&iptc) || iptc.starts_with(own) => {}
            Some(_) => warnings.leave_out("second block of IPTC data"),
            None => directory.set_bytes(IPTC, UNDEFINED, iptc),
        }
    }
    if !directory.bytes(IMAGEJ[1]).is_none_or(has_only_labels_and_tables) {
        directory.tags.retain(|code, _| !IMAGEJ.contains(code));
        warnings.leave_out(name(IMAGEJ[1]));
    }
    // A second description follows the same rules as the first, but only a TIFF can store it.
    directory.second_description = directory.second_description.take().and_then(|value| {
        let mut alone = Directory::default();
        alone.tags.insert(DESCRIPTION, value);
        keep_each(&mut alone, changes, warnings);
        let is_tiff = changes.formats[1] == Format::Tiff;
        let fits =
            |_: &Value| Handling::Kept.apply("second description", is_tiff, changes, warnings);
        alone.tags.remove(&DESCRIPTION).filter(fits)
    });

    keep_each(directory, changes, warnings);
    if changes.formats[1] == Format::Jpeg {
        fit_segments(directory, changes, warnings);
    }
}

/// ImageJ's records start with a list of their kinds. An overlay or a selection can hold a picture.
fn has_only_labels_and_tables(records: &[u8]) -> bool {
    let known = [b"info", b"labl", b"rang", b"luts", b"prop"];
    let has = |words: &[&[u8; 4]], word: &[u8]| {
        words.iter().any(|one| one.iter().eq(word) || one.iter().rev().eq(word))
    };
    // Each entry is a four-letter kind and a count. The list ends where the bytes are not letters.
    let kinds = records.get(4..).unwrap_or_default().chunks_exact(8).map(|entry| &entry[..4]);
    let is_word = |kind: &&[u8]| kind.iter().all(|byte| matches!(byte, b'a'..=b'z' | b' '));
    kinds.take_while(is_word).all(|kind| has(&known, kind))
}

fn keep_each(directory: &mut Directory, changes: Changes, warnings: &mut Warnings) {
    let has_tags = !matches!(changes.formats[1], Format::Bmp | Format::Npy);
    let is_tiff = changes.formats[1] == Format::Tiff;
    for code in Vec::from_iter(directory.tags.keys().copied()) {
        let (mut handling, _, is_for_tiff) = table(code).unwrap_or((Handling::Kept, "", false));
        let has_place =
            is_tiff || has_tags && !is_for_tiff && !directory.tags[&code].needs_big_tiff();
        let mut name = name(code);
        match directory.tags.get_mut(&code) {
            Some(Value::Unreadable) => {
                (handling, name) = (Handling::LeftOut, format!("damaged {name}"))
            }
            Some(Value::Nested(nested)) if EXIF_DIRECTORIES.contains(&code) && has_place => {
                nested.iter_mut().for_each(|one| keep_each(one, changes, warnings));
            }
            Some(Value::Nested(_)) => handling = Handling::LeftOut,
            _ if code == ORIENTATION && !has_tags => handling = Handling::Rewritten,
            _ if matches!(handling, Handling::Rewritten | Handling::LeftOut) || !has_place => {}
            Some(Value::Stored { kind, bytes }) => {
                if !remove_pixels(code, kind, bytes, changes, warnings)
                    || !make_true(directory, code, changes)
                {
                    handling = Handling::LeftOut;
                } else if matches!(code, IPTC | PHOTOSHOP) && directory.bytes(code) == Some(&[]) {
                    handling = Handling::Rewritten;
                }
            }
            None => {}
        }
        if !handling.apply(&name, has_place, changes, warnings) {
            directory.tags.remove(&code);
        }
    }
}

/// Removes from a tag's `bytes` whatever could be pixels, and any text that has become untrue.
/// Returns `false` if the whole tag must go.
fn remove_pixels(
    code: u16,
    kind: &mut u16,
    bytes: &mut Vec<u8>,
    changes: Changes,
    warnings: &mut Warnings,
) -> bool {
    let (is_known, has_bytes) = (table(code).is_some(), matches!(*kind, 1 | 2 | 6 | 7 | 129));
    let is_utf16 =
        matches!(code, 40_091..=40_095) || code == USER_COMMENT && bytes.starts_with(b"UNICODE");
    let is_text = if is_known || *kind == ASCII { text::is_text } else { text::is_plain_text };
    let edited = match code {
        // Some programs declare these bytes as wider numbers, which an edit could leave incomplete.
        IPTC | PHOTOSHOP => {
            *kind = if has_bytes { *kind } else { UNDEFINED };
            let edit = if code == IPTC { photoshop::iptc_datasets } else { photoshop::resources };
            edit(bytes, changes, warnings)
        }
        _ if is_utf16 || IMAGEJ.contains(&code) => return true,
        _ if !has_bytes => return is_known && code != XMP,
        _ if !is_text(bytes) => return is_known && bytes.len() < text::SMALLEST_PICTURE,
        _ => {
            let text = text::without_encoded_data(bytes, &name(code), warnings);
            match code {
                DESCRIPTION => xml::description(&text, changes),
                XMP => Some(xml::xmp(&text, changes, warnings)),
                GDAL_NOTES => Some(xml::gdal_notes(&text, changes, warnings)),
                _ => Some(text),
            }
        }
    };
    edited.map(|edited| *bytes = edited).is_some()
}

/// Rewrites a tag that the changes have made incorrect. Returns `false` if that cannot be done.
fn make_true(tags: &mut Directory, code: u16, changes: Changes) -> bool {
    match code {
        ORIENTATION => tags.set(code, SHORT, [1]),
        _ if code == EXIF_SIZE[0] => tags.set(code, LONG, [changes.size[0] as u64]),
        _ if code == EXIF_SIZE[1] => tags.set(code, LONG, [changes.size[1] as u64]),
        _ if name(code) == "map coordinates" && changes.is_turned => return false,
        TIE_POINTS | MAP_MATRIX => follow_crop(tags, code, changes),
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

/// A JPEG has one segment for XMP and one for all of EXIF, so the largest tags may have to be
/// dropped.
fn fit_segments(directory: &mut Directory, changes: Changes, warnings: &mut Warnings) {
    let mut by_size = Vec::from_iter(directory.tags.iter().map(|(&code, v)| (v.room(), code)));
    by_size.sort();
    let mut exif_bytes = 0;
    for (room, code) in by_size.into_iter().filter(|&(_, code)| !matches!(code, IPTC | PHOTOSHOP)) {
        exif_bytes += if code == XMP { 0 } else { room };
        let fits = if code == XMP { room } else { exif_bytes + 64 } <= MAX_SEGMENT_BYTES;
        if !Handling::Kept.apply(&name(code), fits, changes, warnings) {
            directory.tags.remove(&code);
        }
    }
}
