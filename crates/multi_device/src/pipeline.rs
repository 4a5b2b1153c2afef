//! One device with three queues, so that it uploads, computes and downloads at the same time.
//!
//! The part is cut into pieces, which take turns in two slots. Commands on different queues have
//! no order of their own, so each names the events that it must wait for:
//!
//! ```text
//! upload n     waits for  kernel n - 2               which read the slot's input
//! kernel n     waits for  upload n, download n - 2   which read the slot's output
//! download n   waits for  kernel n
//! ```
//!
//! A GPU copies beside a kernel only to and from pinned memory, so the part passes through that.

use ocl::{Buffer, Event, EventList, Kernel, MapFlags, MemFlags, MemMap, OclPrm, Queue};
use sdk_common::{Compiler, DeviceInfo, Error, Result, memory, timeline, timing};

use crate::tuning::{GROUP, PIECES};
use crate::{Input, Job, Outcome};

/// A device that is ready to take its part in overlapping pieces.
pub struct Pipeline {
    uploads: Queue,
    kernels: Queue,
    downloads: Queue,
    pinned_input: MemMap<Input>,
    pinned_output: MemMap<f32>,
    slots: [Slot; 2],
    kernel: Kernel,
    group: usize,
}

/// Room for one piece, and the last commands that used it.
struct Slot {
    input: Buffer<Input>,
    output: Buffer<f32>,
    computed: Option<Event>,
    downloaded: Option<Event>,
}

impl Pipeline {
    /// Builds the kernel, and makes queues and buffers for parts of up to `capacity` elements.
    pub fn new(compiler: &Compiler, info: &DeviceInfo, job: Job, capacity: usize) -> Result<Self> {
        let (uploads, kernels, downloads) = (info.open()?, info.open()?, info.open()?);
        let program =
            compiler.build(&kernels.context(), &[info], "grow.cl", &job.build_options())?;
        let kernel = Kernel::builder()
            .program(&program)
            .name("grow")
            .queue(kernels.clone())
            .arg_named("input", None::<&Buffer<Input>>)
            .arg_named("output", None::<&Buffer<f32>>)
            .arg_named("count", 0_u32)
            .build()?;
        let [group] = info.limits_for(&kernel)?.fit_group([GROUP]);

        let piece_len = capacity.div_ceil(PIECES).min(u32::MAX as usize);
        let slot = || -> Result<Slot> {
            // A buffer's transfers go to the queue that it was made with.
            let input = memory::buffer(&uploads, piece_len)?;
            let output = memory::buffer(&downloads, piece_len)?;
            memory::poison(&output)?;
            Ok(Slot { input, output, computed: None, downloaded: None })
        };
        let slots = [slot()?, slot()?];
        let (pinned_input, pinned_output) = (pin(&uploads, capacity)?, pin(&downloads, capacity)?);
        Ok(Self { uploads, kernels, downloads, pinned_input, pinned_output, slots, kernel, group })
    }

    /// Fills the outputs with NaN, so that an earlier result cannot pass for a new one.
    pub fn poison(&mut self) -> Result<()> {
        self.pinned_output.fill(f32::NAN);
        self.slots.iter().try_for_each(|slot| memory::poison(&slot.output))
    }

    /// Enqueues every command for `part`, waits for none, and returns them all.
    ///
    /// # Safety
    ///
    /// [`finish`](Self::finish) must come next, whatever this returns.
    unsafe fn start(&mut self, part: &[Input]) -> Result<Vec<[Event; 3]>> {
        if part.len() > self.pinned_input.len() {
            return Err(Error::Input("the part does not fit the buffers".into()));
        }
        let pinned = &mut self.pinned_input[..part.len()];
        pinned.copy_from_slice(part);
        let results = &mut self.pinned_output[..part.len()];

        let piece_len = part.len().div_ceil(PIECES).clamp(1, self.slots[0].input.len());
        let mut commands = Vec::new();
        for (piece, results) in pinned.chunks(piece_len).zip(results.chunks_mut(piece_len)) {
            let slot = &mut self.slots[commands.len() % 2];

            let mut uploaded = Event::empty();
            let upload = slot.input.write(piece).ewait(slot.computed.as_ref());
            // SAFETY: nothing touches the pinned memory until the queues are finished.
            unsafe { upload.block(false).enew(&mut uploaded).enq()? };
            timeline::transfer("upload", &uploaded);

            // A launch takes its arguments as they are now, so they can change for the next.
            self.kernel.set_arg("input", &slot.input)?;
            self.kernel.set_arg("output", &slot.output)?;
            self.kernel.set_arg("count", piece.len() as u32)?;
            let mut wait_list = EventList::from(vec![uploaded.clone()]);
            if let Some(downloaded) = &slot.downloaded {
                wait_list.push(downloaded.clone());
            }
            let mut computed = Event::empty();
            let items = piece.len().next_multiple_of(self.group);
            let launch = self.kernel.cmd().global_work_size(items).local_work_size(self.group);
            // SAFETY: the kernel touches `count` elements, and the slot holds that many.
            unsafe { launch.ewait(&wait_list).enew(&mut computed).enq()? };
            timeline::kernel("grow", &computed);

            let mut downloaded = Event::empty();
            let download = slot.output.read(results).ewait(&computed);
            // SAFETY: as for the upload.
            unsafe { download.block(false).enew(&mut downloaded).enq()? };
            timeline::transfer("download", &downloaded);

            // A queue may wait for ever on a command that another has not yet sent to the device.
            [&self.uploads, &self.kernels, &self.downloads]
                .into_iter()
                .try_for_each(Queue::flush)?;
            (slot.computed, slot.downloaded) = (Some(computed.clone()), Some(downloaded.clone()));
            commands.push([uploaded, computed, downloaded]);
        }
        Ok(commands)
    }

    /// Waits for all three queues, even if one of them fails.
    fn finish(&self) -> Result<()> {
        let outcomes = [&self.uploads, &self.kernels, &self.downloads].map(Queue::finish);
        Ok(outcomes.into_iter().collect::<ocl::Result<()>>()?)
    }
}

/// Pinned host memory for `len` elements: a buffer that the driver allocates there, kept mapped.
fn pin<T: OclPrm>(queue: &Queue, len: usize) -> Result<MemMap<T>> {
    let flags = MemFlags::READ_WRITE | MemFlags::ALLOC_HOST_PTR;
    let buffer = Buffer::<T>::builder().queue(queue.clone()).flags(flags).len(len).build()?;
    // SAFETY: nothing else has the buffer, so this is its only mapping and its only use.
    Ok(unsafe { buffer.map().flags(MapFlags::READ | MapFlags::WRITE).enq()? })
}

/// Gives each pipeline its part. One thread drives them all, and waits only at the very end.
pub fn pipelined(pipelines: &mut [Pipeline], parts: &[&[Input]]) -> Result<Vec<Outcome>> {
    if pipelines.len() != parts.len() {
        return Err(Error::Input("give one part for each device".into()));
    }
    // An early return would free memory that a device is still writing, so errors wait too.
    let mut started = Vec::new();
    for (pipeline, part) in pipelines.iter_mut().zip(parts) {
        // SAFETY: every pipeline is finished just below.
        started.push(unsafe { pipeline.start(part) });
    }
    let finished: Vec<_> = pipelines.iter().map(Pipeline::finish).collect();
    finished.into_iter().collect::<Result<()>>()?;

    let mut outcomes = Vec::new();
    for ((commands, pipeline), part) in started.into_iter().zip(pipelines).zip(parts) {
        let commands = commands?;
        // Waiting for each command shows a failed one, which finishing its queue does not.
        commands.iter().flatten().try_for_each(|event| event.wait_for())?;
        let kernels: Vec<_> = commands.into_iter().map(|[_, computed, _]| computed).collect();
        let output = pipeline.pinned_output[..part.len()].to_vec();
        outcomes.push(Outcome { output, seconds: timing::device_seconds(&kernels) });
    }
    Ok(outcomes)
}
