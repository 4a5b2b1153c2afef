//! One device with one queue, and everything that it needs to compute its part.

use std::slice;

use ocl::{Buffer, Event, Program, Queue};
use sdk_common::{DeviceInfo, Kernel, Result, launch, memory, timing};

use crate::setup::{Input, Runner};

/// The work-items in a group, where the device allows that many.
pub const GROUP: usize = 64;

pub struct Worker<'a> {
    part: &'a [Input],
    results: Vec<f32>,
    queue: Queue,
    input: Buffer<Input>,
    output: Buffer<f32>,
    /// A kernel object holds its arguments, so devices cannot share one as they can a program.
    kernel: Kernel,
    group: usize,
    latest_launch: Option<Event>,
}

impl<'a> Worker<'a> {
    pub fn new(
        device: &DeviceInfo,
        queue: Queue,
        program: &Program,
        part: &'a [Input],
    ) -> Result<Self> {
        let (input, output) =
            (memory::buffer(&queue, part.len())?, memory::buffer(&queue, part.len())?);
        let kernel = sdk_common::kernel(program, "grow", &queue)
            .arg(&input)
            .arg(&output)
            .arg(part.len() as u32)
            .build()?;
        let [group] = device.limits_for(&kernel)?.fit_group([GROUP]);
        Ok(Self {
            part,
            results: memory::zeros(part.len())?,
            queue,
            input,
            output,
            kernel,
            group,
            latest_launch: None,
        })
    }

    /// Uploads the part and launches the kernel, without waiting for the kernel.
    pub fn start(&mut self) -> Result<()> {
        memory::write(&self.input, self.part)?;
        let global = self.part.len().next_multiple_of(self.group);
        // SAFETY: the kernel touches as many elements as both buffers hold.
        self.latest_launch = Some(unsafe { launch(&self.kernel, [global], [self.group])? });
        // Without a flush, a driver may hold the launch back until someone waits for it.
        Ok(self.queue.flush()?)
    }

    /// Waits for the kernel, and downloads its results.
    pub fn finish(&mut self) -> Result<()> {
        self.latest_launch.iter().try_for_each(|event| event.wait_for())?;
        memory::read(&self.output, &mut self.results)
    }
}

impl Runner for Worker<'_> {
    fn poison(&mut self) -> Result<()> {
        self.results.fill(f32::NAN);
        memory::poison(&self.output)
    }

    fn results(&self) -> &[f32] {
        &self.results
    }

    fn kernel_seconds(&self) -> Option<f64> {
        timing::device_seconds(slice::from_ref(self.latest_launch.as_ref()?))
    }
}
