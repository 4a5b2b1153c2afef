//! The launches of `convert.cl`: one channel of stored pixels into a plane, and back.

use ocl::{Buffer, Event, Kernel, OclPrm};
use sdk_common::Result;

use super::reach::{Rect, runs};
use super::{Layout, Sample, Storage};
use crate::executor::Executor;
use crate::launch;
use crate::tuning;
use crate::{Plane, Size};

/// An image in a device buffer, as it is stored.
pub(crate) struct Stored<'a, T: OclPrm> {
    pub buffer: &'a Buffer<T>,
    pub size: Size,
}

pub(crate) struct Convert {
    unpack: Kernel,
    pack: Kernel,
    /// The work-items in a group, and the values that each of them moves.
    shape: [usize; 2],
    channels: usize,
    /// Whether the planes are transposed, so that the image's columns are the planes' rows.
    is_turned: bool,
}

impl Convert {
    /// Builds the `unpack` and `pack` kernels. `pack` counts the values that the output cannot hold
    /// in `clipped`.
    pub fn build<I: Sample, O: Sample>(
        executor: &Executor,
        layout: Layout,
        is_turned: bool,
        clipped: &Buffer<u32>,
    ) -> Result<Self> {
        let (program, recipe) = executor.build(|limits| {
            let shape = tuning::convert_shape(executor.is_cpu(), limits);
            Ok(tuning::convert(shape, Storage::of::<I, O>(layout), is_turned))
        })?;
        let [_, run] = tuning::convert_shape(executor.is_cpu(), &executor.device.limits);

        let (mut unpack, mut pack) =
            (executor.kernel(&program, "unpack"), executor.kernel(&program, "pack"));
        unpack.arg_named("stored", None::<&Buffer<I>>);
        pack.arg_named("stored", None::<&Buffer<O>>);
        for builder in [&mut unpack, &mut pack] {
            builder.arg_named("stored_start", 0_u32).arg_named("stored_pitch", 0_u32);
            builder.arg_named("stored_step", 0_u32);
            builder.arg_named("plane", None::<&Buffer<f32>>).arg_named("plane_start", 0_u32);
            builder.arg_named("plane_pitch", 0_u32).arg_named("width", 0_u32);
        }
        let (unpack, pack) = (unpack.build()?, pack.arg(layout.divisor).arg(clipped).build()?);
        let shape = [recipe.group[0], run];
        Ok(Self { unpack, pack, shape, channels: layout.channels, is_turned })
    }

    /// Swaps x and y if the planes are transposed.
    pub fn turn<T>(&self, [x, y]: [T; 2]) -> [T; 2] {
        if self.is_turned { [y, x] } else { [x, y] }
    }

    /// Fills `plane` from one channel of `rect`.
    pub fn unpack<T: Sample>(
        &self,
        image: &Stored<T>,
        channel: usize,
        rect: &Rect,
        plane: &Plane,
    ) -> Result<Vec<Event>> {
        self.enqueue("unpack", &self.unpack, image, channel, rect, plane)
    }

    /// Fills one channel of `rect` from `plane`.
    pub fn pack<T: Sample>(
        &self,
        image: &Stored<T>,
        channel: usize,
        rect: &Rect,
        plane: &Plane,
    ) -> Result<Vec<Event>> {
        self.enqueue("pack", &self.pack, image, channel, rect, plane)
    }

    fn enqueue<T: Sample>(
        &self,
        name: &'static str,
        kernel: &Kernel,
        image: &Stored<T>,
        channel: usize,
        rect: &Rect,
        plane: &Plane,
    ) -> Result<Vec<Event>> {
        let [stored_step, stored_pitch] = self.turn([self.channels, self.channels * image.size[0]]);
        kernel.set_arg("stored", image.buffer)?;
        kernel.set_arg("stored_pitch", stored_pitch as u32)?;
        kernel.set_arg("stored_step", stored_step as u32)?;
        kernel.set_arg("plane", plane.buffer())?;
        kernel.set_arg("plane_pitch", plane.pitch() as u32)?;

        // A rectangle that wraps round an edge of the image takes a launch for each side.
        let mut events = Vec::new();
        for (top, rows) in runs(&rect[1], image.size[1]) {
            for (left, columns) in runs(&rect[0], image.size[0]) {
                let first_pixel = rows.start * image.size[0] + columns.start;
                let [x, y] = self.turn([left, top]);
                let [width, height] = self.turn([columns.len(), rows.len()]);
                kernel.set_arg("stored_start", (first_pixel * self.channels + channel) as u32)?;
                kernel.set_arg("plane_start", (y * plane.pitch() + x) as u32)?;
                kernel.set_arg("width", width as u32)?;
                let [group, run] = self.shape;
                let items = [width.div_ceil(run), height];
                // SAFETY: the run lies within the image, and the plane has the rectangle's size.
                events.push(unsafe { launch::start(name, kernel, [0; 2], items, [group, 1])? });
            }
        }
        Ok(events)
    }
}
