//! One job on several OpenCL devices: with a shared context or one each, and from one thread or
//! one each. A [`Pipeline`] also overlaps each device's transfers with its kernels.
//!
//! ```
//! use multi_device::{Job, KERNELS};
//!
//! let (compiler, job) = (sdk_common::Compiler::new(KERNELS), Job::new(100)?);
//! let input = [0.0, 1.5, 60_000.0];
//! let mut devices = multi_device::in_own_contexts(&compiler, &sdk_common::devices()?, job, input.len())?;
//!
//! let whole = vec![&input[..]; devices.len()];
//! for outcome in multi_device::from_a_thread_each(&mut devices, &whole)? {
//!     job.check(&input, &outcome.output).require("grow")?;
//! }
//! # Ok::<(), sdk_common::Error>(())
//! ```

mod device;
mod job;
mod pipeline;
mod tuning;

pub use device::{Device, Outcome};
pub use job::{Input, Job};
use ocl::Context;
pub use pipeline::{Pipeline, pipelined};
use sdk_common::{Compiler, DeviceInfo, Error, Result};
pub use tuning::GROUP;

/// The kernel sources, for a [`Compiler`].
pub const KERNELS: sdk_common::Sources = sdk_common::embed!["grow.cl"];

/// Devices that share one context, and so one program. A context cannot span platforms, so
/// neighbours in `infos` share only if they are on the same one.
pub fn in_shared_context(
    compiler: &Compiler,
    infos: &[DeviceInfo],
    job: Job,
    capacity: usize,
) -> Result<Vec<Device>> {
    let mut devices = Vec::new();
    for sharers in infos.chunk_by(|a, b| a.platform.as_ptr() == b.platform.as_ptr()) {
        let ids: Vec<_> = sharers.iter().map(|info| info.id).collect();
        let context = Context::builder().platform(sharers[0].platform).devices(&ids).build()?;
        let program =
            compiler.build(&context, &Vec::from_iter(sharers), "grow.cl", &job.build_options())?;
        for info in sharers {
            devices.push(Device::new(info, &context, &program, capacity)?);
        }
    }
    Ok(devices)
}

/// Devices with a context and a program each.
pub fn in_own_contexts(
    compiler: &Compiler,
    infos: &[DeviceInfo],
    job: Job,
    capacity: usize,
) -> Result<Vec<Device>> {
    let mut devices = Vec::new();
    for alone in infos.chunks(1) {
        devices.extend(in_shared_context(compiler, alone, job, capacity)?);
    }
    Ok(devices)
}

/// Gives each device its part. Starting does not wait, so they all work at once.
pub fn from_one_thread(devices: &mut [Device], parts: &[&[Input]]) -> Result<Vec<Outcome>> {
    require_a_part_each(devices, parts)?;
    for (device, part) in devices.iter_mut().zip(parts) {
        device.start(part)?;
    }
    devices.iter_mut().map(Device::finish).collect()
}

/// Gives each device its part from a thread of its own, so that transfers overlap too.
pub fn from_a_thread_each(devices: &mut [Device], parts: &[&[Input]]) -> Result<Vec<Outcome>> {
    require_a_part_each(devices, parts)?;
    sdk_common::on_threads(devices.iter_mut().zip(parts), |(device, part)| {
        device.start(part)?;
        device.finish()
    })
}

fn require_a_part_each(devices: &[Device], parts: &[&[Input]]) -> Result<()> {
    match devices.len() == parts.len() {
        true => Ok(()),
        false => Err(Error::Input("give one part for each device".into())),
    }
}

/// Cuts `input` in proportion to `speeds`, at whole work-groups. A part may be empty.
pub fn split<'a>(input: &'a [Input], speeds: &[f64]) -> Vec<&'a [Input]> {
    let groups = input.len().div_ceil(GROUP);
    let total_speed: f64 = speeds.iter().sum();
    let (mut parts, mut start, mut speed_so_far) = (Vec::new(), 0, 0.0);
    for speed in speeds {
        // Rounding where each part ends, and not its length, loses no group between them.
        speed_so_far += speed;
        let groups_so_far = (groups as f64 * speed_so_far / total_speed).round() as usize;
        let end = (groups_so_far * GROUP).clamp(start, input.len());
        parts.push(&input[start..end]);
        start = end;
    }
    parts
}
