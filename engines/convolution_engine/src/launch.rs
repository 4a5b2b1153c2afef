//! The arguments and the launch that all the kernels have in common.

use ocl::builders::KernelBuilder;
use ocl::prm::Int2;
use ocl::{Buffer, Event, Kernel, OclPrm, Queue, SpatialDims};
use sdk_common::{Result, memory, timeline};

use crate::{Plane, Size};

/// A rectangle of outputs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region {
    /// The input pixel under the filter's top left corner, for the first output. That pixel may lie
    /// past the image's edge.
    pub origin: [isize; 2],
    /// How many outputs there are, across and down.
    pub size: Size,
    /// The index of the region's first output in the output plane's buffer.
    pub first_output: usize,
}

/// What a kernel is told about an image: a [`Plane`], or pixels as they are stored. The width and
/// the pitch count values, of which a pixel may have several.
#[derive(Clone, Copy)]
pub(crate) struct View<'a, T: OclPrm> {
    pub buffer: &'a Buffer<T>,
    pub size: Size,
    pub pitch: usize,
}

impl<'a> From<&'a Plane> for View<'a, f32> {
    fn from(plane: &'a Plane) -> Self {
        Self { buffer: plane.buffer(), size: plane.size(), pitch: plane.pitch() }
    }
}

/// Declares the kernel parameters that `common.h` calls `IMAGES`.
pub(crate) fn declare_images(builder: &mut KernelBuilder) {
    builder.arg_named("input", None::<&Buffer<f32>>).arg_named("input_pitch", 0_u32);
    builder.arg_named("output", None::<&Buffer<f32>>).arg_named("output_pitch", 0_u32);
    builder.arg_named("width", 0_u32).arg_named("height", 0_u32);
}

pub(crate) fn set_images<I: OclPrm, O: OclPrm>(
    kernel: &Kernel,
    input: View<I>,
    output: View<O>,
    size: Size,
) -> Result<()> {
    if let Some(queue) = kernel.default_queue() {
        memory::require_context(queue, &[input.buffer])
            .and(memory::require_context(queue, &[output.buffer]))?;
    }
    kernel.set_arg("input", input.buffer)?;
    kernel.set_arg("input_pitch", input.pitch as u32)?;
    kernel.set_arg("output", output.buffer)?;
    kernel.set_arg("output_pitch", output.pitch as u32)?;
    kernel.set_arg("width", size[0] as u32)?;
    Ok(kernel.set_arg("height", size[1] as u32)?)
}

/// Declares the kernel parameters that `border.h` calls `PLACE`.
pub(crate) fn declare_place(builder: &mut KernelBuilder) {
    builder.arg_named("input_size", Int2::zero()).arg_named("origin", Int2::zero());
    builder.arg_named("first_output", 0_u32);
}

pub(crate) fn set_place(kernel: &Kernel, input_size: Size, region: Region) -> Result<()> {
    kernel.set_arg("input_size", int2(input_size))?;
    kernel.set_arg("origin", Int2::from(region.origin.map(|place| place as i32)))?;
    Ok(kernel.set_arg("first_output", region.first_output as u32)?)
}

pub(crate) fn int2(size: Size) -> Int2 {
    Int2::from(size.map(|side| side as i32))
}

/// Starts `items` work-items, rounded up to whole groups, whose global IDs begin at `first`.
///
/// # Safety
///
/// The kernel's arguments must keep those work-items within their buffers.
pub(crate) unsafe fn start<const N: usize>(
    name: &'static str,
    kernel: &Kernel,
    first: [usize; N],
    items: [usize; N],
    group: [usize; N],
) -> Result<Event>
where
    [usize; N]: Into<SpatialDims>,
{
    let items: [usize; N] = std::array::from_fn(|axis| items[axis].next_multiple_of(group[axis]));
    let mut event = Event::empty();
    let command = kernel.cmd().global_work_offset(first).global_work_size(items);
    // SAFETY: the caller guarantees that the work-items stay within their buffers.
    unsafe { command.local_work_size(group).enew(&mut event).enq()? };
    timeline::kernel(name, &event);
    // A driver may send all unflushed launches as one batch, which a display's watchdog would time as one.
    kernel.default_queue().map(Queue::flush).transpose()?;
    Ok(event)
}
