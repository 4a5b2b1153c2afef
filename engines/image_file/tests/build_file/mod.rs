//! Small files, made byte by byte, so that they can hold what no encoder would write.

use libjpeg_turbo_rs::{Encoder, PixelFormat};

pub const ASCII: u16 = 2;
pub const UNDEFINED: u16 = 7;

/// A tag's code, its type, and its bytes.
pub type Tag = (u16, u16, Vec<u8>);

pub fn text(code: u16, text: impl AsRef<[u8]>) -> Tag {
    (code, ASCII, [text.as_ref(), b"\0"].concat())
}

pub fn longs(code: u16, numbers: &[u32]) -> Tag {
    (code, 4, numbers.iter().flat_map(|number| number.to_le_bytes()).collect())
}

pub fn short(code: u16, number: u16) -> Tag {
    (code, 3, number.to_le_bytes().into())
}

pub fn fraction(code: u16, number: u32) -> Tag {
    (code, 5, longs(code, &[number, 1]).2)
}

pub fn doubles(code: u16, numbers: &[f64]) -> Tag {
    (code, 12, numbers.iter().flat_map(|number| number.to_le_bytes()).collect())
}

/// A little-endian TIFF structure: `data` at offset 8, and then one directory. Of two tags with one
/// code, the later counts.
pub fn directory(data: &[u8], tags: &[Tag]) -> Vec<u8> {
    let tags: std::collections::BTreeMap<_, _> = tags.iter().map(|tag| (tag.0, tag)).collect();
    let (mut body, mut entries) = (data.to_vec(), Vec::new());
    for (code, kind, bytes) in tags.values() {
        let count = bytes.len() / [1, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8][usize::from(*kind)];
        entries.extend([code.to_le_bytes(), kind.to_le_bytes()].concat());
        entries.extend((count as u32).to_le_bytes());
        if bytes.len() <= 4 {
            entries.extend(bytes.iter().chain(&[0; 4]).take(4));
        } else {
            entries.extend((8 + body.len() as u32).to_le_bytes());
            body.extend(bytes);
        }
    }
    let (offset, count) = (8 + body.len() as u32, tags.len() as u16);
    [b"II*\0", &offset.to_le_bytes()[..], &body, &count.to_le_bytes(), &entries, &[0; 4]].concat()
}

/// A TIFF of one strip of 8-bit greys, unless `more` tags say otherwise.
pub fn tiff([width, height]: [u32; 2], strip: &[u8], more: &[Tag]) -> Vec<u8> {
    let places = [longs(273, &[8]), longs(279, &[strip.len() as u32])];
    let layout = [longs(256, &[width]), longs(257, &[height]), short(258, 8), short(262, 1)];
    directory(strip, &[&places[..], &layout, more].concat())
}

pub fn png_chunk(kind: &[u8], data: &[u8]) -> Vec<u8> {
    let mut checksum = flate2::Crc::new();
    checksum.update(&[kind, data].concat());
    [&(data.len() as u32).to_be_bytes(), kind, data, &checksum.sum().to_be_bytes()].concat()
}

/// A PNG with more chunks after its header, and more before its end.
pub fn png_with(png: &[u8], before: &[u8], after: &[u8]) -> Vec<u8> {
    let end = png.len() - 12;
    [&png[..33], before, &png[33..end], after, &png[end..]].concat()
}

/// A JPEG with more segments at its start.
pub fn jpeg_with(jpeg: &[u8], segments: &[(u8, Vec<u8>)]) -> Vec<u8> {
    let segment = |(marker, body): &(u8, Vec<u8>)| {
        [&[0xff, *marker], &(body.len() as u16 + 2).to_be_bytes(), &body[..]].concat()
    };
    [&jpeg[..2], &Vec::from_iter(segments.iter().flat_map(segment)), &jpeg[2..]].concat()
}

/// A grey JPEG of noise, 128 pixels a side.
pub fn noisy_jpeg(adjust: impl FnOnce(Encoder) -> Encoder) -> Vec<u8> {
    let noise = Vec::from_iter((0..128 * 128_u32).map(|i| (i.wrapping_mul(i) % 251) as u8));
    adjust(Encoder::new(&noise, 128, 128, PixelFormat::Grayscale).quality(90)).encode().unwrap()
}

pub fn find(bytes: &[u8], part: impl AsRef<[u8]>) -> Option<usize> {
    memchr::memmem::find(bytes, part.as_ref())
}
