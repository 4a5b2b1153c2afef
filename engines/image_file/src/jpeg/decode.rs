//! Decoding a JPEG's pixels so that damage is reported. By default, a decoder fills a gap with grey.

use std::cell::Cell;
use std::io::Cursor;
use std::ops::Range;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::{ZByteIoError, ZByteReaderTrait, ZSeekFrom};
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::segments::{
    END_OF_IMAGE, MAX_PADDING, PROGRESSIVE_FRAME, START_OF_IMAGE, START_OF_SCAN, Segment,
};
use crate::error::Fault;

/// Even a strict decoder reads zeros past the end of a progressive scan. So each such scan is
/// followed by a guard of one-bits, which are no valid code, and reading those is an error.
const GUARD_BYTES: usize = 1024;
const EIGHT_ONES: [u8; 2] = [0xff, 0];

/// Decodes `segments` into `pixels`, in the colour space `wanted`, or else as the components are
/// stored. A scan with data left over is an error, because a zeroed disk sector has that effect.
pub fn decode(
    segments: &[Segment],
    wanted: Option<ColorSpace>,
    pixels: &mut [u8],
) -> Result<(), Fault> {
    let mut bytes = vec![0xff, START_OF_IMAGE];
    let is_progressive = segments.iter().any(|segment| segment.marker == PROGRESSIVE_FRAME);
    for segment in segments {
        segment.append_to(&mut bytes);
        if is_progressive && segment.marker == START_OF_SCAN {
            bytes.extend(EIGHT_ONES.repeat(GUARD_BYTES));
        }
    }
    bytes.extend([0xff, END_OF_IMAGE]);

    // Cameras often write non-standard headers, so only the coded pixels are read strictly.
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let has_skipped = Cell::new(false);
    let input = Watched { cursor: Cursor::new(&bytes), run: 0..0, has_skipped: &has_skipped };
    let mut decoder = JpegDecoder::new_with_options(input, options.set_strict_mode(false));
    decoder.decode_headers()?;
    let colour_space = wanted.or(decoder.input_colorspace()).ok_or("it has no frame header")?;
    let options = options.jpeg_set_out_colorspace(colour_space);
    decoder.set_options(options.set_strict_mode(true));
    decoder.decode_into(pixels)?;
    if has_skipped.get() { Err("a scan has data left over".into()) } else { Ok(()) }
}

/// The decoder's input. The decoder calls `is_eof` before each byte that it skips while it searches
/// for a marker. Those calls are the only way to detect skipped bytes.
struct Watched<'a> {
    cursor: Cursor<&'a [u8]>,
    /// The latest run of bytes that the decoder has passed over.
    run: Range<u64>,
    /// Set once such a run is too long to be padding.
    has_skipped: &'a Cell<bool>,
}

type Io<T> = Result<T, ZByteIoError>;

impl ZByteReaderTrait for Watched<'_> {
    fn is_eof(&mut self) -> Io<bool> {
        let next = self.cursor.get_ref().get(self.cursor.position() as usize..).unwrap_or_default();
        // A marker starts with 0xff, and so does each pair of a guard.
        if !matches!(next, [] | [0xff, ..]) {
            // A byte of 0xff takes two bytes of a scan, and does not end the run.
            let at = self.cursor.position();
            let is_same_run = (self.run.end..=self.run.end + 4).contains(&at);
            self.run = if is_same_run { self.run.start } else { at }..at + 1;
            self.has_skipped
                .set(self.has_skipped.get() || self.run.end - self.run.start > MAX_PADDING as u64);
        }
        Ok(next.is_empty())
    }

    fn read_byte_no_error(&mut self) -> u8 {
        self.cursor.read_byte_no_error()
    }

    fn read_exact_bytes(&mut self, bytes: &mut [u8]) -> Io<()> {
        self.cursor.read_exact_bytes(bytes)
    }

    fn read_bytes(&mut self, bytes: &mut [u8]) -> Io<usize> {
        self.cursor.read_bytes(bytes)
    }

    fn peek_bytes(&mut self, bytes: &mut [u8]) -> Io<usize> {
        self.cursor.peek_bytes(bytes)
    }

    fn peek_exact_bytes(&mut self, bytes: &mut [u8]) -> Io<()> {
        self.cursor.peek_exact_bytes(bytes)
    }

    fn z_seek(&mut self, from: ZSeekFrom) -> Io<u64> {
        self.cursor.z_seek(from)
    }

    fn z_position(&mut self) -> Io<u64> {
        self.cursor.z_position()
    }

    fn read_remaining(&mut self, sink: &mut Vec<u8>) -> Io<usize> {
        self.cursor.read_remaining(sink)
    }
}
