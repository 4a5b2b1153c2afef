//! The `split` and `join` kernels for one kind of record, on device buffers.

use std::ops::Range;

use engine_common::transfer::{Link, Stream};
use ocl::{Buffer, Event, Queue};
use sdk_common::tune::Problem;
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Result, memory};

use super::kernels::{Kernels, Way};
use crate::tuning::{Setting, records};
use crate::{Record, Rung};

/// The usual size of a piece, which is small enough to stay in a processor's last-level cache.
const PIECE_BYTES: usize = 4 << 20;
/// The average bytes of each column that a piece should have, since shorter runs are slow to write.
/// For records with many fields, this makes a piece larger than [`PIECE_BYTES`].
const COLUMN_BYTES: usize = 64 << 10;
const MAX_PIECE_BYTES: usize = 32 << 20;

/// Splits records of one kind into a column for each field, and joins such columns into records.
///
/// ```
/// use layout_engine::{KERNELS, Record, Splitter};
///
/// let device = sdk_common::default_device()?;
/// let (compiler, queue) = (sdk_common::Compiler::new(KERNELS), device.open()?);
/// // Four bytes: a field of two at 0, a field of one at 2, and one of padding.
/// let record = Record::new(4, &[(0, 2), (2, 1)])?;
/// let mut splitter = Splitter::build(&compiler, &device, &queue, &record, None)?;
///
/// let columns = splitter.split(b"abC.deF.")?;
/// assert_eq!(columns, [&b"abde"[..], b"CF"]);
/// assert_eq!(splitter.join(&columns)?, b"abC\0deF\0");
/// # Ok::<(), sdk_common::Error>(())
/// ```
#[derive(Debug)]
pub struct Splitter {
    pub(super) record: Record,
    pub(super) queue: Queue,
    pub(super) kernels: Kernels,
    pub(super) stream: Stream,
    pub(super) link: Link<u8, u8>,
    limits: Limits,
    rung: Rung,
}

impl Splitter {
    /// Builds `rung`'s kernels, or for `None` the fastest, for `queue`, which is on `device`.
    ///
    /// # Errors
    ///
    /// If the sizes are out of range, or the kernel exceeds the device's limits or does not build.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        record: &Record,
        rung: Option<Rung>,
    ) -> Result<Self> {
        let setting = Setting::choose(compiler, device, &Self::problem(record), rung);
        let tiling = |limits: &Limits| Ok(records::tiling(record, &setting, limits));
        let (context, limits) = (device.context_of(queue)?, device.limits.clone());
        let (program, tiling) = engine_common::build_to_fit(compiler, &context, device, tiling)?;
        // The `cpu` rung's vector accesses need no alignment.
        let alignment = if tiling.rung == Rung::Cpu { 1 } else { limits.alignment_bytes };
        Ok(Self {
            record: record.clone(),
            queue: queue.clone(),
            kernels: Kernels::new(&program, &tiling, limits.alignment_bytes)?,
            stream: Stream::default(),
            link: Link::new(device, context, Some(alignment)),
            limits,
            rung: tiling.rung,
        })
    }

    /// The candidates that `--tune` tries for records like `record`.
    pub fn problem(record: &Record) -> Problem {
        records::problem(record)
    }

    /// The records in each piece that the device takes of `count` records, of which the last may have fewer.
    pub(super) fn records_in_piece(&self, count: usize) -> usize {
        let wanted =
            (self.record.fields().len() * COLUMN_BYTES).clamp(PIECE_BYTES, MAX_PIECE_BYTES);
        let bytes = wanted.min(self.limits.buffer_bytes / 2).min(self.limits.memory_bytes / 16);
        (bytes / self.record.bytes()).min(count).max(1)
    }

    /// The rung that was built.
    pub fn rung(&self) -> Rung {
        self.rung
    }

    /// On a device, all the columns of `count` records are in one buffer. This method gives each
    /// column's range of bytes in that buffer. Each column is aligned so that a sub-buffer may
    /// start there.
    pub fn columns(&self, count: usize) -> Vec<Range<usize>> {
        self.record.columns(count, self.kernels.room(count))
    }

    /// The length in bytes that a device buffer must have to hold the columns of `count` records.
    pub fn columns_len(&self, count: usize) -> usize {
        self.kernels.room(count).saturating_mul(self.record.field_bytes())
    }

    /// Starts splitting the first `count` of `records` into [`columns`](Self::columns).
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn enqueue_split(
        &mut self,
        records: &Buffer<u8>,
        columns: &Buffer<u8>,
        count: usize,
    ) -> Result<Event> {
        self.require_buffers(records, columns, count)?;
        // SAFETY: the buffers have been seen to be long enough.
        unsafe { self.kernels.launch(Way::Split, &self.queue, [records, columns], count) }
    }

    /// Starts joining `columns` into the first `count` of `records`, with zeros as padding.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn enqueue_join(
        &mut self,
        columns: &Buffer<u8>,
        records: &Buffer<u8>,
        count: usize,
    ) -> Result<Event> {
        self.require_buffers(records, columns, count)?;
        // SAFETY: the buffers have been seen to be long enough.
        unsafe { self.kernels.launch(Way::Join, &self.queue, [columns, records], count) }
    }

    fn require_buffers(
        &self,
        records: &Buffer<u8>,
        columns: &Buffer<u8>,
        count: usize,
    ) -> Result<()> {
        let (records_len, columns_len) =
            (count.saturating_mul(self.record.bytes()), self.columns_len(count));
        let are_long_enough = records.len() >= records_len && columns.len() >= columns_len;
        if count == 0 || !are_long_enough || records.as_ptr() == columns.as_ptr() {
            return Err(Error::Input(format!(
                "this needs a record or more, and two buffers: {records_len} bytes for the records \
                 and {columns_len} for the columns"
            )));
        }
        memory::require_context(&self.queue, &[records, columns])
    }
}
