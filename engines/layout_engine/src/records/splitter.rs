//! The `split` and `join` kernels for one kind of record, on device buffers.

use std::ops::Range;

use ocl::{Buffer, Event, Kernel, Queue};
use sdk_common::tune::Problem;
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Result, memory, timeline};

use super::pieces::Pieces;
use crate::tuning::Setting;
use crate::tuning::records::{self, Tiling};
use crate::{Record, Rung};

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
    pub(super) limits: Limits,
    rung: Rung,
    tiling: Tiling,
    split: Kernel,
    join: Kernel,
    /// The buffers of the latest call on slices, for the next call to use again.
    pub(super) kept: Option<Pieces>,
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
        let (program, tiling) =
            engine_common::build_to_fit(compiler, &device.context_of(queue)?, device, tiling)?;
        let kernel = |name: &str| {
            let mut builder = Kernel::builder();
            builder.program(&program).name(name).queue(queue.clone());
            builder
                .arg_named("input", None::<&Buffer<u8>>)
                .arg_named("output", None::<&Buffer<u8>>);
            builder.arg_named("count", 0_u64).arg_named("room", 0_u64).build()
        };
        let (split, join) = (kernel("split")?, kernel("join")?);
        let (record, queue, limits) = (record.clone(), queue.clone(), device.limits.clone());
        Ok(Self { record, queue, limits, rung: tiling.rung, tiling, split, join, kept: None })
    }

    /// The candidates that `--tune` tries for records like `record`.
    pub fn problem(record: &Record) -> Problem {
        records::problem(record)
    }

    pub(super) fn pieces(&self, count: usize) -> Result<Option<Pieces>> {
        Pieces::new(&self.queue, &self.record, count, self.limits.buffer_bytes, |count| {
            self.columns_len(count)
        })
    }

    /// The rung that was built.
    pub fn rung(&self) -> Rung {
        self.rung
    }

    /// On a device, all the columns of `count` records are in one buffer. This method gives each
    /// column's range of bytes in that buffer. Each column is aligned so that a sub-buffer may
    /// start there.
    pub fn columns(&self, count: usize) -> Vec<Range<usize>> {
        self.record.columns(count, self.room(count))
    }

    /// The length in bytes that a device buffer must have to hold the columns of `count` records.
    pub fn columns_len(&self, count: usize) -> usize {
        self.room(count).saturating_mul(self.record.field_bytes())
    }

    /// The number of values that each column has room for, given `count` records. The room is
    /// rounded up to whole work-groups' shares, so that no kernel needs to stop within a share.
    pub(super) fn room(&self, count: usize) -> usize {
        let step = self.tiling.records_per_group.max(self.limits.alignment_bytes);
        count.div_ceil(step).saturating_mul(step)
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
        self.launch("split", &self.split, [records, columns], count)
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
        self.launch("join", &self.join, [columns, records], count)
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
        Ok(())
    }

    fn launch(
        &self,
        name: &'static str,
        kernel: &Kernel,
        [input, output]: [&Buffer<u8>; 2],
        count: usize,
    ) -> Result<Event> {
        memory::require_context(&self.queue, &[input, output])?;
        kernel.set_arg("input", input)?;
        kernel.set_arg("output", output)?;
        kernel.set_arg("count", count as u64)?;
        kernel.set_arg("room", self.room(count) as u64)?;
        let ([group, _], groups) =
            (self.tiling.recipe.group, count.div_ceil(self.tiling.records_per_group));
        let mut event = Event::empty();
        let launch = kernel.cmd().global_work_size(groups * group).local_work_size(group);
        // SAFETY: `require_buffers` has checked that both buffers are long enough for `count`
        // records.
        unsafe { launch.enew(&mut event).enq()? };
        timeline::kernel(name, &event);
        Ok(event)
    }
}
