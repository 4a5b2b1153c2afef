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

use ocl::{Buffer, Event, EventList, MapFlags, MemFlags, MemMap, OclPrm, Program, Queue};
use sdk_common::{DeviceInfo, Kernel, Result, memory, timeline, timing};

use crate::setup::{Input, Runner};
use crate::worker::GROUP;

/// The pieces that a part is cut into. The first upload and the last download overlap with nothing, so
/// more pieces waste less time there. But each launch is then shorter.
const PIECES: usize = 4;

pub struct Pipeline<'a> {
    part: &'a [Input],
    uploads: Queue,
    kernels: Queue,
    downloads: Queue,
    pinned_input: MemMap<Input>,
    pinned_output: MemMap<f32>,
    slots: [Slot; 2],
    kernel: Kernel,
    group: usize,
    /// The upload, the launch and the download of each piece in the latest run.
    commands: Vec<[Event; 3]>,
}

/// Room for one piece, and the last commands that used it.
struct Slot {
    input: Buffer<Input>,
    output: Buffer<f32>,
    computed: Option<Event>,
    downloaded: Option<Event>,
}

impl<'a> Pipeline<'a> {
    pub fn new(device: &DeviceInfo, program: &Program, part: &'a [Input]) -> Result<Self> {
        let (uploads, kernels, downloads) = (device.open()?, device.open()?, device.open()?);
        let piece_len = part.len().div_ceil(PIECES);
        let slot = || -> Result<Slot> {
            // A buffer's transfers go to the queue that it was made with.
            let input = memory::buffer(&uploads, piece_len)?;
            let output = memory::buffer(&downloads, piece_len)?;
            memory::poison(&output)?;
            Ok(Slot { input, output, computed: None, downloaded: None })
        };
        let slots = [slot()?, slot()?];
        let kernel = sdk_common::kernel(program, "grow", &kernels)
            .arg(&slots[0].input)
            .arg(&slots[0].output)
            .arg(0_u32)
            .build()?;
        let [group] = device.limits_for(&kernel)?.fit_group([GROUP]);
        let (pinned_input, pinned_output) =
            (pin(&uploads, part.len())?, pin(&downloads, part.len())?);
        Ok(Self {
            part,
            uploads,
            kernels,
            downloads,
            pinned_input,
            pinned_output,
            slots,
            kernel,
            group,
            commands: Vec::new(),
        })
    }

    /// Enqueues every command for the part, and waits for none.
    ///
    /// # Safety
    ///
    /// [`finish`](Self::finish) must come next, whatever this returns.
    unsafe fn start(&mut self) -> Result<()> {
        self.commands.clear();
        self.pinned_input.copy_from_slice(self.part);
        let piece_len = self.slots[0].input.len();
        for (piece, results) in
            self.pinned_input.chunks(piece_len).zip(self.pinned_output.chunks_mut(piece_len))
        {
            let slot = &mut self.slots[self.commands.len() % 2];

            let mut uploaded = Event::empty();
            let upload = slot.input.write(piece).ewait(slot.computed.as_ref());
            // SAFETY: nothing touches the pinned memory until the queues are finished.
            unsafe { upload.block(false).enew(&mut uploaded).enq()? };
            timeline::transfer("upload", &uploaded);

            // A launch takes its arguments as they are now, so they can change for the next.
            self.kernel.set_arg(0, &slot.input)?;
            self.kernel.set_arg(1, &slot.output)?;
            self.kernel.set_arg(2, piece.len() as u32)?;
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
            self.commands.push([uploaded, computed, downloaded]);
        }
        Ok(())
    }

    /// Waits for all three queues, even if one of them fails.
    fn finish(&self) -> Result<()> {
        let outcomes = [&self.uploads, &self.kernels, &self.downloads].map(Queue::finish);
        outcomes.into_iter().collect::<ocl::Result<()>>()?;
        // Waiting for each command reports one that failed, which finishing its queue does not.
        Ok(self.commands.iter().flatten().try_for_each(|event| event.wait_for())?)
    }
}

impl Runner for Pipeline<'_> {
    fn poison(&mut self) -> Result<()> {
        self.pinned_output.fill(f32::NAN);
        self.slots.iter().try_for_each(|slot| memory::poison(&slot.output))
    }

    fn results(&self) -> &[f32] {
        &self.pinned_output
    }

    fn kernel_seconds(&self) -> Option<f64> {
        timing::device_seconds(&Vec::from_iter(
            self.commands.iter().map(|[_, launch, _]| launch.clone()),
        ))
    }
}

/// Pinned host memory for `len` elements: a buffer that the driver allocates there, kept mapped.
fn pin<T: OclPrm>(queue: &Queue, len: usize) -> Result<MemMap<T>> {
    let flags = MemFlags::READ_WRITE | MemFlags::ALLOC_HOST_PTR;
    let buffer = Buffer::<T>::builder().queue(queue.clone()).flags(flags).len(len).build()?;
    // SAFETY: nothing else has the buffer, so this is its only mapping and its only use.
    Ok(unsafe { buffer.map().flags(MapFlags::READ | MapFlags::WRITE).enq()? })
}

/// Runs every pipeline from one thread, which waits only at the very end.
pub fn run_all(pipelines: &mut [Pipeline]) -> Result<()> {
    // An early return would free memory that a device is still writing, so an error waits too.
    // SAFETY: every pipeline is finished just below.
    let started = pipelines.iter_mut().try_for_each(|pipeline| unsafe { pipeline.start() });
    let finished = Vec::from_iter(pipelines.iter().map(Pipeline::finish));
    started.and(finished.into_iter().collect())
}
