//! The `careful` rung, which takes any filter. It computes the output in small rectangles called
//! cells.

use ocl::{Buffer, Event, Kernel};
use sdk_common::{Result, memory};

use crate::executor::Executor;
use crate::filter::Matrix;
use crate::launch::{self, Region, int2};
use crate::tuning::{self, CAREFUL_WEIGHTS, CELL, Task};
use crate::{Plane, Size};

pub(crate) struct Careful {
    kernel: Kernel,
    group: usize,
    filter_height: usize,
    rows_per_launch: usize,
    cells_per_launch: usize,
    _weights: Buffer<f32>,
}

/// The number of cells that cover an output of `size`.
pub(crate) fn cells_in(size: Size) -> usize {
    size[0].div_ceil(CELL[0]) * size[1].div_ceil(CELL[1])
}

impl Careful {
    pub fn build(executor: &Executor, task: &Task, matrix: &Matrix) -> Result<Self> {
        let [filter_width, filter_height] = matrix.size;
        let (program, shape) =
            executor.build(|limits| Ok(tuning::careful(task, executor.is_cpu(), limits)))?;
        memory::require_room(&executor.device, &[size_of_val(&matrix.weights[..])], 0)?;
        let weights = memory::upload(&executor.queue, &matrix.weights)?;

        let mut builder = executor.kernel(&program, "convolve");
        launch::declare_images(&mut builder);
        launch::declare_place(&mut builder);
        builder.arg(filter_width as u32).arg_named("filter_rows", int2([0; 2])).arg(&weights);
        let kernel = builder.arg_named("count", 0_u32).build()?;

        let [group, _] = shape.recipe.group;
        let rows_per_launch = (CAREFUL_WEIGHTS / filter_width).min(filter_height);
        let group_cost = group * CELL[0] * CELL[1] * filter_width * rows_per_launch;
        let groups = tuning::per_launch(group_cost, tuning::TUNED_RATE, &executor.device.limits);
        let cells_per_launch = groups.saturating_mul(group);
        Ok(Self {
            kernel,
            group,
            filter_height,
            rows_per_launch,
            cells_per_launch,
            _weights: weights,
        })
    }

    pub fn enqueue(&mut self, input: &Plane, output: &Plane, region: Region) -> Result<Vec<Event>> {
        let count = cells_in(region.size);
        launch::set_images(&self.kernel, input.into(), output.into(), region.size)?;
        launch::set_place(&self.kernel, input.size(), region)?;
        self.kernel.set_arg("count", count as u32)?;

        let mut events = Vec::new();
        for top in (0..self.filter_height).step_by(self.rows_per_launch) {
            let bottom = self.filter_height.min(top + self.rows_per_launch);
            self.kernel.set_arg("filter_rows", int2([top, bottom]))?;
            for first in (0..count).step_by(self.cells_per_launch) {
                let cells = self.cells_per_launch.min(count - first);
                // SAFETY: each cell is one of the region's, and the kernel stays within the planes.
                let event = unsafe {
                    launch::start("careful", &self.kernel, [first], [cells], [self.group])?
                };
                events.push(event);
            }
        }
        Ok(events)
    }
}
