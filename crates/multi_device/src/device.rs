//! Everything that one device needs to run the kernel.

use ocl::{Buffer, Context, Event, Kernel, Program, Queue};
use sdk_common::{DeviceInfo, Error, Result, memory, timeline, timing};

use crate::Input;
use crate::tuning::GROUP;

/// A device that is ready to run the kernel.
pub struct Device {
    context: Context,
    queue: Queue,
    input: Buffer<Input>,
    output: Buffer<f32>,
    kernel: Kernel,
    group: usize,
    /// The launch in progress, and its number of elements.
    event: Option<(Event, usize)>,
}

/// What a device made of its part.
#[derive(Debug, Default)]
pub struct Outcome {
    /// One result for each element of the part.
    pub output: Vec<f32>,
    /// The kernel's time by the device's clock, if it ran and the driver knows.
    pub seconds: Option<f64>,
}

impl Device {
    /// Makes a queue, a kernel, and buffers for parts of up to `capacity` elements.
    pub fn new(
        info: &DeviceInfo,
        context: &Context,
        program: &Program,
        capacity: usize,
    ) -> Result<Self> {
        let queue = info.queue(context)?;
        let input = memory::buffer(&queue, capacity)?;
        let output = memory::buffer(&queue, capacity)?;
        // A kernel object holds its arguments, so devices cannot share one as they do a program.
        let kernel = Kernel::builder()
            .program(program)
            .name("grow")
            .queue(queue.clone())
            .arg(&input)
            .arg(&output)
            .arg_named("count", 0_u32)
            .build()?;
        let [group] = info.limits_for(&kernel)?.fit_group([GROUP]);
        Ok(Self { context: context.clone(), queue, input, output, kernel, group, event: None })
    }

    /// The context that the device works in.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Fills the output with NaN, so that an earlier result cannot pass for a new one.
    pub fn poison(&self) -> Result<()> {
        memory::poison(&self.output)
    }

    /// Uploads `part` and launches the kernel, without waiting for it.
    pub fn start(&mut self, part: &[Input]) -> Result<()> {
        self.event = None;
        if part.is_empty() {
            return Ok(()); // OpenCL 1.2 has no empty transfers or launches
        }
        let count = u32::try_from(part.len()).ok().filter(|_| part.len() <= self.input.len());
        self.kernel.set_arg(
            "count",
            count.ok_or(Error::Input("the part does not fit the buffers".into()))?,
        )?;
        memory::write(&self.input, part)?;

        let mut event = Event::empty();
        let launch = (self.kernel.cmd())
            .global_work_size(part.len().next_multiple_of(self.group))
            .local_work_size(self.group);
        // SAFETY: the kernel touches `count` elements, and both buffers hold that many.
        unsafe { launch.enew(&mut event).enq()? };
        timeline::kernel("grow", &event);
        self.event = Some((event, part.len()));
        // Without a flush, a driver may hold the launch back until someone waits for it.
        Ok(self.queue.flush()?)
    }

    /// Waits for the kernel, and downloads its results.
    pub fn finish(&mut self) -> Result<Outcome> {
        let Some((event, count)) = self.event.take() else {
            return Ok(Outcome::default());
        };
        event.wait_for()?;
        let mut output = memory::zeros(count)?;
        memory::read(&self.output, &mut output)?;
        Ok(Outcome { output, seconds: timing::device_seconds(&[event]) })
    }
}
