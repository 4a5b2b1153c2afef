//! The launch of `main.rs`, written with `ocl` alone. Each comment with "Here" points out something
//! that `sdk_common` would handle for you.
#![allow(clippy::disallowed_methods, reason = "these are the calls that sdk_common stands in for")]

use std::error::Error;

use ocl::enums::ProfilingInfo;
use ocl::{Buffer, Context, Device, Event, Kernel, Platform, Program, Queue};

const SOURCE: &str = include_str!(concat!("../", env!("KERNEL_DIR"), "/histogram.cl"));
const BINS: usize = 256;

fn main() -> Result<(), Box<dyn Error>> {
    // 1. A platform is a driver. Here the first device wins, whether or not there is a GPU, and
    //    with no driver at all this waits ten seconds and panics.
    let with_device = |platform| Some((platform, *Device::list_all(platform).ok()?.first()?));
    let (platform, device) =
        Platform::list().into_iter().find_map(with_device).ok_or("no device")?;
    // A context holds the buffers and programs. Here you must keep it for as long as the queue.
    let context = Context::builder().platform(platform).devices(device).build()?;
    let queue = Queue::new(&context, device, Some(ocl::flags::QUEUE_PROFILING_ENABLE))?;

    // 2. Here a compile error in the kernel has no file name, and its line number is off by two.
    let program = Program::builder()
        .src(SOURCE)
        .devices(device)
        .cmplr_def("BINS", BINS as i32)
        .build(&context)?;

    // 3. Here an empty input would panic, and so might one that is too large.
    let input = b"abracadabra";
    let input_buffer = Buffer::<u8>::builder().queue(queue.clone()).len(input.len()).build()?;
    let output_buffer = Buffer::<u32>::builder().queue(queue.clone()).len(BINS).build()?;
    input_buffer.write(&input[..]).enq()?;
    output_buffer.write(&[0; BINS][..]).enq()?;

    // 4. Here an argument of the wrong type is noticed on some drivers only.
    let kernel = Kernel::builder()
        .program(&program)
        .name("count_local")
        .queue(queue.clone())
        .arg(&input_buffer)
        .arg(input.len() as u32)
        .arg(&output_buffer)
        .build()?;

    // 5 and 6. Here the driver chooses the size of a group, and the one run is not warmed up.
    let mut event = Event::empty();
    // SAFETY: the kernel reads `input.len()` bytes, and each is the index of a bin.
    unsafe { kernel.cmd().global_work_size(1024).enew(&mut event).enq()? };
    event.wait_for()?;

    // Here the device's timestamps are used unchecked, although some drivers report wrong ones.
    let start = event.profiling_info(ProfilingInfo::Start)?.time()?;
    let end = event.profiling_info(ProfilingInfo::End)?.time()?;

    // 7. Here a wrong result is a panic, and not a message with an exit code.
    let mut output = vec![0; BINS];
    output_buffer.read(&mut output).enq()?;
    for (value, &count) in output.iter().enumerate() {
        let expected = input.iter().filter(|&&byte| usize::from(byte) == value).count();
        assert_eq!(count as usize, expected, "bin {value}");
    }
    println!("{} counted right, in {} ns.", device.name()?, end.saturating_sub(start));
    Ok(())
}
