//! The host's side of the template: a matching `Rect<T>`, and the kernel for each `T`.

use std::mem::offset_of;
use std::ops::Mul;

use ocl::{Buffer, Event, Kernel, OclPrm, Program, Queue};
use sdk_common::verify::{self, Check};
use sdk_common::{DeviceInfo, Error, Result, memory, timeline};

/// A type that the kernel's template is instantiated for.
pub trait Side: OclPrm + bytemuck::Pod + Mul<Output = Self> {
    /// The kernel for this type.
    const KERNEL: &str;
}

impl Side for f32 {
    const KERNEL: &str = "AreaCalculation_float";
}

impl Side for i32 {
    const KERNEL: &str = "AreaCalculation_int";
}

/// The host's copy of the kernel's class. `repr(C)` keeps the fields in the same order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Rect<T> {
    length: T,
    width: T,
}

// SAFETY: two plain numbers of one type, with no padding.
unsafe impl<T: Side> OclPrm for Rect<T> {}

impl<T: Side> Rect<T> {
    /// A rectangle with these sides.
    pub fn new(length: T, width: T) -> Self {
        Self { length, width }
    }

    /// The area, worked out on the host.
    pub fn area(self) -> T {
        self.length * self.width
    }
}

/// Rectangles on a device, and the kernel that works out their areas.
pub struct Areas<T: Side> {
    kernel: Kernel,
    areas: Buffer<T>,
    layout: Buffer<u32>,
    group: usize,
}

impl<T: Side> Areas<T> {
    /// Uploads `rects`, and takes the kernel for `T` from `program`.
    pub fn new(
        program: &Program,
        device: &DeviceInfo,
        queue: &Queue,
        rects: &[Rect<T>],
    ) -> Result<Self> {
        let count = u32::try_from(rects.len()).map_err(Error::input("the number of rectangles"))?;
        let rects = memory::upload(queue, rects)?;
        let (areas, layout) = (memory::buffer(queue, rects.len())?, memory::buffer(queue, 3)?);
        memory::poison(&areas)?;
        memory::poison(&layout)?;

        let mut builder = Kernel::builder();
        builder.program(program).name(T::KERNEL).queue(queue.clone());
        builder.arg(&rects).arg(&areas).arg(count).arg(&layout);
        // SAFETY: `ocl` would mistake `Rect<int>*` for a pointer to int, because it matches types
        // by substring. `check_layout` compares the layouts instead.
        let kernel = unsafe { builder.disable_arg_type_check() }.build()?;
        let [group] = device.limits_for(&kernel)?.fit_group([crate::tuning::GROUP]);
        Ok(Self { kernel, areas, layout, group })
    }

    /// Starts the kernel.
    pub fn enqueue(&self) -> Result<Event> {
        let mut event = Event::empty();
        let global = self.areas.len().next_multiple_of(self.group);
        let launch = self.kernel.cmd().global_work_size(global).local_work_size(self.group);
        // SAFETY: the kernel touches `count` rectangles and areas, and three words of layout.
        unsafe { launch.enew(&mut event).enq()? };
        timeline::kernel(T::KERNEL, &event);
        Ok(event)
    }

    /// The buffer that the kernel writes the areas to.
    pub fn buffer(&self) -> &Buffer<T> {
        &self.areas
    }

    /// The areas, once the kernel has run.
    pub fn download(&self) -> Result<Vec<T>> {
        memory::download(&self.areas)
    }

    /// The class's size and its two fields' offsets, as the kernel reported them, and their
    /// comparison with Rust's.
    pub fn check_layout(&self) -> Result<(Vec<u32>, Check)> {
        let host = [size_of::<Rect<T>>(), offset_of!(Rect<T>, length), offset_of!(Rect<T>, width)];
        let device = memory::download(&self.layout)?;
        let check = verify::exact(&device, &host.map(|bytes| bytes as u32));
        Ok((device, check))
    }
}
