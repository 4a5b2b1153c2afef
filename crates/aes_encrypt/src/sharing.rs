//! Three ways to work on a message in chunks, all with the `tables` kernel: sub-buffers, a buffer
//! that moves between devices, and a list of chunks that all devices take from.

use std::ops::Range;
use std::slice;
use std::sync::Mutex;

use ocl::flags::MemMigrationFlags;
use ocl::{Buffer, Event, MemFlags, Queue};
use sdk_common::verify::Check;
use sdk_common::{DeviceInfo, Error, Kind, Report, Result, Row, memory, timeline, timing};

use crate::setup::{AesKernel, Setup};

/// One CPU device takes the chunks one after another. Each chunk is a sub-buffer.
pub fn one_cpu(setup: &Setup) -> Result<Row> {
    let cpu = setup.devices.iter().find(|device| device.kind == Kind::Cpu);
    let cpu = cpu.ok_or(Error::Unavailable("no CPU device is among those chosen".into()))?;
    let (queue, program) =
        (cpu.open()?, setup.compiler.build_on(cpu, "tables.cl", &setup.cipher.defines())?);
    let input = memory::upload(&queue, &setup.message)?;
    let output = memory::buffer::<u8>(&queue, input.len())?;
    let (kernel, pieces) = (
        setup.kernel(cpu, &queue, &program, [&input, &output])?,
        sub_buffers(setup, &input, &output)?,
    );

    let compare = || Ok(setup.compare(&memory::download(&output)?));
    let (timing, check) =
        setup.meter.on_device(cpu, &output, || launch_all(&kernel, &pieces), compare)?;
    Ok(describe(setup, setup.row("one-cpu", &cpu.name, timing, 1))
        .section(Report::ON_DEVICE)
        .checked(check))
}

/// Devices that share a context each encrypt the whole message, one after another. There is one input
/// buffer, which migrates to each device before that device starts.
pub fn in_turn(setup: &Setup) -> Result<Row> {
    // The GPUs take part, if there are any. A context can hold only the devices of one platform.
    let first = &setup.devices[0];
    let is_alike = |device: &DeviceInfo| {
        device.kind == first.kind && device.platform.as_ptr() == first.platform.as_ptr()
    };
    let mut devices = setup.devices.clone();
    devices.retain(is_alike);
    if devices.len() == 1 && first.kind == Kind::Cpu {
        devices = first.split(2)?;
    }
    let context = sdk_common::context(&Vec::from_iter(&devices))?;

    let input = memory::upload(&devices[0].queue(&context)?, &setup.message)?;
    let (mut turns, mut outputs) = (Vec::new(), Vec::new());
    for device in &devices {
        let queue = device.queue(&context)?;
        let program =
            setup.compiler.build(&context, &[device], "tables.cl", &setup.cipher.defines())?;
        let output = memory::buffer::<u8>(&queue, input.len())?;
        let kernel = setup.kernel(device, &queue, &program, [&input, &output])?;
        turns.push((queue, kernel, sub_buffers(setup, &input, &output)?));
        outputs.push(output);
    }

    let mut kernel_seconds = vec![None; devices.len()];
    let encrypt = |_: &mut ()| {
        for ((queue, kernel, pieces), seconds) in turns.iter().zip(&mut kernel_seconds) {
            migrate(&input, queue)?;
            let events = launch_all(kernel, pieces)?;
            events.iter().try_for_each(|event| event.wait_for())?;
            *seconds = timing::device_seconds(&events);
        }
        Ok(())
    };
    let poison = |_: &mut ()| outputs.iter().try_for_each(memory::poison);
    let add = |all: Check, output| Ok(all.and(setup.compare(&memory::download(output)?)));
    let compare = |_: &()| outputs.iter().try_fold(Check::default(), add);
    let (timing, check) = setup.meter.on_host(&mut (), poison, encrypt, compare)?;

    let mut row = setup.row("in-turn", &first.name, timing, devices.len());
    for (device, seconds) in devices.iter().zip(kernel_seconds) {
        row = row.part(&device.name, 1.0, seconds);
    }
    Ok(describe(setup, row).section(Report::ON_DEVICE).checked(check))
}

/// All the devices share the message. Each has a thread, which takes one chunk after another off a
/// common list, so a faster device takes more of them. The time includes the transfers.
pub fn shared(setup: &Setup) -> Result<Row> {
    // A lone device is split in two, where its driver can, so that there is something to share with.
    let devices = match &setup.devices[..] {
        [lone] => lone.split(2).unwrap_or_else(|_| setup.devices.clone()),
        several => several.to_vec(),
    };
    let (chunks, bytes) = (setup.chunks(), setup.message.len());

    // A kernel object holds its arguments, so each thread needs its own, with a queue and a buffer.
    let mut workers = Vec::new();
    for device in &devices {
        let (queue, program) = (
            device.open()?,
            setup.compiler.build_on(device, "tables.cl", &setup.cipher.defines())?,
        );
        let buffer = memory::buffer::<u8>(&queue, chunks[0].len())?;
        workers.push((setup.kernel(device, &queue, &program, [&buffer, &buffer])?, buffer));
    }

    let mut bytes_taken = Vec::new();
    let encrypt = |output: &mut Vec<u8>| {
        let list = Mutex::new(chunks.iter().cloned().zip(output.chunks_mut(chunks[0].len())));
        let next_chunk = || list.lock().ok()?.next();
        bytes_taken = sdk_common::on_threads(&mut workers, |(kernel, buffer)| {
            let mut taken = 0;
            while let Some((chunk, result)) = next_chunk() {
                memory::write(buffer, &setup.message[chunk.clone()])?;
                let event = kernel.launch([buffer, buffer], chunk)?;
                // The queue keeps its order, so the download waits for the kernel.
                memory::read(buffer, result)?;
                event.wait_for()?; // This reports a kernel that failed.
                taken += result.len();
            }
            Ok(taken)
        })?;
        Ok(())
    };
    let poison = |output: &mut Vec<u8>| {
        output.fill(0xff);
        Ok(())
    };
    let compare = |output: &Vec<u8>| Ok(setup.compare(output));
    let (timing, check) = setup.meter.on_host(&mut vec![0; bytes], poison, encrypt, compare)?;

    let mut row = setup.row("shared", &setup.devices[0].name, timing, 1);
    for (device, taken) in devices.iter().zip(bytes_taken) {
        row = row.part(&device.name, taken as f64 / bytes as f64, None);
    }
    Ok(describe(setup, row).section(Report::FROM_HOST).checked(check))
}

/// A chunk of the message, and the sub-buffers of the input and the output that hold it.
type Piece = (Range<usize>, [Buffer<u8>; 2]);

/// A sub-buffer is a view of part of a buffer, so this copies nothing.
fn sub_buffers(setup: &Setup, input: &Buffer<u8>, output: &Buffer<u8>) -> Result<Vec<Piece>> {
    let piece = |chunk: Range<usize>| {
        // With empty flags, a sub-buffer has those of its buffer.
        let view = |whole: &Buffer<u8>| {
            whole.create_sub_buffer(Some(MemFlags::empty()), chunk.start, chunk.len())
        };
        Ok((chunk.clone(), [view(input)?, view(output)?]))
    };
    setup.chunks().into_iter().map(piece).collect()
}

fn launch_all(kernel: &AesKernel, pieces: &[Piece]) -> Result<Vec<Event>> {
    pieces
        .iter()
        .map(|(chunk, [input, output])| kernel.launch([input, output], chunk.clone()))
        .collect()
}

/// Moves a buffer to the device of `queue`, and waits. Without this call, the driver would move the
/// buffer during the first launch.
fn migrate(buffer: &Buffer<u8>, queue: &Queue) -> Result<()> {
    let (buffers, flags, mut event) =
        (slice::from_ref(buffer.as_core()), MemMigrationFlags::empty(), Event::empty());
    ocl::core::enqueue_migrate_mem_objects(
        queue,
        buffers,
        flags,
        None::<Event>,
        Some(&mut event),
        None,
    )?;
    timeline::transfer("migrate", &event);
    Ok(event.wait_for()?)
}

fn describe(setup: &Setup, row: Row) -> Row {
    row.param("kernel", "tables").param("chunks", setup.chunks().len())
}
