//! The rungs that sum products directly. `blocked`, `tensor` and `rows` each lay out the
//! weights for their kernels, and this module builds and launches the kernel.

pub mod blocked;
pub mod rows;
pub mod tensor;

use ocl::enums::ArgVal;
use ocl::{Buffer, Event, Kernel, OclPrm};
use sdk_common::{Limits, Result, memory};

use crate::executor::Executor;
use crate::launch::{self, Region, View};
use crate::tuning::{self, Shape, Task};
use crate::{Plane, Size};

/// The parameters that a kernel has between the images and the weights.
#[derive(Clone, Copy, PartialEq)]
enum ExtraParameters {
    /// The `PLACE` parameters of `border.h`, with which a kernel reads past the edge by itself.
    Place,
    /// The `PLACE` parameters, and a counter for the values that an integer output cannot hold.
    PlaceAndClipped,
    /// The parameters of `PlaceAndClipped`, and the filter's size.
    PlaceClippedAndSize,
}

/// One direct kernel, built for one filter.
pub(crate) struct Direct {
    kernel: Kernel,
    shape: Shape,
    groups_per_launch: usize,
    _weights: Buffer<f32>,
}

impl Direct {
    fn build(
        executor: &Executor,
        task: &Task,
        weights: &[f32],
        extra: ExtraParameters,
        shape: impl Fn(&Limits) -> Result<Shape>,
    ) -> Result<Self> {
        let (program, shape) = executor.build(shape)?;
        let buffer = memory::upload(&executor.queue, weights)?;

        let mut builder = executor.kernel(&program, "convolve");
        launch::declare_images(&mut builder);
        launch::declare_place(&mut builder);
        let has_clipped = extra != ExtraParameters::Place;
        if has_clipped {
            builder.arg_named("clipped", None::<&Buffer<u32>>);
        }
        if extra == ExtraParameters::PlaceClippedAndSize {
            builder.arg(task.filter[0] as u32).arg(task.filter[1] as u32);
        }
        // SAFETY: `ocl` cannot check the weights' type, which a typedef hides, but the weights are
        // always floats. The images are declared here as floats, but `enqueue_images` may be given
        // the other types that the kernel was built for.
        unsafe { builder.disable_arg_type_check() };
        let kernel = builder.arg((!shape.weights_by_value).then_some(&buffer)).build()?;
        if has_clipped {
            // A float output needs no counter. Even so, the argument must be set to null here,
            // because `ocl` leaves a named argument unset when it builds the kernel.
            kernel.set_arg("clipped", None::<&Buffer<u32>>)?;
        }
        if shape.weights_by_value {
            // SAFETY: `weights` has the size and layout of `Weights`, and the driver copies it.
            unsafe {
                let value = ArgVal::from_raw(size_of_val(weights), weights.as_ptr().cast(), false);
                kernel.set_arg_unchecked(kernel.num_args()? - 1, value)?;
            }
        }

        let group_cost = shape.outputs[0] * shape.outputs[1] * task.terms;
        let groups_per_launch =
            tuning::per_launch(group_cost, tuning::TUNED_RATE, &executor.device.limits);
        Ok(Self { kernel, shape, groups_per_launch, _weights: buffer })
    }

    /// Starts computing `region`.
    pub fn enqueue(&self, input: &Plane, output: &Plane, region: Region) -> Result<Vec<Event>> {
        self.enqueue_images(input.into(), output.into(), region)
    }

    /// Gives the kernel of the `rows` rung a counter, which it needs for an integer output.
    pub fn count_clipped_in(&self, counter: &Buffer<u32>) -> Result<()> {
        Ok(self.kernel.set_arg("clipped", counter)?)
    }

    /// Launches the kernel on `input` and `output` as they are. Both must have the types that the
    /// kernel was built for.
    pub fn enqueue_images<I: OclPrm, O: OclPrm>(
        &self,
        input: View<I>,
        output: View<O>,
        region: Region,
    ) -> Result<Vec<Event>> {
        let mut events = Vec::new();

        // Nearly always, one launch covers the region. A job that would run too long for one launch
        // is cut into rectangles of work-groups.
        let [across, down] =
            [0, 1].map(|axis| region.size[axis].div_ceil(self.shape.outputs[axis]));
        let most_across = across.min(self.groups_per_launch);
        let most_down = self.groups_per_launch / most_across;
        for top in (0..down).step_by(most_down) {
            for left in (0..across).step_by(most_across) {
                let groups = [most_across.min(across - left), most_down.min(down - top)];
                events.push(self.launch(input, output, region, [left, top], groups)?);
            }
        }
        Ok(events)
    }

    /// Starts a rectangle of `groups` work-groups. `first_group` is the position of the rectangle's
    /// top left group among all the groups of `region`.
    fn launch<I: OclPrm, O: OclPrm>(
        &self,
        input: View<I>,
        output: View<O>,
        mut region: Region,
        first_group: Size,
        groups: Size,
    ) -> Result<Event> {
        let times = |[x, y]: Size, [across, down]: Size| [x * across, y * down];
        // The kernel is given the part of the region from `first_group` on as its whole region.
        let (group, skipped @ [x, y]) =
            (self.shape.recipe.group, times(first_group, self.shape.outputs));
        region.origin = [0, 1].map(|axis| region.origin[axis] + skipped[axis] as isize);
        region.size = [region.size[0] - x, region.size[1] - y];
        region.first_output += y * output.pitch + x;
        launch::set_place(&self.kernel, input.size, region)?;
        launch::set_images(&self.kernel, input, output, region.size)?;
        // SAFETY: the kernels stay within the two images, which the plan has checked.
        unsafe { launch::start("convolve", &self.kernel, [0; 2], times(groups, group), group) }
    }
}
