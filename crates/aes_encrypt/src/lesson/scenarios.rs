//! The OpenCL of each scenario: buffers, sub-buffers, migration and queues.

use std::slice;
use std::sync::{Mutex, PoisonError};

use aes_encrypt::{AesKernel, BLOCK, mirror};
use ocl::{Buffer, Event, MemFlags};
use sdk_common::memory::{self, Pinned};
use sdk_common::verify::Check;
use sdk_common::{Kind, Result, Row, timeline, timing};

use super::{Job, Worker};

/// With several queues a GPU uploads one chunk while it downloads another, and a CPU's cores start
/// on the next chunk while the last of them finish this one.
const LANES_PER_DEVICE: usize = 4;

/// One launch over data that is already on the device: the kernel's own speed.
pub fn kernel_alone(job: &Job, worker: &Worker) -> Result<Row> {
    let input = memory::upload(&worker.queue, &job.input)?;
    let output = memory::buffer(&worker.queue, input.len())?;
    memory::poison(&output)?;

    let mut kernel = worker.program.kernel(&worker.queue, &job.cipher)?;
    let timing = timing::measure(job.iterations, || {
        Ok(vec![kernel.enqueue(&input, &output, input.len(), 0)?])
    })?;
    let row = job.row(worker.program.rung(), slice::from_ref(worker), timing, 1).param("chunks", 1);
    Ok(row.checked(job.check(|| memory::download(&output))?))
}

/// Scenario 1: the chunks one after another on one device.
pub fn one_device(job: &Job, worker: &Worker) -> Result<Row> {
    let input = memory::upload(&worker.queue, &job.input)?;
    let output = memory::buffer(&worker.queue, input.len())?;
    memory::poison(&output)?;

    let pieces = sub_buffers(job, &input, &output)?;
    let mut kernel = worker.program.kernel(&worker.queue, &job.cipher)?;
    let timing = timing::measure(job.iterations, || enqueue_chunks(job, &mut kernel, &pieces))?;
    let row = job.row("one-cpu", slice::from_ref(worker), timing, 1);
    Ok(row.checked(job.check(|| memory::download(&output))?))
}

/// Scenario 2: devices that share a context take turns at the whole job. There is one input
/// buffer, and it moves to each of them before that one starts.
pub fn in_turn(job: &Job, workers: &[Worker]) -> Result<Row> {
    let input = memory::upload(&workers[0].queue, &job.input)?;
    let mut turns = Vec::new();
    for worker in workers {
        let output = memory::buffer(&worker.queue, input.len())?;
        memory::poison(&output)?;
        let kernel = worker.program.kernel(&worker.queue, &job.cipher)?;
        turns.push((kernel, sub_buffers(job, &input, &output)?, output));
    }

    let mut busy = vec![None; workers.len()];
    let timing = timing::measure_host(job.iterations, || {
        for ((worker, (kernel, pieces, _)), busy) in workers.iter().zip(&mut turns).zip(&mut busy) {
            migrate(&input, worker)?;
            let events = enqueue_chunks(job, kernel, pieces)?;
            events.iter().try_for_each(|event| event.wait_for())?;
            *busy = timing::device_seconds(&events);
        }
        Ok(())
    })?;

    let mut row = job.row("in-turn", workers, timing, workers.len());
    let mut checks = Vec::new();
    for ((worker, (_, _, output)), busy) in workers.iter().zip(&turns).zip(busy) {
        checks.extend(job.check(|| memory::download(output))?);
        row = row.part(&worker.device.name, 1.0, busy);
    }
    Ok(row.checked(checks.into_iter().reduce(Check::and)))
}

/// Scenario 3: every device in a context of its own, from host memory to host memory. Threads
/// take the chunks off one list, so each goes to whichever device is free.
pub fn together(job: &mut Job, workers: &[Worker]) -> Result<Row> {
    let mut output = Pinned::new(&workers[0].queue, job.input.len())?;
    let mut lanes = Vec::new();
    for worker in workers {
        for _ in 0..job.chunks.len().min(LANES_PER_DEVICE) {
            lanes.push(Lane::new(job, worker)?);
        }
    }

    let timing = timing::measure_host(job.iterations, || share_out(job, &mut lanes, &mut output))?;
    if job.is_checked() {
        // Chunks change hands between runs, so one device's answer could hide another's silence.
        // The run that is checked starts from a poisoned output.
        output.fill(0xff);
        share_out(job, &mut lanes, &mut output)?;
    }

    let mut row = job.row("together", workers, timing, 1).checked(job.check(|| Ok(&output[..]))?);
    for worker in workers {
        let own_lanes = lanes.iter().filter(|lane| std::ptr::eq(lane.worker, worker));
        let bytes: usize = own_lanes.map(|lane| lane.bytes).sum();
        row = row.part(&worker.device.name, bytes as f64 / job.input.len() as f64, None);
    }
    Ok(row)
}

/// One thread's means of using a device, and how much it took in the latest run.
struct Lane<'a> {
    worker: &'a Worker,
    kernel: AesKernel,
    /// The pair of buffers that every chunk goes through in turn. A sub-buffer for each chunk would
    /// do too, but NVIDIA's driver stalls for milliseconds at the first use of each.
    /// A CPU has none: it works on the host's memory where that lies.
    staging: Option<[Buffer<u8>; 2]>,
    bytes: usize,
}

impl<'a> Lane<'a> {
    fn new(job: &Job, worker: &'a Worker) -> Result<Self> {
        let queue = worker.device.queue(&worker.context)?;
        let mut staging = None;
        if worker.device.kind != Kind::Cpu {
            let longest = job.chunks.iter().map(|chunk| chunk.len()).fold(BLOCK, usize::max);
            let pair = [memory::buffer(&queue, longest)?, memory::buffer(&queue, longest)?];
            memory::poison(&pair[1])?;
            staging = Some(pair);
        }
        Ok(Self { worker, kernel: worker.program.kernel(&queue, &job.cipher)?, staging, bytes: 0 })
    }

    fn take(&mut self, source: &mut [u8], destination: &mut [u8], first_block: u64) -> Result<()> {
        let Worker { device, queue, .. } = self.worker;
        let buffers = match &self.staging {
            Some(pair) => pair.clone(),
            // SAFETY: only this lane has the chunk, and the buffers end with this call.
            None => unsafe {
                [mirror(device, queue, source)?, mirror(device, queue, destination)?]
            },
        };
        self.bytes += source.len();
        self.kernel.round_trip(source, buffers.each_ref(), destination, first_block)
    }
}

fn share_out(job: &mut Job, lanes: &mut [Lane], mut output: &mut [u8]) -> Result<()> {
    let mut input = &mut job.input[..];
    let list = Mutex::new(job.chunks.iter().map_while(|chunk| {
        let source = input.split_off_mut(..chunk.len())?;
        let destination = output.split_off_mut(..chunk.len())?;
        Some((source, destination, (chunk.start / BLOCK) as u64))
    }));
    let next = || list.lock().unwrap_or_else(PoisonError::into_inner).next();

    let work = |lane: &mut Lane| -> Result<()> {
        lane.bytes = 0;
        while let Some((source, destination, first_block)) = next() {
            lane.take(source, destination, first_block)?;
        }
        Ok(())
    };
    sdk_common::on_threads(lanes, work).map(drop)
}

/// Each chunk's window onto the input and onto the output. Nothing is copied.
fn sub_buffers(job: &Job, input: &Buffer<u8>, output: &Buffer<u8>) -> Result<Vec<[Buffer<u8>; 2]>> {
    let inherit = Some(MemFlags::empty());
    let windows = job.chunks.iter().map(|chunk| {
        let window =
            |whole: &Buffer<u8>| whole.create_sub_buffer(inherit, chunk.start, chunk.len());
        Ok([window(input)?, window(output)?])
    });
    windows.collect()
}

fn enqueue_chunks(
    job: &Job,
    kernel: &mut AesKernel,
    pieces: &[[Buffer<u8>; 2]],
) -> Result<Vec<Event>> {
    let launches = job.chunks.iter().zip(pieces).map(|(chunk, [input, output])| {
        kernel.enqueue(input, output, chunk.len(), (chunk.start / BLOCK) as u64)
    });
    launches.collect()
}

/// Moves a buffer to a device now. Left alone, the driver would do so inside the first launch.
fn migrate(buffer: &Buffer<u8>, worker: &Worker) -> Result<()> {
    let (buffers, flags) =
        (slice::from_ref(buffer.as_core()), ocl::flags::MemMigrationFlags::empty());
    let mut event = Event::empty();
    ocl::core::enqueue_migrate_mem_objects(
        &worker.queue,
        buffers,
        flags,
        None::<Event>,
        Some(&mut event),
        None,
    )?;
    timeline::transfer("migrate", &event);
    Ok(event.wait_for()?)
}
