//! The scenarios whose data stays on the devices: buffers, sub-buffers and migration.

use std::slice;

use aes_encrypt::{AesKernel, BLOCK};
use ocl::{Buffer, Event, MemFlags};
use sdk_common::verify::Check;
use sdk_common::{Meter, Result, Row, memory, timeline, timing};

use super::{Job, ReadyDevice};

/// Measures the kernel's own speed, with one launch over data that is already on the device.
pub fn kernel_alone(job: &Job, ready: &ReadyDevice, meter: &Meter) -> Result<Row> {
    let input = memory::upload(&ready.queue, &job.input)?;
    let output = memory::buffer(&ready.queue, input.len())?;
    let mut kernel = ready.program.kernel(&ready.queue, &job.cipher)?;

    let launch = || Ok(vec![kernel.enqueue(&input, &output, input.len(), 0)?]);
    let check = || Ok(job.check(&memory::download(&output)?));
    let (timing, check) = meter.on_device(&ready.device, &output, launch, check)?;
    let row = job.row(ready.program.rung(), slice::from_ref(ready), timing, 1);
    Ok(row.param("chunks", 1).checked(check))
}

/// Scenario 1: the chunks one after another on one device.
pub fn one_device(job: &Job, ready: &ReadyDevice) -> Result<Row> {
    let input = memory::upload(&ready.queue, &job.input)?;
    let output = memory::buffer(&ready.queue, input.len())?;
    let pieces = sub_buffers(job, &input, &output)?;
    let mut kernel = ready.program.kernel(&ready.queue, &job.cipher)?;

    let launch = || enqueue_chunks(job, &mut kernel, &pieces);
    let check = || Ok(job.check(&memory::download(&output)?));
    let (timing, check) = job.meter.on_device(&ready.device, &output, launch, check)?;
    Ok(job.row("one-cpu", slice::from_ref(ready), timing, 1).checked(check))
}

/// Scenario 2: devices that share a context take turns at the whole job. There is one input buffer,
/// which migrates to each device before that device starts.
pub fn in_turn(job: &Job, team: &[ReadyDevice]) -> Result<Row> {
    let input = memory::upload(&team[0].queue, &job.input)?;
    let (mut turns, mut outputs) = (Vec::new(), Vec::new());
    for ready in team {
        let output = memory::buffer(&ready.queue, input.len())?;
        let kernel = ready.program.kernel(&ready.queue, &job.cipher)?;
        turns.push((ready, kernel, sub_buffers(job, &input, &output)?));
        outputs.push(output);
    }

    let mut busy = vec![None; team.len()];
    let run = |_: &mut ()| {
        for ((ready, kernel, pieces), busy) in turns.iter_mut().zip(&mut busy) {
            migrate(&input, ready)?;
            let events = enqueue_chunks(job, kernel, pieces)?;
            events.iter().try_for_each(|event| event.wait_for())?;
            *busy = timing::device_seconds(&events);
        }
        Ok(())
    };
    let poison = |_: &mut ()| outputs.iter().try_for_each(memory::poison);
    let check = |_: &()| {
        let add = |all: Check, output| Ok(all.and(job.check(&memory::download(output)?)));
        outputs.iter().try_fold(Check::default(), add)
    };
    let (timing, check) = job.meter.on_host(&mut (), poison, run, check)?;

    let mut row = job.row("in-turn", team, timing, team.len()).checked(check);
    for (ready, busy) in team.iter().zip(busy) {
        row = row.part(&ready.device.name, 1.0, busy);
    }
    Ok(row)
}

/// A sub-buffer of the input and a sub-buffer of the output for each chunk. Nothing is copied.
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

/// Moves a buffer to a device, and waits. Without this call, the driver would move the buffer
/// during the first launch.
fn migrate(buffer: &Buffer<u8>, ready: &ReadyDevice) -> Result<()> {
    let (buffers, flags) =
        (slice::from_ref(buffer.as_core()), ocl::flags::MemMigrationFlags::empty());
    let mut event = Event::empty();
    ocl::core::enqueue_migrate_mem_objects(
        &ready.queue,
        buffers,
        flags,
        None::<Event>,
        Some(&mut event),
        None,
    )?;
    timeline::transfer("migrate", &event);
    Ok(event.wait_for()?)
}
