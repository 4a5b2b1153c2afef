//! Launching a kernel, with the reason if the driver refuses.

use ocl::core::{self, Status};
use ocl::enums::{DeviceInfo, DeviceInfoResult, KernelWorkGroupInfo, KernelWorkGroupInfoResult};
use ocl::{Device, Event, EventList, Kernel, Queue, SpatialDims};

use crate::device::contexts::{self, MIXED};
use crate::error::{Error, Result};
use crate::timeline::{self, Notice};

/// Starts `global` work-items of `kernel` on its queue, in groups of `group`, and returns at once.
/// Each has a size for each of 1 to 3 dimensions, and `global` must be a multiple of `group`.
///
/// The kernel runs whether or not you use the event, so write `let _ =` if you do not need it.
///
/// This is `kernel.cmd().global_work_size(global).local_work_size(group).enew(&mut event).enq()`.
/// It also records the launch for `--timing` and `--trace`, explains why if the driver rejects it,
/// and records the kernel's name for the message after a crash.
///
/// # Errors
///
/// [`Error::OpenCl`] if the sizes do not fit each other, the kernel needs more local memory than the
/// device has, or the driver refuses the launch.
///
/// # Safety
///
/// With the kernel's arguments, those work-items must stay within their buffers.
pub unsafe fn launch<const N: usize>(
    kernel: &Kernel,
    global: [usize; N],
    group: [usize; N],
) -> Result<Event>
where
    [usize; N]: Into<SpatialDims>,
{
    let name = kernel.name()?;
    let refusal = |why: String| {
        let [global, group] = [global, group].map(|sides| by(&sides));
        format!("cannot launch {name} on {global} work-items in groups of {group}: {why}")
    };
    // Some drivers accept a partial last work-group, but OpenCL 1.2 forbids it and others reject it.
    if global.iter().zip(group).any(|(&items, side)| items == 0 || !items.is_multiple_of(side)) {
        return Err(Error::of_driver(refusal(
            "the global size must be a positive multiple of the group's. Round it up with \
             `next_multiple_of`, and have the spare work-items return"
                .into(),
        )));
    }
    // PoCL does not check this, and aborts when the kernel starts.
    let device = kernel.default_queue().map(Queue::device);
    if let Some(why) = device.and_then(|device| lack_of_local_memory(kernel, device, 0)) {
        return Err(Error::of_driver(refusal(why)));
    }
    timeline::notify(Notice::Launching(&name));
    let mut event = Event::empty();
    let command = kernel.cmd().global_work_size(global).local_work_size(group).enew(&mut event);
    // SAFETY: the caller guarantees that the work-items stay within their buffers.
    if let Err(error) = unsafe { command.enq() } {
        let why = match error.api_status() {
            Some(Status::CL_INVALID_KERNEL_ARGS) => Some("one of its arguments is not set".into()),
            _ => device.and_then(|device| broken_limit(kernel, device, &group)),
        };
        let explain =
            |status: &str| refusal(why.map_or(status.into(), |why| format!("{why} ({status})")));
        return Err(Error::from(error).reworded(explain));
    }
    timeline::notify(Notice::Kernel(name.into(), &event));
    Ok(event)
}

/// Makes every later command of `queue` wait for `events`, and returns at once. Use it to order work,
/// such as an engine's `enqueue`, after commands of another queue. Flush that other queue first, or its
/// commands may never start.
///
/// # Errors
///
/// [`Error::OpenCl`] if an event belongs to another context, or an OpenCL call fails.
pub fn enqueue_after(queue: &Queue, events: &[Event]) -> Result<()> {
    if events.iter().any(|event| contexts::of_event(event) != contexts::of_queue(queue)) {
        let fix = "wait for it on the host, with `Event::wait_for`";
        return Err(Error::of_driver(format!(
            "an event and the queue that waits for it {MIXED}; {fix}"
        )));
    }
    let wait_list = EventList::from(events.to_vec());
    Ok(core::enqueue_barrier_with_wait_list(queue, Some(&wait_list), None::<&mut Event>, None)?)
}

fn by(sides: &[usize]) -> String {
    Vec::from_iter(sides.iter().map(usize::to_string)).join(" x ")
}

/// The first limit of the kernel or the device that a group of this shape breaks.
fn broken_limit(kernel: &core::Kernel, device: Device, group: &[usize]) -> Option<String> {
    use KernelWorkGroupInfoResult::{CompileWorkGroupSize, WorkGroupSize};
    let ask = |query| core::get_kernel_work_group_info(kernel, device, query).ok();
    let items = group.iter().fold(1_usize, |product, &side| product.saturating_mul(side));

    if let Some(CompileWorkGroupSize(required)) = ask(KernelWorkGroupInfo::CompileWorkGroupSize)
        && required != [0; 3]
        && required != std::array::from_fn(|axis| group.get(axis).copied().unwrap_or(1))
    {
        return Some(format!("its reqd_work_group_size is {}", by(&required)));
    }
    if let Some(WorkGroupSize(most)) = ask(KernelWorkGroupInfo::WorkGroupSize)
        && items > most
    {
        return Some(format!("a group of it may have {most} work-items here, and not {items}"));
    }
    if let Ok(DeviceInfoResult::MaxWorkItemSizes(most)) = device.info(DeviceInfo::MaxWorkItemSizes)
        && group.iter().zip(&most).any(|(side, most)| side > most)
    {
        return Some(format!("the device's groups are at most {}", by(&most)));
    }
    None
}

/// Says so if the local memory that the driver reports for `kernel`, and `more_bytes`, exceed the device's.
pub(crate) fn lack_of_local_memory(
    kernel: &core::Kernel,
    device: Device,
    more_bytes: usize,
) -> Option<String> {
    let own = core::get_kernel_work_group_info(kernel, device, KernelWorkGroupInfo::LocalMemSize);
    let (
        Ok(KernelWorkGroupInfoResult::LocalMemSize(own)),
        Ok(DeviceInfoResult::LocalMemSize(most)),
    ) = (own, device.info(DeviceInfo::LocalMemSize))
    else {
        return None;
    };
    let needed = own.saturating_add(more_bytes as u64);
    (needed > most)
        .then(|| format!("it needs {needed} bytes of local memory, and the device has {most}"))
}
