//! A copy of the image with its border around it, for the teaching rungs, whose kernels cannot read
//! past an edge.

use ocl::{Event, Kernel};
use sdk_common::Result;

use crate::engine::executor::Executor;
use crate::engine::launch::{self, Region};
use crate::engine::scratch::Scratch;
use crate::engine::tuning::{self, Task};
use crate::{Plane, Size};

pub struct Pad {
    kernel: Kernel,
    group: Size,
    filter: Size,
    padded: Scratch<f32>,
}

impl Pad {
    pub fn build(executor: &Executor, task: &Task) -> Result<Self> {
        let (program, recipe) =
            executor.build(|limits| Ok(tuning::pad(task.tuning.border, limits)))?;
        let mut builder = executor.kernel(&program, "pad");
        launch::declare_images(&mut builder);
        launch::declare_place(&mut builder);
        let (kernel, padded) = (builder.build()?, Scratch::new(executor));
        Ok(Self { kernel, group: recipe.group, filter: task.filter, padded })
    }

    /// Returns a plane with just the pixels that `region` needs, and adds the launch to `events`.
    pub fn enqueue(
        &mut self,
        image: &Plane,
        region: Region,
        events: &mut Vec<Event>,
    ) -> Result<Plane> {
        let size = [0, 1].map(|axis| region.size[axis] + self.filter[axis] - 1);
        let padded = self.padded.plane(size)?;
        launch::set_images(&self.kernel, image.into(), (&padded).into(), size)?;
        launch::set_place(&self.kernel, image.size(), Region { first_output: 0, ..region })?;
        // SAFETY: the kernel reads within the image, and writes `size` pixels.
        events.push(unsafe { launch::start("pad", &self.kernel, [0; 2], size, self.group)? });
        Ok(padded)
    }
}
