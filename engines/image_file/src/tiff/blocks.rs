//! One page's blocks, which are its strips or its tiles.
//!
//! `tiff-reader` decodes blocks into pixels. Each page is passed to it as a virtual file that has
//! only the layout tags. This module decompresses four formats itself: JPEG, because `tiff-reader`
//! would not report damage; LZW, because it requires an end code; WebP, because it rejects opaque
//! tiles; and Group 4, because it does not support that.

use std::io::Cursor;

use crate::format::Size;
use fax::decoder::{DecodeStatus, Group4Decoder};
use tiff_reader::TiffError;
use tiff_reader::source::{SharedSource, TiffSource};
use weezl::{BitOrder, LzwStatus, decode::Configuration};
use zune_jpeg::zune_core::colorspace::ColorSpace;

use super::codes::*;
use crate::directory::{self, Directory, HEADER_BYTES, LONG8, MAX_NUMBERS, SHORT, Value};
use crate::error::{Fault, refusal};
use crate::jpeg;
use crate::jpeg::segments::{self, Frame, LOSSLESS_FRAME, Segment};
use crate::picture::MAX_VALUES;
use crate::tag;

const WHITE_POINT: u16 = 318;
const JPEG_TABLES: u16 = 347;
const SUBSAMPLING: u16 = 530;

/// In the virtual file, block n starts at n + 1 times this offset. No block is larger than this.
const BLOCK_SPACING: u64 = 1 << 34;

enum Codec {
    LeftToReader,
    Lzw,
    Group4,
    WebP,
    Jpeg { tables: Vec<u8>, is_ycbcr: bool },
}

pub struct Blocks {
    pub file: SharedSource,
    /// The header and the directory of the virtual file.
    start: Vec<u8>,
    /// Each block's offset and length in the real file.
    pub places: Vec<[u64; 2]>,
    /// The width and the height of a block.
    pub size: Size,
    /// The number of bands in a block.
    pub bands: usize,
    codec: Codec,
    is_reversed: bool,
}

/// The offset and the length of each block of a page.
pub fn places(page: &Directory) -> Vec<[u64; 2]> {
    // Old files store their tile offsets in the tags for strips.
    let tags = if page.tags.contains_key(&TILES[0]) { TILES } else { STRIPS };
    let [offsets, counts] = tags.map(|code| page.numbers(code));
    offsets.into_iter().zip(counts).map(Into::into).collect()
}

/// GDAL does not store a block that was never written.
pub fn is_stored(&[offset, len]: &[u64; 2]) -> bool {
    offset != 0 && len != 0
}

impl Blocks {
    pub fn new(file: &SharedSource, page: &Directory) -> Result<Self, Fault> {
        let number = |code, default| page.number(code).unwrap_or(default);
        let [width, height] = [WIDTH, HEIGHT].map(|code| number(code, 0));
        let rows = number(ROWS_PER_STRIP, height).min(height);
        let size = [number(TILE_SIZE[0], width), number(TILE_SIZE[1], rows)];
        let bands = if number(PLANAR, 1) == IN_PLANES { 1 } else { number(BANDS, 1) as usize };
        let mut blocks = Self {
            file: file.clone(),
            start: Vec::new(),
            places: places(page),
            size: size.map(|side| side as usize),
            bands,
            codec: Codec::LeftToReader,
            is_reversed: number(FILL_ORDER, 1) == 2 && number(COMPRESSION, UNCOMPRESSED) != JPEG,
        };
        blocks.require_limits()?;
        blocks.codec = blocks.choose_codec(page)?;
        let shown = [blocks.shown_directory(page)?];
        blocks.start = directory::lay_out(&shown, HEADER_BYTES as u64, true).concat();
        Ok(blocks)
    }

    /// The number of values in all blocks, with the parts that lie past the image's edges.
    pub fn values(&self) -> u128 {
        [self.places.len(), self.size[0], self.size[1], self.bands]
            .map(|n| n as u128)
            .into_iter()
            .fold(1, u128::saturating_mul)
    }

    /// Decoding takes time for each block, for each value in a block, and for each stored byte.
    /// Blocks may overlap, so the size of the file limits none of these.
    fn require_limits(&self) -> Result<(), Fault> {
        let stored: u128 =
            self.places.iter().map(|&[_, len]| u128::from(len.min(self.file.len()))).sum();
        if self.places.len() >= MAX_NUMBERS || self.values() > 2 * MAX_VALUES as u128 {
            return refusal(format!(
                "its strips or tiles are past the limit of {MAX_NUMBERS}, or too large"
            ));
        }
        match stored > u128::from(self.file.len()) + 16 * self.values() {
            true => Err("its strips or tiles overlap".into()),
            false => Ok(()),
        }
    }

    fn choose_codec(&self, page: &Directory) -> Result<Codec, Fault> {
        let first_bytes = |most: u64| match self.places.iter().find(|place| is_stored(place)) {
            Some(&[offset, len]) => self.stored(offset, len.min(most) as usize),
            None => Ok(Vec::new()),
        };
        Ok(match page.number(COMPRESSION).unwrap_or(UNCOMPRESSED) {
            2 | 3 => return refusal("Group 3 fax compression is not supported; save it with LZW"),
            GROUP_4_FAX if self.bands == 1 && page.number(BITS).unwrap_or(1) == 1 => Codec::Group4,
            // The old form has its bits in the other order, so its first code starts with a zero byte.
            LZW if matches!(first_bytes(2)?[..], [0, second] if second % 2 == 1) => {
                return refusal("LZW in its form from before 1992 is not supported; save it again");
            }
            LZW => Codec::Lzw,
            WEBP if matches!(self.bands, 3 | 4) => Codec::WebP,
            // LERC stores such an alpha band as a mask, which the reader does not expect.
            LERC if self.bands > 1
                && page.numbers(EXTRA_SAMPLES).last() == Some(&2)
                && page.number(BITS) == Some(8) =>
            {
                return refusal("LERC with an alpha band is not supported; save it with Deflate");
            }
            JPEG => {
                let header = first_bytes(1 << 16)?;
                let segments = segments::split(&header)?.list;
                if segments.iter().any(|one| one.marker == LOSSLESS_FRAME) {
                    return Ok(Codec::LeftToReader);
                }
                // This rejects the kinds of JPEG that the decoder does not support.
                segments
                    .iter()
                    .any(Segment::is_frame)
                    .then(|| Frame::find(&segments))
                    .transpose()?;
                let tables = page.bytes(JPEG_TABLES).unwrap_or_default().into();
                let is_ycbcr = page.number(PHOTOMETRIC) == Some(YCBCR) && self.bands == 3;
                Codec::Jpeg { tables, is_ycbcr }
            }
            _ => Codec::LeftToReader,
        })
    }

    fn shown_directory(&self, page: &Directory) -> Result<Directory, Fault> {
        let mut shown = Directory { is_big_endian: page.is_big_endian, ..Directory::default() };
        for (&code, value) in &page.tags {
            if tag::is_layout(code) && *value == Value::Unreadable {
                return Err(format!("its tag {code} cannot be read").into());
            }
            if tag::is_layout(code) && code != FILL_ORDER || code == WHITE_POINT {
                shown.tags.insert(code, value.clone());
            }
        }
        // Values are filtered as they are stored, whether zero means black or white.
        if page.number(PHOTOMETRIC) == Some(WHITE_IS_ZERO) {
            shown.set(PHOTOMETRIC, SHORT, [BLACK_IS_ZERO]);
        }
        // libtiff ignores a predictor with any other compression, and the writers rely on that.
        if !WITH_PREDICTOR.contains(&page.number(COMPRESSION).unwrap_or(UNCOMPRESSED)) {
            shown.tags.remove(&PREDICTOR);
        }
        // A palette should have 16 bits. As in libtiff, one with no value over 255 is read as 8-bit.
        let palette = page.numbers(tag::COLOUR_MAP);
        if !palette.is_empty() && palette.iter().all(|&value| value < 256) {
            shown.set(tag::COLOUR_MAP, SHORT, palette.iter().map(|value| 257 * value));
        }
        if let Codec::Jpeg { is_ycbcr, .. } = self.codec {
            shown.tags.remove(&SUBSAMPLING);
            is_ycbcr.then(|| shown.set(PHOTOMETRIC, SHORT, [RGB]));
        }

        let is_decoded_here = !matches!(self.codec, Codec::LeftToReader);
        if is_decoded_here {
            shown.set(COMPRESSION, SHORT, [UNCOMPRESSED]);
        }
        // If an uncompressed block is too long, the reader requests only the bytes that it needs.
        let len = |place: &[u64; 2]| match is_stored(place) {
            true if is_decoded_here => BLOCK_SPACING,
            true => place[1],
            false => 0,
        };
        let [offsets, counts] = if page.tags.contains_key(&TILE_SIZE[0]) { TILES } else { STRIPS };
        shown.set(offsets, LONG8, (1..=self.places.len() as u64).map(|n| n * BLOCK_SPACING));
        shown.set(counts, LONG8, self.places.iter().map(len));
        Ok(shown)
    }

    /// Bytes of the real file, with their bits in the usual order.
    fn stored(&self, offset: u64, len: usize) -> Result<Vec<u8>, TiffError> {
        let mut bytes = self.file.read_exact_at(offset, len)?;
        if self.is_reversed {
            bytes.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        Ok(bytes)
    }

    /// The first `len` bytes of the block at `offset`, uncompressed if that is to be done here.
    fn block(&self, [offset, stored_len]: [u64; 2], len: usize) -> Result<Vec<u8>, Fault> {
        let stored = || self.stored(offset, stored_len as usize);
        match &self.codec {
            Codec::LeftToReader => Ok(self.stored(offset, len)?),
            Codec::Lzw => undo_lzw(&stored()?, len),
            Codec::Group4 => undo_group_4(&stored()?, self.size[0], len),
            Codec::WebP => self.undo_webp(&stored()?, len),
            Codec::Jpeg { tables, is_ycbcr } => self.undo_jpeg(tables, &stored()?, *is_ycbcr, len),
        }
    }

    /// WebP stores no alpha for a block that is opaque all over.
    fn undo_webp(&self, stored: &[u8], len: usize) -> Result<Vec<u8>, Fault> {
        let mut decoder = image_webp::WebPDecoder::new(Cursor::new(stored))?;
        let (width, height) = decoder.dimensions();
        let (pixels, bands) =
            (width as usize * height as usize, 3 + usize::from(decoder.has_alpha()));
        if width as usize != self.size[0] || pixels * self.bands < len {
            return Err(format!("a WebP of {width} x {height} is not of its size").into());
        }
        let mut bytes = zeroed(pixels * bands)?;
        decoder.read_image(&mut bytes)?;
        if bands != self.bands {
            let own_bands =
                |pixel: &[u8]| [pixel[0], pixel[1], pixel[2], u8::MAX].into_iter().take(self.bands);
            bytes = bytes.chunks(bands).flat_map(own_bands).collect();
        }
        bytes.truncate(len);
        Ok(bytes)
    }

    fn undo_jpeg(
        &self,
        tables: &[u8],
        stored: &[u8],
        is_ycbcr: bool,
        len: usize,
    ) -> Result<Vec<u8>, Fault> {
        // The TIFF's tags say what the components mean, whatever the JPEG's own segments say.
        let (marker, name) = jpeg::kinds::ADOBE;
        let meaning = [name, &[0, 100, 0, 0, 0, 0, is_ycbcr.into()]].concat();
        let (tables, own) = (segments::split(tables)?.list, segments::split(stored)?.list);
        let coding = tables.into_iter().chain(own).filter(Segment::is_coding);
        let all = Vec::from_iter([Segment::new(marker, &meaning)].into_iter().chain(coding));

        // The last strip may have been stored at full height.
        let frame = Frame::find(&all)?;
        let ([width, height], bands) = (frame.size, frame.components.len());
        if (width, bands) != (self.size[0], self.bands) || width * height * bands < len {
            return Err(format!("a JPEG of {width} x {height} x {bands} is not of its size").into());
        }
        frame.require_whole_scans(&all)?;
        let mut pixels = zeroed(width * height * bands)?;
        jpeg::decode::decode(&all, is_ycbcr.then_some(ColorSpace::RGB), &mut pixels)?;
        pixels.truncate(len);
        Ok(pixels)
    }
}

impl TiffSource for Blocks {
    fn len(&self) -> u64 {
        u64::MAX
    }

    fn read_exact_at(&self, offset: u64, len: usize) -> Result<Vec<u8>, TiffError> {
        let Some(index) = ((offset / BLOCK_SPACING) as usize).checked_sub(1) else {
            let bytes = self.start.get(offset as usize..).and_then(|rest| rest.get(..len));
            return bytes.map(Vec::from).ok_or(TiffError::InvalidMagic);
        };
        let block = self.block(self.places[index], len);
        block.map_err(|fault| TiffError::DecompressionFailed { index, reason: fault.to_string() })
    }
}

/// The system allocates pages only as they are written, so an overstated size uses no memory.
fn zeroed(len: usize) -> Result<Vec<u8>, Fault> {
    Ok(bytemuck::try_zeroed_vec(len).map_err(|()| "there is not enough memory")?)
}

fn undo_lzw(mut stored: &[u8], len: usize) -> Result<Vec<u8>, Fault> {
    let configuration = Configuration::with_tiff_size_switch(BitOrder::Msb, 8);
    let mut decoder = configuration.with_yield_on_full_buffer(true).build();
    let (mut bytes, mut done) = (zeroed(len)?, 0);
    loop {
        let step = decoder.decode_bytes(stored, &mut bytes[done..]);
        (stored, done) = (&stored[step.consumed_in..], done + step.consumed_out);
        if done == len {
            return Ok(bytes);
        }
        if matches!(step.status?, LzwStatus::Done) || step.consumed_in + step.consumed_out == 0 {
            return Err("its LZW data ends early".into());
        }
    }
}

/// Gives a bit for each pixel, which is set for what a fax calls black.
fn undo_group_4(stored: &[u8], width: usize, len: usize) -> Result<Vec<u8>, Fault> {
    // The decoder looks ahead, past the last code.
    let input = stored.iter().copied().chain([0; 4]).map(Ok::<u8, std::convert::Infallible>);
    let mut decoder = Group4Decoder::new(input, width as u32)?;
    let mut bytes = zeroed(len)?;
    for row in bytes.chunks_mut(width.div_ceil(8)) {
        if !matches!(decoder.advance(), Ok(DecodeStatus::Incomplete)) {
            return Err("its fax data ends early".into());
        }
        for (x, colour) in decoder.line().pels().enumerate() {
            row[x / 8] |= u8::from(colour == fax::Color::Black) << (7 - x % 8);
        }
    }
    Ok(bytes)
}
