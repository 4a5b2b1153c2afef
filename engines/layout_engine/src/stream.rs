//! Transposing a matrix of any size, a rectangle at a time, in constant memory.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use engine_common::transfer::Stream;
use ocl::Queue;
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Result, memory, verify};

use crate::{Element, Rung, Shape, Transposer, reference};

const MAX_PIECE_BYTES: usize = 16 << 20;

/// Transposes between two seekable streams: files, or slices in an [`io::Cursor`].
#[derive(Debug)]
pub struct StreamTransposer<T: Element> {
    cut: Cut,
    queue: Queue,
    stream: Stream,
    transposer: Transposer<T>,
}

impl<T: Element> StreamTransposer<T> {
    /// Builds `rung`, or for `None` the fastest, for a matrix of `shape`, which may be empty.
    ///
    /// # Errors
    ///
    /// If the sizes are out of range, or the kernel exceeds the device's limits or does not build.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        shape: Shape,
        rung: impl Into<Option<Rung>>,
    ) -> Result<Self> {
        let piece = piece(shape, size_of::<T>(), &device.limits);
        let transposer = Transposer::build(compiler, device, queue, piece, rung)?;
        let cut = Cut { shape, piece, element_bytes: size_of::<T>() };
        Ok(Self { cut, queue: queue.clone(), stream: Stream::default(), transposer })
    }

    /// The rung that was built.
    pub fn rung(&self) -> Rung {
        self.transposer.rung()
    }

    /// Launches the kernel once. Some drivers finish compiling only then, which would count in the
    /// time of the first run.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn warm_up(&mut self) -> Result<()> {
        self.transposer.launch.warm_up()
    }

    /// Reads the matrix from the current position of `input`, and writes its transpose from the
    /// current position of `output`. With `verify`, each piece is compared with the host's
    /// transpose before it is written.
    ///
    /// # Errors
    ///
    /// If reading, writing or an OpenCL call fails, or a checked piece is wrong.
    pub fn run(
        &mut self,
        input: impl Read + Seek,
        output: impl Write + Seek,
        verify: bool,
    ) -> Result<()> {
        let (cut, mut input, mut output) = (self.cut, Side::new(input)?, Side::new(output)?);
        let mut piece = memory::zeros::<T>(cut.piece[0] * cut.piece[1])?;
        let mut turned = piece.clone();
        for index in 0..cut.pieces() {
            input.read(cut, index, cast_slice_mut(&mut piece))?;
            self.turn(index, &piece, &mut turned, verify)?;
            output.write(cut, index, cast_slice(&turned))?;
        }
        output.flush()
    }

    /// Transposes as [`run`](Self::run) does, but overlaps reading, the device's work and writing,
    /// which is about twice as fast.
    ///
    /// # Errors
    ///
    /// If reading, writing or an OpenCL call fails, or a checked piece is wrong.
    pub fn run_overlapped(
        &mut self,
        input: impl Read + Seek + Send,
        output: impl Write + Seek + Send,
        verify: bool,
    ) -> Result<()> {
        let (cut, mut input, mut output) = (self.cut, Side::new(input)?, Side::new(output)?);
        let mut stream = std::mem::take(&mut self.stream);
        stream.run(
            &self.queue.clone(),
            [cut.piece[0] * cut.piece[1] * cut.element_bytes; 2],
            cut.pieces(),
            |index, piece| input.read(cut, index, piece).map(|()| Some(index)),
            |&mut index, piece, turned| {
                self.turn(index, cast_slice(piece), cast_slice_mut(turned), verify)
            },
            |index, turned| output.write(cut, index, turned),
        )?;
        self.stream = stream;
        output.flush()
    }

    fn turn(&mut self, index: usize, piece: &[T], turned: &mut [T], verify: bool) -> Result<()> {
        self.transposer.launch.round_trip(piece, turned, verify)?;
        if !verify {
            return Ok(());
        }
        let [rows, columns] = self.cut.rectangle(index);
        let check = verify::exact(turned, &reference::transpose(piece, self.cut.piece));
        check.require(format!("the piece at row {}, column {}", rows.start, columns.start))
    }
}

/// How a matrix is cut into pieces. The pieces at the edges have the same shape as the rest, so one
/// kernel does them all. The part of a piece that lies outside the matrix is never written out.
#[derive(Clone, Copy, Debug)]
struct Cut {
    shape: Shape,
    piece: Shape,
    element_bytes: usize,
}

impl Cut {
    fn pieces(self) -> usize {
        self.shape[0].div_ceil(self.piece[0]) * self.shape[1].div_ceil(self.piece[1])
    }

    /// The input's rows and columns that a piece holds. Pieces are numbered down first, then across.
    fn rectangle(self, index: usize) -> [Range<usize>; 2] {
        let down = self.shape[0].div_ceil(self.piece[0]);
        let corner = [index % down * self.piece[0], index / down * self.piece[1]];
        [0, 1].map(|axis| corner[axis]..self.shape[axis].min(corner[axis] + self.piece[axis]))
    }

    /// Each contiguous run of a piece: its byte offset in the matrix, and its range of bytes in the
    /// piece. Runs lie along `axis` of the input: 1 when reading, and 0 when writing.
    fn runs(self, index: usize, axis: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
        let rectangle = self.rectangle(index);
        let (lines, along) = (rectangle[1 - axis].clone(), rectangle[axis].clone());
        let [line, piece_line] =
            [self.shape, self.piece].map(|shape| shape[axis] * self.element_bytes);
        let (runs, len) = match piece_line == line {
            true => (1, lines.len() * line),
            false => (lines.len(), along.len() * self.element_bytes),
        };
        (0..runs).map(move |run| {
            let line_start = (lines.start + run) as u64 * line as u64;
            let first = line_start + (along.start * self.element_bytes) as u64;
            (first, run * piece_line..run * piece_line + len)
        })
    }
}

/// A stream, and where the matrix starts in it.
struct Side<S> {
    stream: S,
    start: u64,
}

impl<S: Seek> Side<S> {
    fn new(mut stream: S) -> Result<Self> {
        Ok(Self { start: stream.stream_position().map_err(Error::io("seek"))?, stream })
    }
}

impl<S: Read + Seek> Side<S> {
    fn read(&mut self, cut: Cut, index: usize, piece: &mut [u8]) -> Result<()> {
        let read = |(first, run): (u64, Range<usize>)| -> io::Result<()> {
            self.stream.seek(SeekFrom::Start(self.start + first))?;
            self.stream.read_exact(&mut piece[run])
        };
        cut.runs(index, 1).try_for_each(read).map_err(Error::io("read the input"))
    }
}

impl<S: Write + Seek> Side<S> {
    fn write(&mut self, cut: Cut, index: usize, turned: &[u8]) -> Result<()> {
        let write = |(first, run): (u64, Range<usize>)| -> io::Result<()> {
            self.stream.seek(SeekFrom::Start(self.start + first))?;
            self.stream.write_all(&turned[run])
        };
        cut.runs(index, 0).try_for_each(write).map_err(Error::io("write the output"))
    }

    fn flush(&mut self) -> Result<()> {
        self.stream.flush().map_err(Error::io("write the output"))
    }
}

/// The shape of a piece. It is as square as the matrix allows, which keeps the contiguous runs long
/// for both reading and writing.
fn piece(shape: Shape, element_bytes: usize, limits: &Limits) -> Shape {
    let bytes = MAX_PIECE_BYTES.min(limits.buffer_bytes).min(limits.memory_bytes / 4);
    let room = (bytes / element_bytes).max(1);
    let [rows, columns] = shape.map(|side| side.max(1));
    let evenly = |side: usize, most: usize| side.div_ceil(side.div_ceil(most));
    let piece_columns = evenly(columns, room.isqrt().max(room / rows));
    [evenly(rows, room / piece_columns), piece_columns]
}
