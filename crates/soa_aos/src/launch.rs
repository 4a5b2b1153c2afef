//! What every kernel here has in common: one input, one output, and sizes fixed at build time.

use ocl::{Buffer, Event, Kernel, OclPrm, Queue};
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Result, memory, timeline};

use crate::Shape;

/// Kernels count rows, columns and groups in 32 bits.
const MAX_ELEMENTS: usize = 1 << 31;

/// How a kernel is built and launched.
#[derive(Debug)]
pub(crate) struct Recipe {
    pub file: &'static str,
    pub kernel: &'static str,
    pub options: String,
    pub groups: usize,
    pub group: usize,
}

/// A built kernel, with the lengths of the buffers that it was built for.
pub(crate) struct Launch<T: OclPrm> {
    kernel: Kernel,
    recipe: Recipe,
    queue: Queue,
    lengths: [usize; 2],
    /// For [`run_on_slice`](Self::run_on_slice), which makes them once.
    buffers: Option<[Buffer<T>; 2]>,
}

/// The elements of a matrix, if the kernels can take it.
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
        lengths: [usize; 2],
        plan: impl Fn(&Limits) -> Recipe,
    ) -> Result<Self> {
        // A kernel may allow smaller groups than its device does, which shows only once built.
        let mut limits = device.limits.clone();
        loop {
            let recipe = plan(&limits);
            let program =
                compiler.build(&queue.context(), &[device], recipe.file, &recipe.options)?;
            let mut builder = Kernel::builder();
            builder.program(&program).name(recipe.kernel).queue(queue.clone());
            let kernel = builder.arg(None::<&Buffer<T>>).arg(None::<&Buffer<T>>).build()?;
            limits = device.limits_for(&kernel)?;
            if recipe.group <= limits.group_size {
                return Ok(Self { kernel, recipe, queue: queue.clone(), lengths, buffers: None });
            }
        }
    }

    pub fn enqueue(&mut self, input: &Buffer<T>, output: &Buffer<T>) -> Result<Event> {
        let [input_len, output_len] = self.lengths;
        if input.len() < input_len || output.len() < output_len || input.as_ptr() == output.as_ptr()
        {
            return Err(Error::Input(format!(
                "this needs two buffers, of {input_len} and {output_len} elements"
            )));
        }
        self.kernel.set_arg(0, input)?;
        self.kernel.set_arg(1, output)?;
        let (Recipe { groups, group, .. }, mut event) = (&self.recipe, Event::empty());
        let launch = self.kernel.cmd().global_work_size(groups * group).local_work_size(*group);
        // SAFETY: the buffers are as long as the kernel was built for.
        unsafe { launch.enew(&mut event).enq()? };
        timeline::kernel(self.recipe.kernel, &event);
        Ok(event)
    }

    pub fn run_on_slice(&mut self, values: &[T]) -> Result<Vec<T>> {
        if values.len() != self.lengths[0] {
            return Err(Error::Input(format!(
                "{} elements are not the {} expected",
                values.len(),
                self.lengths[0]
            )));
        }
        let [input, output] = match self.buffers.take() {
            Some(buffers) => buffers,
            None => [
                memory::buffer(&self.queue, self.lengths[0])?,
                memory::buffer(&self.queue, self.lengths[1])?,
            ],
        };
        memory::write(&input, values)?;
        memory::poison(&output)?;
        self.enqueue(&input, &output)?.wait_for()?;
        memory::download(&self.buffers.insert([input, output])[1])
    }
}

/// A plain copy on the device: the yardstick for the other kernels.
pub struct Copier(Launch<u32>);

impl Copier {
    /// Builds a copy of `count` words.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        count: usize,
    ) -> Result<Self> {
        elements([1, count])?;
        let plan = |limits: &Limits| {
            let [group] = limits.fit_group([256]);
            let options = format!("-D COUNT={count}UL");
            Recipe {
                file: "copy.cl",
                kernel: "copy",
                options,
                groups: count.div_ceil(4 * group),
                group,
            }
        };
        Launch::build(compiler, device, queue, [count; 2], plan).map(Self)
    }

    /// Starts the copy.
    pub fn enqueue(&mut self, input: &Buffer<u32>, output: &Buffer<u32>) -> Result<Event> {
        self.0.enqueue(input, output)
    }
}
