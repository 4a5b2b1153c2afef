//! Transposing a matrix of any size, a rectangle at a time, in constant memory.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use ocl::Queue;
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Result, memory, verify};

use crate::{Element, Rung, Shape, Transposer, reference};

const MAX_PIECE_BYTES: usize = 16 << 20;

/// Transposes between two seekable streams: files, or slices in an [`io::Cursor`].
pub struct StreamTransposer<T: Element> {
    shape: Shape,
    piece: Shape,
    transposer: Transposer<T>,
}

impl<T: Element> StreamTransposer<T> {
    /// Builds for a matrix of `shape`, which may be empty.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        shape: Shape,
        rung: Rung,
    ) -> Result<Self> {
        let piece = piece(shape, size_of::<T>(), &device.limits);
        Ok(Self {
            shape,
            piece,
            transposer: Transposer::build(compiler, device, queue, piece, rung)?,
        })
    }

    /// Reads the matrix from where `input` stands, and writes from where `output` stands.
    /// With `verify`, each piece is compared with the host's transpose before it is written.
    pub fn run(
        &mut self,
        mut input: impl Read + Seek,
        mut output: impl Write + Seek,
        verify: bool,
    ) -> Result<()> {
        let ([rows, columns], [piece_rows, piece_columns]) = (self.shape, self.piece);
        if rows == 0 || columns == 0 {
            return Ok(());
        }
        let read_error = || Error::io("read the input");
        let write_error = || Error::io("write the output");
        let from = Side {
            start: input.stream_position().map_err(read_error())?,
            row: columns,
            piece_row: piece_columns,
        };
        let to = Side {
            start: output.stream_position().map_err(write_error())?,
            row: rows,
            piece_row: piece_rows,
        };

        // Pieces at the edges have the same shape, so one kernel does them all. Their unused part
        // is never written.
        let mut piece = memory::zeros::<T>(piece_rows * piece_columns)?;
        for left in (0..columns).step_by(piece_columns) {
            for top in (0..rows).step_by(piece_rows) {
                let (down, across) =
                    (top..rows.min(top + piece_rows), left..columns.min(left + piece_columns));
                (from.for_each_run::<T>(&down, &across, |position, run| {
                    input.seek(position)?;
                    input.read_exact(bytemuck::cast_slice_mut(&mut piece[run]))
                }))
                .map_err(read_error())?;

                let turned = self.transposer.transpose(&piece)?;
                if verify {
                    let check = verify::exact(&turned, &reference::transpose(&piece, self.piece));
                    check.require(format!("the piece at row {top}, column {left}"))?;
                }
                (to.for_each_run::<T>(&across, &down, |position, run| {
                    output.seek(position)?;
                    output.write_all(bytemuck::cast_slice(&turned[run]))
                }))
                .map_err(write_error())?;
            }
        }
        output.flush().map_err(write_error())
    }
}

/// A matrix in a stream: where it starts, and the length of a row in it and in a piece of it.
struct Side {
    start: u64,
    row: usize,
    piece_row: usize,
}

impl Side {
    /// Visits each unbroken run of a rectangle, with its place in the stream and in the piece.
    fn for_each_run<T>(
        &self,
        rows: &Range<usize>,
        columns: &Range<usize>,
        mut visit: impl FnMut(SeekFrom, Range<usize>) -> io::Result<()>,
    ) -> io::Result<()> {
        let (runs, len) = match self.piece_row == self.row {
            true => (1, rows.len() * self.row),
            false => (rows.len(), columns.len()),
        };
        (0..runs).try_for_each(|run| {
            let element = (rows.start + run) as u64 * self.row as u64 + columns.start as u64;
            let position = SeekFrom::Start(self.start + element * size_of::<T>() as u64);
            visit(position, run * self.piece_row..run * self.piece_row + len)
        })
    }
}

/// As square as the matrix allows, which keeps the runs long on both sides.
fn piece(shape: Shape, element_bytes: usize, limits: &Limits) -> Shape {
    let bytes = MAX_PIECE_BYTES.min(limits.buffer_bytes).min(limits.memory_bytes / 4);
    let room = (bytes / element_bytes).max(1);
    let [rows, columns] = shape.map(|side| side.max(1));
    let evenly = |side: usize, most: usize| side.div_ceil(side.div_ceil(most));
    let piece_columns = evenly(columns, room.isqrt().max(room / rows));
    [evenly(rows, room / piece_columns), piece_columns]
}
