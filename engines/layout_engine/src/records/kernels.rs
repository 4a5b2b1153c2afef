//! The launches of `split` and `join`.

use ocl::{Buffer, Event, Kernel, Program, Queue};
use sdk_common::{Result, timeline};

use crate::tuning::records::Tiling;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    Split,
    Join,
}

#[derive(Debug)]
pub(super) struct Kernels {
    split: Kernel,
    join: Kernel,
    group: usize,
    records_per_group: usize,
    /// Each column has room for a multiple of this many values.
    step: usize,
}

impl Kernels {
    pub fn new(program: &Program, tiling: &Tiling, alignment_bytes: usize) -> Result<Self> {
        let kernel = |name: &str| {
            let mut builder = Kernel::builder();
            builder.program(program).name(name);
            builder
                .arg_named("input", None::<&Buffer<u8>>)
                .arg_named("output", None::<&Buffer<u8>>);
            builder.arg_named("count", 0_u64).arg_named("room", 0_u64);
            // SAFETY: each launch sets both buffers. A clone of a `Borrowed` one would outlive its slice.
            unsafe { builder.disable_mem_arg_retention() }.build()
        };
        let (group, records_per_group) = (tiling.recipe.group[0], tiling.records_per_group);
        let step = records_per_group.max(alignment_bytes);
        Ok(Self { split: kernel("split")?, join: kernel("join")?, group, records_per_group, step })
    }

    /// The number of values that each column has room for, given `count` records. The room is
    /// rounded up to whole work-groups' shares, so that no kernel needs to stop within a share.
    pub fn room(&self, count: usize) -> usize {
        count.div_ceil(self.step).saturating_mul(self.step)
    }

    /// # Safety
    ///
    /// The buffers must have room for `count` records, and for their columns.
    pub unsafe fn launch(
        &self,
        way: Way,
        queue: &Queue,
        [input, output]: [&Buffer<u8>; 2],
        count: usize,
    ) -> Result<Event> {
        let (name, kernel) =
            if way == Way::Split { ("split", &self.split) } else { ("join", &self.join) };
        kernel.set_arg("input", input)?;
        kernel.set_arg("output", output)?;
        kernel.set_arg("count", count as u64)?;
        kernel.set_arg("room", self.room(count) as u64)?;
        let (items, mut event) =
            (count.div_ceil(self.records_per_group) * self.group, Event::empty());
        let launch = kernel.cmd().queue(queue).global_work_size(items).local_work_size(self.group);
        // SAFETY: the caller has seen that both buffers are long enough.
        unsafe { launch.enew(&mut event).enq()? };
        timeline::kernel(name, &event);
        Ok(event)
    }
}
