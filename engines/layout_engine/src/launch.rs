//! What the sum, transpose and copy kernels have in common: one input, one output, and sizes fixed
//! at build time.

use ocl::{Buffer, Event, Kernel, OclPrm, Queue};
use sdk_common::memory::Borrowed;
use sdk_common::{Compiler, DeviceInfo, Error, Kind, Limits, Result, memory, timeline};

use crate::tuning::{self, Grid};
use crate::{Rung, Shape};

/// The kernel sources, for a [`Compiler`].
pub const KERNELS: sdk_common::Sources = sdk_common::embed![in "kernels":
    "ceiling.cl",
    "cpu.h",
    "gpu.h",
    "sum_gpu.cl",
    "sum_cpu.cl",
    "transpose_gpu.cl",
    "transpose_cpu.cl",
    "records.h",
    "records_gpu.cl",
    "records_cpu.cl",
];

/// The most elements in a matrix, since the kernels count rows, columns and groups in 32 bits.
const MAX_ELEMENTS: usize = 1 << 31;

/// A built kernel, with the lengths of the buffers that it was built for.
#[derive(Debug)]
pub(crate) struct Launch<T: OclPrm> {
    kernel: Kernel,
    grid: Grid,
    queue: Queue,
    lengths: [usize; 2],
    /// Whether the kernel can work directly on the caller's slices, without a copy. That requires a
    /// CPU device and the `cpu` rung, whose vector accesses need no alignment.
    works_in_place: bool,
    /// The device's input and output for [`round_trip`](Self::round_trip), made at its first call.
    buffers: Option<[Buffer<T>; 2]>,
}

/// The number of elements in a matrix, or an error if it is empty or too large for the kernels.
pub(crate) fn elements([rows, columns]: Shape) -> Result<usize> {
    (rows.checked_mul(columns).filter(|count| (1..=MAX_ELEMENTS).contains(count))).ok_or_else(
        || Error::Input(format!("{rows} x {columns} is not from 1 to {MAX_ELEMENTS} elements")),
    )
}

/// A vector of `len` zeros, whose pages the operating system supplies only once they are written.
pub(crate) fn zeroed<T: bytemuck::Pod>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::Input(format!("there is not enough memory for {len} values")))
}

impl<T: OclPrm + bytemuck::Pod> Launch<T> {
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        (rung, lengths): (Rung, [usize; 2]),
        grid: impl Fn(&Limits) -> Grid,
    ) -> Result<Self> {
        let (program, grid) =
            engine_common::build_to_fit(compiler, &device.context_of(queue)?, device, |limits| {
                Ok(grid(limits))
            })?;
        let mut builder = Kernel::builder();
        builder.program(&program).name(grid.recipe.kernels[0]).queue(queue.clone());
        builder.arg_named("input", None::<&Buffer<T>>).arg_named("output", None::<&Buffer<T>>);
        // SAFETY: each launch sets both arguments. With retention on, the kernel would keep a clone
        // of a `Borrowed` buffer, which would outlive the caller's slice.
        let kernel = unsafe { builder.disable_mem_arg_retention() }.build()?;
        let works_in_place = device.kind == Kind::Cpu && rung == Rung::Cpu;
        Ok(Self { kernel, grid, queue: queue.clone(), lengths, works_in_place, buffers: None })
    }

    pub fn enqueue(&mut self, input: &Buffer<T>, output: &Buffer<T>) -> Result<Event> {
        let [input_len, output_len] = self.lengths;
        if input.len() < input_len || output.len() < output_len || input.as_ptr() == output.as_ptr()
        {
            return Err(Error::Input(format!(
                "this needs two buffers, of {input_len} and {output_len} elements"
            )));
        }
        memory::require_context(&self.queue, &[input, output])?;
        self.kernel.set_arg("input", input)?;
        self.kernel.set_arg("output", output)?;
        let group = self.grid.recipe.group;
        let items = [0, 1].map(|axis| self.grid.groups[axis] * group[axis]);
        let mut event = Event::empty();
        let launch = self.kernel.cmd().global_work_size(items).local_work_size(group);
        // SAFETY: the buffers are as long as the kernel was built for.
        unsafe { launch.enew(&mut event).enq()? };
        timeline::kernel(self.grid.recipe.kernels[0], &event);
        Ok(event)
    }

    pub fn run_on_slice(&mut self, values: &[T]) -> Result<Vec<T>> {
        let mut results = zeroed(self.lengths[1])?;
        self.round_trip(values, &mut results, !self.works_in_place)?;
        Ok(results)
    }

    /// Uploads `values`, runs the kernel, and downloads `results`. With `poison`, the output buffer
    /// is overwritten first, so that an earlier call's results cannot be mistaken for this call's.
    pub fn round_trip(&mut self, values: &[T], results: &mut [T], poison: bool) -> Result<()> {
        if values.len() != self.lengths[0] {
            return Err(Error::Input(format!(
                "{} elements are not the {} expected",
                values.len(),
                self.lengths[0]
            )));
        }
        if self.works_in_place {
            let queue = &self.queue;
            // SAFETY: the kernel runs on `queue`, only reads its input, and keeps no clone of either.
            let (input, output) =
                unsafe { (Borrowed::input(queue, values)?, Borrowed::output(queue, results)?) };
            poison.then(|| memory::poison(&output)).transpose()?;
            self.enqueue(&input, &output)?.wait_for()?;
            return output.finish();
        }
        let [input, output] = self.take_buffers()?;
        memory::write(&input, values)?;
        poison.then(|| memory::poison(&output)).transpose()?;
        self.enqueue(&input, &output)?.wait_for()?;
        memory::read(&self.buffers.insert([input, output])[1], results)
    }

    /// Runs the kernel once, without using any of the caller's data.
    pub fn warm_up(&mut self) -> Result<()> {
        let [input, output] = self.take_buffers()?;
        memory::poison(&input)?;
        self.enqueue(&input, &output)?.wait_for()?;
        self.buffers = (!self.works_in_place).then_some([input, output]);
        Ok(())
    }

    /// The input and output buffers, which are made at first use and then kept.
    fn take_buffers(&mut self) -> Result<[Buffer<T>; 2]> {
        let make = |len| memory::buffer(&self.queue, len);
        match self.buffers.take() {
            Some(buffers) => Ok(buffers),
            None => Ok([make(self.lengths[0])?, make(self.lengths[1])?]),
        }
    }
}

/// A plain copy on the device. Its speed is the upper limit for the other kernels.
#[derive(Debug)]
pub struct Copier(Launch<u32>);

impl Copier {
    /// Builds a copy of `count` words.
    ///
    /// # Errors
    ///
    /// If the sizes are out of range, or the kernel exceeds the device's limits or does not build.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        count: usize,
    ) -> Result<Self> {
        elements([1, count])?;
        let grid = |limits: &Limits| tuning::copy(count, limits);
        Launch::build(compiler, device, queue, (Rung::Plain, [count; 2]), grid).map(Self)
    }

    /// Starts the copy.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn enqueue(&mut self, input: &Buffer<u32>, output: &Buffer<u32>) -> Result<Event> {
        self.0.enqueue(input, output)
    }
}
