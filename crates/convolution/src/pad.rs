//! Giving a plane its border on the device.

use ocl::{Buffer, Event, Kernel, Queue};
use sdk_common::{Compiler, DeviceInfo, Result, memory, timeline};

use crate::plane::{kernel_builder, set_images};
use crate::{Border, Filter, Plane, Size};

pub(crate) struct Pad {
    kernel: Kernel,
    group: Size,
    queue: Queue,
    border: Border,
}

impl Pad {
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        border: Border,
    ) -> Result<Self> {
        let program = compiler.build(&queue.context(), &[device], "pad.cl", "")?;
        let kernel = kernel_builder(&program, "pad", queue)
            .arg_named("columns", None::<&Buffer<i32>>)
            .arg_named("rows", None::<&Buffer<i32>>)
            .build()?;
        let group = device.limits_for(&kernel)?.fit_group([64, 4]);
        Ok(Self { kernel, group, queue: queue.clone(), border })
    }

    pub fn enqueue(&self, image: &Plane, filter: &Filter) -> Result<(Plane, Event)> {
        let upload_sources = |axis: usize| {
            let (len, centre) = (image.size()[axis], filter.centre()[axis]);
            let source = |place| self.border.source(place, centre, len).map_or(-1, |i| i as i32);
            memory::upload(
                &self.queue,
                &Vec::from_iter((0..len + filter.size()[axis] - 1).map(source)),
            )
        };
        let (columns, rows) = (upload_sources(0)?, upload_sources(1)?);
        let padded = Plane::new(&self.queue, [columns.len(), rows.len()])?;

        set_images(&self.kernel, image, &padded)?;
        self.kernel.set_arg("columns", &columns)?;
        self.kernel.set_arg("rows", &rows)?;
        let global = [0, 1].map(|axis| padded.size()[axis].next_multiple_of(self.group[axis]));
        let mut event = Event::empty();
        let launch = self.kernel.cmd().global_work_size(global).local_work_size(self.group);
        // SAFETY: there is a source for each padded column and row, and it is within the image.
        unsafe { launch.enew(&mut event).enq()? };
        timeline::kernel("pad", &event);
        Ok((padded, event))
    }
}
