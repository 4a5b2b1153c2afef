//! Writing TIFF, laid out and described as the input was. All pages' pixels come first, in one run
//! as ImageJ expects of a stack, and then the directories.

use std::io::{Read, Seek, Write};

use flate2::{Compression, bufread::ZlibEncoder};
use rayon::prelude::*;
use weezl::{BitOrder, encode::Encoder};

use super::codes::*;
use crate::directory::{
    self, Directory, HEADER_BYTES, LONG, LONG8, RATIONAL, SHORT, UNDEFINED, Value,
};
use crate::error::Fault;
use crate::picture::{Colours, Origin, Picture};
use crate::samples::{Type, with_type};
use crate::tag;

const STRIP_BYTES: usize = 256 << 10;

/// The strips that the cores compress between two writes.
const STRIPS_AT_ONCE: usize = 64;

/// Higher compression levels take several times as long, and save only a few percent.
const DEFLATE_LEVEL: u32 = 2;

pub fn write(pages: &[Picture], file: &mut (impl Write + Seek)) -> Result<(), Fault> {
    file.write_all(&[0; HEADER_BYTES])?;
    let mut end = HEADER_BYTES as u64;
    let (mut directories, mut places) = (Vec::new(), Vec::new());
    for page in pages {
        let (strips, mut own_places) = (Strips::of(page), Vec::new());
        for first in (0..strips.count()).step_by(STRIPS_AT_ONCE) {
            let numbers = (first..strips.count().min(first + STRIPS_AT_ONCE)).into_par_iter();
            for strip in numbers.map(|number| strips.encode(number)).collect::<Vec<_>>() {
                let strip = strip?;
                file.write_all(&strip)?;
                own_places.push([end, strip.len() as u64]);
                end += strip.len() as u64;
            }
        }
        directories.push(strips.describe());
        places.push(own_places);
        if let Some(mask) = &page.about.mask {
            let (directory, strip) = encode_mask(mask.values(), page)?;
            file.write_all(&strip)?;
            directories.push(directory);
            places.push(vec![[end, strip.len() as u64]]);
            end += strip.len() as u64;
        }
    }

    let values =
        directories.iter().flat_map(|one| one.tags.values().chain(&one.second_description));
    let tag_bytes: usize = values.map(Value::room).sum();
    let place_bytes: usize = places.iter().map(|own| 64 + 8 * own.len()).sum();
    let is_big_tiff = end + (tag_bytes + place_bytes) as u64 > u32::MAX.into()
        || directories.iter().any(Directory::needs_big_tiff);
    for (directory, places) in directories.iter_mut().zip(places) {
        let kind = if is_big_tiff { LONG8 } else { LONG };
        directory.set(STRIPS[0], kind, places.iter().map(|[offset, _]| *offset));
        directory.set(STRIPS[1], kind, places.iter().map(|[_, len]| *len));
    }
    let [header, directories] = directory::lay_out(&directories, end + end % 2, is_big_tiff);
    file.write_all(&[0][..end as usize % 2])?;
    file.write_all(&directories)?;
    file.rewind()?;
    file.write_all(&header)?;
    Ok(file.flush()?)
}

/// A mask's directory, and its one strip, which has a bit for each pixel.
fn encode_mask(mask: &[u8], page: &Picture) -> Result<(Directory, Vec<u8>), Fault> {
    let [width, height] = page.size;
    let to_byte = |eight: &[u8]| -> u8 {
        (0..8).rev().zip(eight).map(|(bit, &one)| u8::from(one != 0) << bit).sum()
    };
    let bits = Vec::from_iter(mask.chunks(width).flat_map(|row| row.chunks(8).map(to_byte)));
    let mut directory =
        Directory { is_big_endian: page.about.tags.is_big_endian, ..Directory::default() };
    for (code, number) in [
        (tag::SUBFILE_TYPE, MASK),
        (WIDTH, width as u64),
        (HEIGHT, height as u64),
        (ROWS_PER_STRIP, height as u64),
    ] {
        directory.set(code, LONG, [number]);
    }
    for (code, number) in
        [(BITS, 1), (BANDS, 1), (COMPRESSION, DEFLATE), (PHOTOMETRIC, TRANSPARENCY_MASK)]
    {
        directory.set(code, SHORT, [number]);
    }
    Ok((directory, deflate(&bits)?))
}

fn deflate(bytes: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut packed = Vec::new();
    ZlibEncoder::new(bytes, Compression::new(DEFLATE_LEVEL)).read_to_end(&mut packed)?;
    Ok(packed)
}

/// How a page is cut into strips, and how they are compressed.
struct Strips<'a> {
    page: &'a Picture,
    planes: usize,
    rows: usize,
    compression: u64,
}

impl<'a> Strips<'a> {
    fn of(page: &'a Picture) -> Self {
        let (is_compressed, planes) = match page.about.origin {
            Origin::Tiff { is_compressed, is_planar: true } => (is_compressed, page.bands),
            Origin::Tiff { is_compressed, is_planar: false } => (is_compressed, 1),
            Origin::Png | Origin::Jpeg { .. } => (true, 1),
            Origin::Other | Origin::Array { .. } => (false, 1),
        };
        // Storing differences makes a picture much smaller. ImageJ undoes them only after LZW, and
        // only for 8 bits, or for 16 bits of grey.
        let compression = match (page.samples.kind, page.bands) {
            _ if !is_compressed => UNCOMPRESSED,
            (Type::U8, 1 | 3 | 4) | (Type::U16 | Type::I16, 1) if planes == 1 => LZW,
            _ => DEFLATE,
        };
        let row_bytes = page.size[0] * page.bands / planes * page.samples.kind.bytes();
        Self { page, planes, rows: (STRIP_BYTES / row_bytes).clamp(1, page.size[1]), compression }
    }

    fn per_plane(&self) -> usize {
        self.page.size[1].div_ceil(self.rows)
    }

    fn count(&self) -> usize {
        self.planes * self.per_plane()
    }

    fn encode(&self, number: usize) -> Result<Vec<u8>, Fault> {
        let Picture { size: [width, _], bands, samples, about } = self.page;
        let (plane, strip) = (number / self.per_plane(), number % self.per_plane());
        let mut bytes: Vec<u8> = with_type!(samples.kind, T => {
            let values = samples.values::<T>().chunks(self.rows * width * bands).nth(strip);
            let values = &values.unwrap_or_default()[plane..];
            match self.planes {
                1 => bytemuck::cast_slice(values).to_vec(),
                step => bytemuck::cast_slice(&Vec::from_iter(values.iter().step_by(step).copied())).to_vec(),
            }
        });
        let size = samples.kind.bytes();
        if self.compression == LZW {
            bytes = bytes
                .chunks(width * bands * size)
                .map(|row| differences(row, *bands, size))
                .collect::<Vec<_>>()
                .concat();
        }
        if size > 1 && about.tags.is_big_endian != cfg!(target_endian = "big") {
            bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(match self.compression {
            LZW => Encoder::with_tiff_size_switch(BitOrder::Msb, 8).encode(&bytes)?,
            DEFLATE => deflate(&bytes)?,
            _ => bytes,
        })
    }

    /// The page's directory, without the locations of its strips.
    fn describe(&self) -> Directory {
        let Picture { size: [width, height], bands, samples, about } = self.page;
        let mut directory = about.tags.clone();
        let has_display_table =
            directory.tags.contains_key(&tag::COLOUR_MAP) && samples.kind == Type::U8;
        let (first_extra, photometric) = match about.colours {
            Colours::Rgb => (3, RGB),
            Colours::Cmyk => (4, INKS),
            Colours::Inks(count) => {
                directory.set(INK_SET, SHORT, [2]);
                (count, INKS)
            }
            Colours::Grey if about.white_is_zero => (1, WHITE_IS_ZERO),
            Colours::Grey if has_display_table => (1, PALETTE),
            Colours::Grey => (1, BLACK_IS_ZERO),
        };
        directory.set(WIDTH, LONG, [*width as u64]);
        directory.set(HEIGHT, LONG, [*height as u64]);
        directory.set(ROWS_PER_STRIP, LONG, [self.rows as u64]);
        directory.set(BANDS, SHORT, [*bands as u64]);
        directory.set(PHOTOMETRIC, SHORT, [photometric]);
        directory.set(PLANAR, SHORT, [if self.planes > 1 { IN_PLANES } else { 1 }]);
        directory.set(COMPRESSION, SHORT, [self.compression]);
        if self.compression == LZW {
            directory.set(PREDICTOR, SHORT, [2]);
        }
        let format = (1..).zip(SAMPLE_LETTERS).find(|(_, letter)| *letter == samples.kind.letter());
        directory.set(SAMPLE_FORMAT, SHORT, vec![format.map_or(1, |(number, _)| number); *bands]);
        directory.set(BITS, SHORT, vec![8 * samples.kind.bytes() as u64; *bands]);
        if *bands > first_extra {
            let meaning = |band| match about.alpha.filter(|alpha| alpha.band == band) {
                Some(alpha) if alpha.is_premultiplied => 1,
                Some(_) => 2,
                None => 0,
            };
            directory.set(EXTRA_SAMPLES, SHORT, (first_extra..*bands).map(meaning));
        }

        if let Some(profile) = &about.profile {
            directory.set_bytes(tag::PROFILE, UNDEFINED, profile.clone());
        }
        // The picture's resolution tags are kept, unless the input's header gave another resolution.
        if let Some(resolution) = about.resolution.filter(|own| !own.is_stated_in(&about.tags)) {
            let [across, down, unit] = tag::RESOLUTION;
            for (code, dots) in [across, down].into_iter().zip(resolution.dots) {
                directory.set(code, RATIONAL, [((dots * 100.0).round() as u32).into(), 100]);
            }
            directory.set(unit, SHORT, [if resolution.is_per_inch { 2 } else { 1 }]);
        }
        directory
    }
}

/// TIFF's predictor: subtracts from each value the same band's value in the previous pixel. A
/// value has `size` bytes, which is 1 or 2.
fn differences(row: &[u8], bands: usize, size: usize) -> Vec<u8> {
    let (first, rest) = row.split_at(bands * size);
    let mut differences = first.to_vec();
    if size == 1 {
        differences.extend(rest.iter().zip(row).map(|(value, before)| value.wrapping_sub(*before)));
    } else {
        let [values, before] =
            [rest, row].map(|bytes| bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes));
        differences.extend(
            values.zip(before).flat_map(|(value, before)| value.wrapping_sub(before).to_ne_bytes()),
        );
    }
    differences
}
