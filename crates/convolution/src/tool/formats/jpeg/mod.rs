//! JPEG: reading a file, and the fate of each of its segments.

pub mod decode;
pub mod segments;
mod write;

use super::{Fault, exif, refusal};
use crate::tool::metadata::{Fate, Part, tags};
use crate::tool::picture::{Origin, Picture, Resolution, require_limits};
use crate::tool::samples::Type;
use crate::tool::warnings::Warnings;
use segments::{Frame, Segment};
pub use write::write;

/// A kind of application segment: its marker, and the name that its body starts with.
type Kind = (u8, &'static [u8]);

const JFIF: Kind = (0xe0, b"JFIF\0");
const MOTION_JPEG: Kind = (0xe0, b"AVI1");
const EXIF: Kind = (0xe1, b"Exif\0\0");
const XMP: Kind = (0xe1, b"http://ns.adobe.com/xap/1.0/\0");
const EXTENDED_XMP: Kind = (0xe1, b"http://ns.adobe.com/xmp/extension/\0");
const PROFILE: Kind = (0xe2, b"ICC_PROFILE\0");
const PHOTOSHOP: Kind = (0xed, b"Photoshop 3.0\0");
pub const ADOBE: Kind = (0xee, b"Adobe");

/// The segment's body after its name, if the segment is of this kind.
fn contents<'a>(segment: &Segment<'a>, (marker, name): Kind) -> Option<&'a [u8]> {
    segment.body.strip_prefix(name).filter(|_| segment.marker == marker)
}

/// Whether a segment is a frame header, a table or a scan.
pub fn is_coding(segment: &Segment) -> bool {
    segment.marker < 0xe0
}

/// Whether the decoder needs a segment. Three application segments say how the pixels are coded.
fn is_for_decoder(segment: &Segment) -> bool {
    let is = |kind| contents(segment, kind).is_some();
    is_coding(segment) || [JFIF, MOTION_JPEG, ADOBE].into_iter().any(is)
}

/// A segment's fate, and what a warning calls it.
fn table(segment: &Segment) -> (Fate, &'static str) {
    use Fate::*;
    let is = |kind| contents(segment, kind).is_some();
    let holds = |words: &[u8]| memchr::memmem::find(segment.body, words).is_some();
    match segment.marker {
        _ if is_for_decoder(segment) => (Rewritten, ""),
        _ if [EXIF, XMP, PROFILE, PHOTOSHOP].into_iter().any(is) => (Rewritten, ""),
        _ if is(EXTENDED_XMP) && holds(b":Data") => (LeftOutPixels, "depth map or second picture"),
        _ if is(EXTENDED_XMP) => (LeftOut, "extended XMP data"),
        _ if is((0xe0, b"JFXX\0")) || is((0xe2, b"FPXR\0")) => (LeftOut, "thumbnail"),
        // The pictures themselves follow the end marker.
        _ if is((0xe2, b"MPF\0")) => (LeftOut, "list of further pictures"),
        _ if is((0xe2, b"urn:iso:std:iso:ts:21496")) => (LeftOut, "gain map"),
        _ if is((0xeb, b"JP")) => (LeftOut, "content credentials or extension boxes"),
        0xfe => (Kept, "comment"),
        0xe0..=0xef => (Kept, ""),
        _ => (LeftOut, ""),
    }
}

pub fn read(bytes: &[u8], warnings: &mut Warnings) -> Result<Picture, Fault> {
    let segments = segments::split(bytes);
    let frame = Frame::find(&segments.list)?;
    let bands = if frame.components.len() == 1 { 1 } else { 3 };
    require_limits([(frame.size, bands)])?;
    let Some(trailer) = segments.trailer else {
        return refusal("the file is truncated: the JPEG has no end marker");
    };
    frame.require_whole_scans(&segments.list)?;

    let mut picture = Picture::new(frame.size, bands, Type::U8)?;
    let coded = Vec::from_iter(segments.list.iter().copied().filter(is_for_decoder));
    if decode::decode(&coded, bands == 3, picture.samples.values_mut())? || segments.has_stray_bytes
    {
        warnings.push(decode::MAY_BE_DAMAGED);
    }
    if frame.components.len() == 4 {
        warnings.push("its CMYK inks are turned into RGB");
    }
    let halves_colour = frame.components.first().is_some_and(|(_, blocks)| *blocks != [1, 1]);
    picture.about.origin = Origin::Jpeg { halves_colour };
    warnings.leave_out_trailer(trailer, trailer.len() as u64);
    read_metadata(&segments.list, &mut picture, warnings)?;
    Ok(picture)
}

fn read_metadata(
    segments: &[Segment],
    picture: &mut Picture,
    warnings: &mut Warnings,
) -> Result<(), Fault> {
    let all = |kind| segments.iter().filter_map(move |segment| contents(segment, kind));
    for segment in segments {
        let (fate, name) = table(segment);
        let name = match (name, segment.marker) {
            ("", marker @ 0xe0..=0xef) => format!("APP{} segment", marker - 0xe0),
            ("", marker) => format!("segment {marker:#x}"),
            _ => name.into(),
        };
        let (code, bytes) = (segment.marker.into(), segment.body.into());
        picture.about.parts.push(Part { code, bytes, follows_pixels: false, fate, name });
    }

    for jfif in all(JFIF) {
        let &[_, _, unit, a, b, c, d, _, _, ref thumbnail @ ..] = jfif else { continue };
        let units_per_inch = if unit == 2 { 2.54 } else { 1.0 };
        let dots =
            [[a, b], [c, d]].map(|dots| f64::from(u16::from_be_bytes(dots)) * units_per_inch);
        picture.about.resolution = Resolution::new(dots, unit != 0);
        if thumbnail.len() >= 3 {
            warnings.leave_out("thumbnail");
        }
    }

    // Each piece of a profile starts with its number, from 1, and the count of pieces.
    let mut pieces = Vec::from_iter(all(PROFILE));
    pieces.sort_by_key(|piece| piece.first());
    let is_in_place = |(piece, number): (&&[u8], usize)| {
        piece.first_chunk().map(|both| both.map(usize::from)) == Some([number, pieces.len()])
    };
    if !pieces.iter().zip(1..).all(is_in_place) {
        warnings.leave_out("damaged colour profile");
    } else if !pieces.is_empty() {
        picture.about.profile =
            Some(pieces.iter().flat_map(|piece| &piece[2..]).copied().collect());
    }

    let mut found = exif::Found::default();
    all(EXIF).for_each(|exif| found.add_exif(exif, warnings));
    all(XMP).for_each(|xmp| found.add_tag(tags::XMP, xmp.into()));
    if all(PHOTOSHOP).next().is_some() {
        found.add_tag(tags::PHOTOSHOP, all(PHOTOSHOP).flatten().copied().collect());
    }
    Ok(found.give_to(picture, warnings)?)
}
