//! Checks whether a device's profiling timestamps are reliable. Some drivers give the same few
//! numbers for every command, and some count ticks where OpenCL asks for nanoseconds.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ocl::enums::ProfilingInfo;
use ocl::{Device, Event, Platform, Queue, core, ffi};

use super::contexts::{address, own_context};

/// The pause between the two markers of the clock test. It is much longer than a command's latency.
const PAUSE: Duration = Duration::from_millis(10);

/// The largest factor by which two reliable clocks may differ.
const SLACK: f64 = 1.1;

/// The device of each queue that `DeviceInfo::queue` has made, by the queue's address.
static DEVICES: Mutex<BTreeMap<usize, (Platform, Device)>> = Mutex::new(BTreeMap::new());

/// Each device that has been tested, and whether its clock is reliable.
static VERDICTS: Mutex<Vec<(Device, bool)>> = Mutex::new(Vec::new());

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn register(queue: &Queue, platform: Platform, device: Device) {
    lock(&DEVICES).insert(queue.as_ptr().addr(), (platform, device));
}

/// The clock that has timed an event.
#[derive(Clone)]
pub(crate) struct Clock {
    /// The address of the event's queue. An event may outlive its queue, so this is only an
    /// identifier, which must never be passed to the driver.
    pub queue: usize,
    /// `None` for a queue that the program made by itself.
    device: Option<(Platform, Device)>,
}

impl Clock {
    /// `None` for an event that belongs to no queue.
    pub fn of(event: &Event) -> Option<Self> {
        // SAFETY: the handle is only read. `ocl`'s own query would retain the queue.
        let handle = unsafe { *event.as_core().as_ptr_ref() };
        let queue = address(ffi::clGetEventInfo, handle, ffi::CL_EVENT_COMMAND_QUEUE);
        (queue != 0).then(|| Self { queue, device: lock(&DEVICES).get(&queue).copied() })
    }

    /// Whether the clock runs at the same rate as the host's. Each device is tested once. The clock
    /// of an unknown device is assumed to be reliable.
    pub fn is_sound(&self) -> bool {
        let Some((platform, device)) = self.device else {
            return true;
        };
        let known = lock(&VERDICTS).iter().rfind(|(id, _)| *id == device).map(|known| known.1);
        known.unwrap_or_else(|| {
            let is_sound = keeps_pace(platform, device).unwrap_or(false);
            lock(&VERDICTS).insert(0, (device, is_sound));
            is_sound
        })
    }

    /// Marks the clock as unreliable, after it has reported an impossible time.
    pub fn distrust(&self) {
        lock(&VERDICTS).extend(self.device.map(|(_, device)| (device, false)));
    }
}

/// The names of the devices whose clocks were found to be unreliable.
pub(crate) fn distrusted() -> Vec<String> {
    let unsound = lock(&VERDICTS).clone().into_iter().filter(|(_, sound)| !sound);
    let mut names: Vec<_> = unsound.filter_map(|(device, _)| device.name().ok()).collect();
    names.dedup();
    names
}

pub(crate) fn timestamp(event: &Event, which: ProfilingInfo) -> Option<u64> {
    event.profiling_info(which).ok()?.time().ok()
}

pub(crate) fn seconds_between(start: u64, end: u64) -> Option<f64> {
    (start > 0 && end > start).then(|| (end - start) as f64 / 1e9)
}

/// Sends two markers with a pause between them. Each ends while the host is waiting for it, so
/// the time between their ends is at least the pause and at most the whole trial.
fn keeps_pace(platform: Platform, device: Device) -> Option<bool> {
    let profiling = Some(ocl::flags::QUEUE_PROFILING_ENABLE);
    let queue = Queue::new(&own_context(platform, device).ok()?, device, profiling).ok()?;
    let mark = || {
        let mut event = Event::empty();
        core::enqueue_marker_with_wait_list(&queue, None::<Event>, Some(&mut event), None).ok()?;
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
/// host spent `waited` waiting for them. A short wait is not used as evidence, because the host's
/// thread may have woken late.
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
