//! Using `sdk_common` and an engine in a program that already has its own context and queues.

use layout_engine::{KERNELS, Transposer};
use ocl::{Buffer, Context, Event, Queue};
use sdk_common::{Compiler, DeviceInfo, Result, enqueue_after, memory, verify};

fn main() -> Result<()> {
    // The existing program: it has made a context and two queues, and has started to fill a buffer.
    let device = sdk_common::default_device()?;
    let context = Context::builder().platform(device.platform).devices(device.id).build()?;
    let (producer, queue) =
        (Queue::new(&context, device.id, None)?, Queue::new(&context, device.id, None)?);
    let (source, matrix) =
        (memory::upload(&producer, &[1, 2, 3, 4, 5, 6])?, memory::buffer(&producer, 6)?);
    let mut filled = Event::empty();
    source.copy(&matrix, None, None).enew(&mut filled).enq()?;
    producer.flush()?;

    let result = transpose_after(filled, &queue, &matrix)?;
    verify::exact(&memory::download(&result)?, &[2, 8, 4, 10, 6, 12]).require("the result")
}

fn transpose_after(filled: Event, queue: &Queue, matrix: &Buffer<u32>) -> Result<Buffer<u32>> {
    // An engine builds its kernels in the context of the queue that it is given.
    let device = DeviceInfo::of(queue.device())?;
    let mut transposer = Transposer::build(&Compiler::new(KERNELS), &device, queue, [2, 3], None)?;
    let result = memory::buffer(queue, matrix.len())?;

    // From here on, the queue's commands wait for the program's event. The host does not wait.
    enqueue_after(queue, &[filled])?;
    let _transposed = transposer.enqueue(matrix, &result)?;

    // `build_for` builds a kernel of your own in the same context, with its arguments checked.
    const TWICE: &str = "kernel void twice(global uint *x) { x[get_global_id(0)] *= 2; }";
    let program = Compiler::new(&[("twice.cl", TWICE)]).build_for(queue, "twice.cl", "")?;
    let kernel = sdk_common::kernel(&program, "twice", queue).arg(&result).build()?;
    // SAFETY: there is one work-item for each element.
    unsafe { sdk_common::launch(&kernel, [result.len()], [1])? }.wait_for()?;
    Ok(result)
}
