//! Cutting any number of records into pieces that the device takes one at a time.

use ocl::{Buffer, Queue};
use sdk_common::{Result, memory};

use crate::Record;

/// The usual size of a piece, which is small enough to stay in a processor's last-level cache.
const PIECE_BYTES: usize = 4 << 20;
/// The average bytes of each column that a piece should have, since shorter runs are slow to write.
/// For records with many fields, this makes a piece larger than [`PIECE_BYTES`].
const COLUMN_BYTES: usize = 64 << 10;
const MAX_PIECE_BYTES: usize = 32 << 20;

/// The number of records in each piece, and the device's buffers for one piece.
#[derive(Debug)]
pub(super) struct Pieces {
    pub(super) counts: Counts,
    pub(super) records: Buffer<u8>,
    pub(super) columns: Buffer<u8>,
}

impl Pieces {
    /// Cuts `count` records into pieces, and makes the device's buffers for one piece. Returns
    /// `None` if there are no records. `columns_len` gives the bytes of the columns of so many records.
    pub(super) fn new(
        queue: &Queue,
        record: &Record,
        count: usize,
        buffer_bytes: usize,
        columns_len: impl Fn(usize) -> usize,
    ) -> Result<Option<Self>> {
        if count == 0 {
            return Ok(None);
        }
        let wanted = (record.fields().len() * COLUMN_BYTES).clamp(PIECE_BYTES, MAX_PIECE_BYTES);
        let bytes = wanted.min(buffer_bytes / 2);
        let full = (bytes / record.bytes()).clamp(1, count);
        let records = memory::buffer(queue, full * record.bytes())?;
        let columns = memory::buffer(queue, columns_len(full))?;
        Ok(Some(Self { counts: Counts { all: count, full }, records, columns }))
    }
}

/// The number of records in `all`, and in a `full` piece. Only the last piece may have fewer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Counts {
    pub(super) all: usize,
    pub(super) full: usize,
}

impl Counts {
    pub(super) fn pieces(self) -> usize {
        self.all.div_ceil(self.full)
    }

    pub(super) fn of(self, piece: usize) -> usize {
        self.full.min(self.all - piece * self.full)
    }

    pub(super) fn name(self, piece: usize) -> String {
        format!("the piece from record {}", piece * self.full)
    }
}
