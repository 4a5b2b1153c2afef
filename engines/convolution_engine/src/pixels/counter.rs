//! Counting the results that an output cannot hold, with no extra round trip to the device.

use engine_common::Recipe;
use ocl::{Buffer, Event, Kernel, OclPrm};
use sdk_common::Result;
use sdk_common::memory::{self, Pinned};

use crate::executor::Executor;
use crate::launch;

/// The work-items in a group of `finite.cl`, and the values that each of them reads.
const SHAPE_ON_GPU: [usize; 2] = [256, 16];
const SHAPE_ON_CPU: [usize; 2] = [1, 16 << 10];

pub(crate) struct Counter {
    pub executor: Executor,
    /// Where the kernels count clipped integers, or floats that are not finite.
    pub on_device: Buffer<u32>,
    /// The host's copy of the count.
    on_host: Pinned,
    /// Whether the device's count is known to be 0.
    is_clear: bool,
    /// The kernel of `finite.cl`, and its shape.
    finite: Option<(Kernel, [usize; 2])>,
}

impl Counter {
    pub fn new(executor: Executor) -> Result<Self> {
        let (on_device, on_host) = (
            memory::upload(&executor.queue, &[0])?,
            Pinned::new(&executor.queue, size_of::<u32>())?,
        );
        Ok(Self { executor, on_device, on_host, is_clear: true, finite: None })
    }

    /// Builds the kernel that looks for NaN and infinity, for a route whose own kernels do not.
    pub fn build_finite(&mut self) -> Result<()> {
        if self.finite.is_some() {
            return Ok(());
        }
        let is_cpu = self.executor.is_cpu();
        let [group, run] = if is_cpu { SHAPE_ON_CPU } else { SHAPE_ON_GPU };
        let (program, recipe) = self.executor.build(|limits| {
            let options = format!("-D RUN={run} -D IS_CPU={}", u8::from(is_cpu));
            Ok(Recipe {
                file: "finite.cl",
                kernels: &["find_non_finite"],
                options,
                group: limits.fit_group([group, 1]),
            })
        })?;
        let mut builder = self.executor.kernel(&program, "find_non_finite");
        builder
            .arg_named("values", None::<&Buffer<f32>>)
            .arg_named("count", 0_u32)
            .arg(&self.on_device);
        self.finite = Some((builder.build()?, [recipe.group[0], run]));
        Ok(())
    }

    /// Call this before a run's kernels. It is a round trip only if the last run counted something.
    pub fn reset(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.is_clear) {
            memory::write(&self.on_device, &[0])?;
        }
        Ok(())
    }

    /// Starts looking at the first `count` of `floats`, after [`build_finite`](Self::build_finite).
    pub fn enqueue_finite<T: OclPrm>(&self, floats: &Buffer<T>, count: usize) -> Result<Event> {
        let (kernel, [group, run]) = self.finite.as_ref().expect("the pipeline has built it");
        kernel.set_arg("values", floats)?;
        kernel.set_arg("count", count.min(floats.len()) as u32)?;
        // SAFETY: the kernel reads no more values than the buffer holds.
        unsafe { launch::start("find_non_finite", kernel, [0], [count.div_ceil(*run)], [*group]) }
    }

    /// Starts copying the count to the host.
    ///
    /// # Safety
    ///
    /// The executor's queue must be finished before this counter is used again.
    pub unsafe fn enqueue_read(&mut self) -> Result<Event> {
        let (count, mut event): (&mut [u32], _) =
            (bytemuck::cast_slice_mut(&mut self.on_host), Event::empty());
        // SAFETY: the caller's promise.
        unsafe { self.on_device.read(count).block(false).enew(&mut event).enq()? };
        Ok(event)
    }

    /// The count of a run that has succeeded.
    pub fn take(&mut self) -> usize {
        let count: u32 = bytemuck::pod_read_unaligned(&self.on_host);
        self.is_clear = count == 0;
        count as usize
    }
}
