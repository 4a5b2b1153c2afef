//! The rungs that sum products directly. `teaching`, `blocked`, `tensor` and `rows` each lay out the
//! weights for their kernels, and this module builds and launches the kernel.

pub mod blocked;
mod image;
mod pad;
pub mod rows;
pub mod teaching;
pub mod tensor;

use ocl::enums::ArgVal;
use ocl::{Buffer, Event, Image, Kernel, OclPrm};
use sdk_common::{Limits, Result, memory};

use crate::engine::executor::Executor;
use crate::engine::launch::{self, Region, View};
use crate::engine::tuning::{self, Shape, Task};
use crate::{Border, Plane, Size};
use image::ImageCopy;
use pad::Pad;

/// The parameters that a kernel has between the images and the weights.
#[derive(Clone, Copy, PartialEq)]
enum ExtraParameters {
    Nothing,
    /// No further parameter, but the input is an OpenCL image, which has no pitch.
    ImageInput,
    FilterSize,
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
    has_place: bool,
    pad: Option<Pad>,
    image: Option<ImageCopy>,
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
        let image = (extra == ExtraParameters::ImageInput).then(|| ImageCopy::new(executor));
        match image {
            Some(_) => launch::declare_output(builder.arg_named("input", None::<&Image<f32>>)),
            None => launch::declare_images(&mut builder),
        }
        let has_clipped = matches!(
            extra,
            ExtraParameters::PlaceAndClipped | ExtraParameters::PlaceClippedAndSize
        );
        let has_place = has_clipped || extra == ExtraParameters::Place;
        if has_place {
            launch::declare_place(&mut builder);
        }
        if has_clipped {
            builder.arg_named("clipped", None::<&Buffer<u32>>);
        }
        if matches!(extra, ExtraParameters::FilterSize | ExtraParameters::PlaceClippedAndSize) {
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

        let needs_pad = !has_place && task.tuning.border != Border::Valid;
        let pad = needs_pad.then(|| Pad::build(executor, task)).transpose()?;
        let group_cost = shape.outputs[0] * shape.outputs[1] * task.terms;
        let groups_per_launch = tuning::per_launch(group_cost, shape.rate, &executor.device.limits);
        Ok(Self { kernel, shape, groups_per_launch, has_place, pad, image, _weights: buffer })
    }

    /// Starts computing `region`, after padding the input or copying it to an OpenCL image if the
    /// rung needs that. A kernel without the `PLACE` parameters starts at the top left corners of
    /// both planes, so for such a kernel `region` must start there too.
    pub fn enqueue(&mut self, input: &Plane, output: &Plane, region: Region) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        let padded = self.pad.as_mut().map(|pad| pad.enqueue(input, region, &mut events));
        let input = &padded.transpose()?.unwrap_or_else(|| input.clone());
        if let Some(image) = &mut self.image {
            self.kernel.set_arg("input", image.of(input, &mut events)?)?;
        }
        events.extend(self.enqueue_images(input.into(), output.into(), region)?);
        Ok(events)
    }

    /// Gives the kernel of the `rows` rung a counter, which it needs for an integer output.
    pub fn count_clipped_in(&self, counter: &Buffer<u32>) -> Result<()> {
        Ok(self.kernel.set_arg("clipped", counter)?)
    }

    /// Launches the kernel on `input` and `output` as they are. Both must have the types that the
    /// kernel was built for, and the input must need no padding.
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
        let (group, mut first_item) = (self.shape.recipe.group, [0; 2]);
        if self.has_place {
            // The kernel is given the part of the region from `first_group` on as its whole region.
            let skipped @ [x, y] = times(first_group, self.shape.outputs);
            region.origin = [0, 1].map(|axis| region.origin[axis] + skipped[axis] as isize);
            region.size = [region.size[0] - x, region.size[1] - y];
            region.first_output += y * output.pitch + x;
            launch::set_place(&self.kernel, input.size, region)?;
        } else {
            first_item = times(first_group, group);
        }
        match self.image {
            Some(_) => launch::set_output(&self.kernel, output, region.size)?,
            None => launch::set_images(&self.kernel, input, output, region.size)?,
        }
        // SAFETY: the kernels stay within the two images, which the plan has checked.
        unsafe { launch::start("convolve", &self.kernel, first_item, times(groups, group), group) }
    }
}
