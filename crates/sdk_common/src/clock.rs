//! Whether a device's timestamps can be believed. Some drivers give the same few numbers for
//! every command, and some count ticks where OpenCL asks for nanoseconds.

use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ocl::core::{self, CommandQueue, DeviceId};
use ocl::enums::ProfilingInfo;
use ocl::{Device, Event, ffi};

/// The trial's pause. It is long beside the time that a command takes to come back.
const PAUSE: Duration = Duration::from_millis(10);

/// How far two sound clocks may disagree.
const SLACK: f64 = 1.1;

/// Each device that has been tried, and whether its clock is sound.
fn verdicts() -> MutexGuard<'static, Vec<(Device, bool)>> {
    static VERDICTS: Mutex<Vec<(Device, bool)>> = Mutex::new(Vec::new());
    VERDICTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the clock of `queue`'s device keeps pace with the host's. It is tried once.
pub(crate) fn is_sound(queue: &CommandQueue) -> bool {
    let Ok(device) = queue.device().map(Device::from) else {
        return false;
    };
    let known = verdicts().iter().rfind(|(other, _)| *other == device).map(|&(_, sound)| sound);
    known.unwrap_or_else(|| {
        let sound = keeps_pace(queue).unwrap_or(false);
        verdicts().insert(0, (device, sound));
        sound
    })
}

/// Stops believing the clock of `queue`'s device, after it has given an impossible time.
pub(crate) fn distrust(queue: &CommandQueue) {
    verdicts().extend(queue.device().map(|device: DeviceId| (device.into(), false)));
}

/// The names of the devices whose clocks were found wanting.
pub(crate) fn distrusted() -> Vec<String> {
    let unsound = verdicts().clone().into_iter().filter(|(_, sound)| !sound);
    let mut names: Vec<_> = unsound.filter_map(|(device, _)| device.name().ok()).collect();
    names.dedup();
    names
}

/// The queue that `event`'s command went to. `ocl`'s own query panics if that has been released.
pub(crate) fn queue_of(event: &Event) -> Option<CommandQueue> {
    let mut queue: ffi::cl_command_queue = null_mut();
    // SAFETY: `queue` has the size of the answer. It is wrapped only once it has been retained.
    unsafe {
        let (size, answer) = (size_of_val(&queue), (&raw mut queue).cast());
        let event = *event.as_core().as_ptr_ref();
        ffi::clGetEventInfo(event, ffi::CL_EVENT_COMMAND_QUEUE, size, answer, null_mut());
        let is_alive = !queue.is_null() && ffi::clRetainCommandQueue(queue) == ffi::CL_SUCCESS;
        is_alive.then(|| CommandQueue::from_raw_create_ptr(queue))
    }
}

pub(crate) fn timestamp(event: &Event, which: ProfilingInfo) -> Option<u64> {
    event.profiling_info(which).ok()?.time().ok()
}

pub(crate) fn seconds_between(start: u64, end: u64) -> Option<f64> {
    (start > 0 && end > start).then(|| (end - start) as f64 / 1e9)
}

/// Sends two markers with a pause between them. Each ends while the host is waiting for it, so
/// the time between their ends is at least the pause and at most the whole trial.
fn keeps_pace(queue: &CommandQueue) -> Option<bool> {
    let mark = || {
        let mut event = Event::empty();
        core::enqueue_marker_with_wait_list(queue, None::<Event>, Some(&mut event), None).ok()?;
        event.wait_for().ok()?;
        timestamp(&event, ProfilingInfo::End)
    };
    mark()?; // The first command on a queue may be slow.
    let start = Instant::now();
    let first = mark()?;
    std::thread::sleep(PAUSE);
    let on_device = seconds_between(first, mark()?)?;
    let possible = PAUSE.as_secs_f64() / SLACK..start.elapsed().as_secs_f64() * SLACK;
    Some(possible.contains(&on_device))
}

/// Whether commands can have taken `on_device` seconds in a run of `whole` seconds, of which the
/// host spent `waited` waiting for them. Only a long wait says anything: a thread may wake late.
pub(crate) fn is_possible(on_device: f64, waited: f64, whole: f64) -> bool {
    let too_long = on_device > whole * SLACK + 1e-4;
    let too_short = waited > 0.05 && on_device < waited / 20.0;
    !too_long && !too_short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_long_work_shows_a_time_to_be_too_short() {
        assert!(is_possible(2e-6, 0.004, 0.004));
        assert!(is_possible(0.09, 0.1, 0.1));
        assert!(is_possible(2e-6, 0.001, 0.5), "the host was busy before it waited");
        assert!(!is_possible(0.1 / 42.0, 0.1, 0.1));
        assert!(!is_possible(0.042, 0.001, 0.001));
    }
}
