//! What the sum, transpose and copy kernels have in common: one input, one output, and sizes fixed
//! at build time.

use engine_common::transfer::{Link, zeroed};
use ocl::{Buffer, Event, Kernel, OclPrm, Queue};
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Result, memory, timeline};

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
    link: Link<T, T>,
}

/// The number of elements in a matrix, or an error if it is empty or too large for the kernels.
pub(crate) fn elements([rows, columns]: Shape) -> Result<usize> {
    (rows.checked_mul(columns).filter(|count| (1..=MAX_ELEMENTS).contains(count))).ok_or_else(
        || Error::Input(format!("{rows} x {columns} is not from 1 to {MAX_ELEMENTS} elements")),
    )
}

impl<T: OclPrm + bytemuck::Pod> Launch<T> {
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        (rung, lengths): (Rung, [usize; 2]),
        grid: impl Fn(&Limits) -> Grid,
    ) -> Result<Self> {
        let context = device.context_of(queue)?;
        let (program, grid) =
            engine_common::build_to_fit(compiler, &context, device, |limits| Ok(grid(limits)))?;
        let mut builder = Kernel::builder();
        builder.program(&program).name(grid.recipe.kernels[0]).queue(queue.clone());
        builder.arg_named("input", None::<&Buffer<T>>).arg_named("output", None::<&Buffer<T>>);
        // SAFETY: each launch sets both arguments. With retention on, the kernel would keep a clone
        // of a `Borrowed` buffer, which would outlive the caller's slice.
        let kernel = unsafe { builder.disable_mem_arg_retention() }.build()?;
        // The `cpu` rung's vector accesses need no alignment.
        let link = Link::new(device, context, (rung == Rung::Cpu).then_some(1));
        Ok(Self { kernel, grid, queue: queue.clone(), lengths, link })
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
        // SAFETY: the buffers are as long as the kernel was built for.
        unsafe { start(&self.kernel, &self.grid, &self.queue, [input, output]) }
    }

    pub fn run_on_slice(&mut self, values: &[T]) -> Result<Vec<T>> {
        let mut results = zeroed(self.lengths[1])?;
        self.round_trip(values, &mut results, false).map(|()| results)
    }

    /// Takes `values` through the kernel into `results`. With `poison`, the output buffer is
    /// overwritten first, so that an earlier call's results cannot be mistaken for this call's.
    pub fn round_trip(&mut self, values: &[T], results: &mut [T], poison: bool) -> Result<()> {
        let mut lengths = [values.len(), results.len()].into_iter().zip(self.lengths);
        if let Some((given, expected)) = lengths.find(|(given, expected)| given != expected) {
            return Err(Error::Input(format!("{given} elements are not the {expected} expected")));
        }
        // SAFETY: the buffers are as long as the slices. The kernel runs on the given queue, only reads its
        // input, and keeps no clone.
        self.link.trip(|trip| unsafe {
            trip.send(values, results, |queue, input, output| {
                poison.then(|| memory::poison(output)).transpose()?;
                Ok(vec![start(&self.kernel, &self.grid, queue, [input, output])?])
            })
        })
    }

    /// Runs the kernel once, without using any of the caller's data.
    pub fn warm_up(&mut self) -> Result<()> {
        let [input, output] = self.lengths.map(|len| memory::buffer(&self.queue, len));
        let (input, output) = (input?, output?);
        memory::poison(&input)?;
        Ok(self.enqueue(&input, &output)?.wait_for()?)
    }
}

/// # Safety
///
/// The buffers must be as long as `kernel` was built for.
unsafe fn start<T: OclPrm>(
    kernel: &Kernel,
    grid: &Grid,
    queue: &Queue,
    [input, output]: [&Buffer<T>; 2],
) -> Result<Event> {
    kernel.set_arg("input", input)?;
    kernel.set_arg("output", output)?;
    let (group, mut event) = (grid.recipe.group, Event::empty());
    let items = [0, 1].map(|axis| grid.groups[axis] * group[axis]);
    let launch = kernel.cmd().queue(queue).global_work_size(items).local_work_size(group);
    // SAFETY: the caller's promise.
    unsafe { launch.enew(&mut event).enq()? };
    timeline::kernel(grid.recipe.kernels[0], &event);
    Ok(event)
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
