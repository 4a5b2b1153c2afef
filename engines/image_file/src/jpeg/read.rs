//! JPEG: reading a file, and the handling of each of its segments.

use zune_jpeg::zune_core::colorspace::ColorSpace;

use super::decode;
use super::kinds::*;
use super::segments::{self, Frame, Segment};
use crate::error::{Fault, refusal};
use crate::metadata::{Handling, Part, text};
use crate::picture::{Colours, Origin, Picture, Resolution, require_limits};
use crate::samples::Type;
use crate::warnings::Warnings;
use crate::{exif, tag};

/// The most bytes in a file's application segments and comments.
const MAX_METADATA_BYTES: usize = 64 << 20;

/// The segment's body after its name, if the segment is of this kind.
fn contents<'a>(segment: &Segment<'a>, (marker, name): Kind) -> Option<&'a [u8]> {
    segment.body.strip_prefix(name).filter(|_| segment.marker == marker)
}

/// Whether the decoder needs a segment. Three application segments say how the pixels are coded.
fn is_for_decoder(segment: &Segment) -> bool {
    let is = |kind| contents(segment, kind).is_some();
    segment.is_coding() || [JFIF, MOTION_JPEG, ADOBE].into_iter().any(is)
}

/// How a segment is handled, and its name in warnings.
fn table(segment: &Segment) -> (Handling, &'static str) {
    use Handling::*;
    let is = |kind| contents(segment, kind).is_some();
    match segment.marker {
        _ if is_for_decoder(segment) => (Rewritten, ""),
        _ if [EXIF, XMP, PROFILE, PHOTOSHOP].into_iter().any(is) => (Rewritten, ""),
        _ if is(EXTENDED_XMP) => (LeftOut, "extended XMP data"),
        _ if is((0xe0, b"JFXX\0")) || is((0xe2, b"FPXR\0")) => (LeftOut, "thumbnail"),
        // The pictures themselves follow the end marker.
        _ if is((0xe2, b"MPF\0")) => (LeftOut, "list of further pictures"),
        _ if is((0xe2, b"urn:iso:std:iso:ts:21496")) => (LeftOut, "gain map"),
        _ if is((0xeb, b"JP")) => (LeftOut, "content credentials or extension boxes"),
        0xfe if text::is_text(segment.body) => (Kept, "comment"),
        0xfe => (LeftOut, "binary comment"),
        0xe0..=0xef if text::is_plain_text(segment.body) => (Kept, ""),
        _ => (LeftOut, ""),
    }
}

pub fn read(bytes: &[u8], warnings: &mut Warnings) -> Result<Picture, Fault> {
    let segments = segments::split(bytes)?;
    let frame = Frame::find(&segments.list)?;
    let (bands, colour_space) = match frame.components.len() {
        1 => (1, None),
        4 => (4, Some(ColorSpace::CMYK)),
        _ => (3, Some(ColorSpace::RGB)),
    };
    require_limits([(frame.size, bands)])?;
    let Some(trailer) = segments.trailer else {
        return refusal("the file is truncated: the JPEG has no end marker");
    };
    frame.require_whole_scans(&segments.list)?;

    let mut picture = Picture::new(frame.size, bands, Type::U8)?;
    let coded = Vec::from_iter(segments.list.iter().copied().filter(is_for_decoder));
    decode::decode(&coded, colour_space, picture.samples.values_mut())?;
    if bands == 4 {
        // A JPEG stores its inks inverted, as Photoshop has always written them.
        picture.samples.values_mut::<u8>().iter_mut().for_each(|ink| *ink = !*ink);
        (picture.about.colours, picture.about.alpha) = (Colours::Cmyk, None);
    }
    picture.about.origin = Origin::Jpeg { halves_colour: frame.halves_colour() };
    warnings.leave_out_trailer(trailer.len());
    read_metadata(&segments.list, &mut picture, warnings)?;
    Ok(picture)
}

fn read_metadata(
    segments: &[Segment],
    picture: &mut Picture,
    warnings: &mut Warnings,
) -> Result<(), Fault> {
    let all = |kind| segments.iter().filter_map(move |segment| contents(segment, kind));
    let metadata = || segments.iter().filter(|segment| !segment.is_coding());
    if metadata().map(|segment| segment.body.len()).sum::<usize>() > MAX_METADATA_BYTES {
        return refusal("its metadata is past the limit of 64 MiB");
    }
    for segment in metadata() {
        let (handling, name) = table(segment);
        let name = match (name, segment.marker) {
            ("", marker @ 0xe0..=0xef) => format!("APP{} segment", marker - 0xe0),
            ("", marker) => format!("segment {marker:#x}"),
            _ => name.into(),
        };
        let kept = if handling == Handling::Kept { segment.body } else { &[] };
        let (code, bytes) =
            (segment.marker.into(), text::without_encoded_data(kept, &name, warnings));
        picture.about.parts.push(Part { code, bytes, follows_pixels: false, handling, name });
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
    all(XMP).for_each(|xmp| found.add_tag(tag::XMP, xmp.into()));
    if all(PHOTOSHOP).next().is_some() {
        found.add_tag(tag::PHOTOSHOP, all(PHOTOSHOP).flatten().copied().collect());
    }
    Ok(found.give_to(picture, warnings)?)
}
