//! Writing a JPEG, on all cores.

use std::io::Write;

use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};
use rayon::prelude::*;

use super::kinds::{EXIF, JFIF, Kind, PHOTOSHOP, PROFILE, XMP};
use super::segments::{self, END_OF_IMAGE, FIRST_RESTART, START_OF_IMAGE, Segment};
use crate::error::Fault;
use crate::exif;
use crate::metadata::photoshop;
use crate::picture::{About, Origin, Picture};
use crate::tag;

const QUALITY: u8 = 95;

/// The rows that one thread encodes at a time. Even the widest strip is one restart interval.
const STRIP_ROWS: usize = 48;

/// How much of a profile, or of Photoshop's data, goes into one segment.
const PIECE_BYTES: usize = 65_519;

/// A restart marker makes what follows it independent of what came before. So the cores encode
/// strips as images of their own, and those are joined under the first one's header.
pub fn write(picture: &Picture, writer: &mut impl Write) -> Result<(), Fault> {
    let strip_len = STRIP_ROWS * picture.size[0] * picture.bands;
    let strips = picture.samples.values().par_chunks(strip_len);
    let strips: Vec<_> =
        strips.map(|rows| encode_strip(picture, rows)).collect::<Result<_, _>>()?;

    let mut header = metadata(&picture.about);
    for segment in segments::split(&strips[0])?.list.into_iter().filter(Segment::is_coding) {
        let mut body = segment.body.to_vec();
        if segment.is_frame() {
            body[1..3].copy_from_slice(&(picture.size[1] as u16).to_be_bytes());
        }
        Segment::new(segment.marker, &body).append_to(&mut header);
    }
    writer.write_all(&header)?;
    for (index, strip) in strips.iter().enumerate() {
        let scan = segments::split(strip)?.list.pop().ok_or("the encoder wrote no scan")?;
        let is_last = index + 1 == strips.len();
        let marker = if is_last { END_OF_IMAGE } else { FIRST_RESTART + (index % 8) as u8 };
        writer.write_all(scan.coded)?;
        writer.write_all(&[0xff, marker])?;
    }
    Ok(())
}

/// The start of the file, up to its tables.
fn metadata(about: &About) -> Vec<u8> {
    let mut bytes = vec![0xff, START_OF_IMAGE];
    let mut add = |(marker, name): Kind, contents: &[&[u8]]| {
        Segment::new(marker, &[name, &contents.concat()].concat()).append_to(&mut bytes);
    };
    // JFIF holds its version, whether the unit is the inch, the dots, and the size of a thumbnail.
    let unit = about.resolution.is_some_and(|resolution| resolution.is_per_inch);
    let [across, down] = about.resolution.map_or([1, 1], |resolution| resolution.whole_dots());
    add(JFIF, &[&[1, 2, unit.into()], &across.to_be_bytes(), &down.to_be_bytes(), &[0, 0]]);
    if let Some(exif) = exif::write(&about.tags, &[tag::XMP, tag::PHOTOSHOP, tag::IPTC]) {
        add(EXIF, &[&exif]);
    }
    if let Some(xmp) = about.tags.bytes(tag::XMP) {
        add(XMP, &[xmp]);
    }
    let pieces = about.profile.as_deref().unwrap_or_default().chunks(PIECE_BYTES);
    for (piece, number) in pieces.clone().zip(1..=u8::MAX) {
        add(PROFILE, &[&[number, pieces.len() as u8], piece]);
    }
    let mut resources =
        about.tags.bytes(tag::IPTC).map(photoshop::iptc_resource).unwrap_or_default();
    resources.extend(about.tags.bytes(tag::PHOTOSHOP).unwrap_or_default());
    for piece in resources.chunks(PIECE_BYTES) {
        add(PHOTOSHOP, &[piece]);
    }
    about.parts.iter().for_each(|part| add((part.code as u8, b""), &[&part.bytes]));
    bytes
}

fn encode_strip(picture: &Picture, rows: &[u8]) -> Result<Vec<u8>, Fault> {
    let (width, bands) = (picture.size[0], picture.bands);
    // Chroma is subsampled only in the directions in which the input's chroma was subsampled.
    let (sampling, block_rows) = match picture.about.origin {
        Origin::Jpeg { halves_colour: [true, true] } => (Subsampling::S420, 16),
        Origin::Jpeg { halves_colour: [true, false] } => (Subsampling::S422, 8),
        Origin::Jpeg { halves_colour: [false, true] } => (Subsampling::S440, 16),
        _ => (Subsampling::S444, 8),
    };
    let format = if bands == 1 { PixelFormat::Grayscale } else { PixelFormat::Rgb };

    let encoder = Encoder::new(rows, width, rows.len() / width / bands, format)
        .quality(QUALITY)
        .subsampling(sampling)
        .restart_rows((STRIP_ROWS / block_rows) as u16);
    Ok(encoder.encode()?)
}
