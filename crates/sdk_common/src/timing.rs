//! The shared timing loop: a warm-up and then timed runs, whose median is reported.

use std::time::Instant;

use ocl::Event;
use ocl::enums::ProfilingInfo;

use crate::Result;
use crate::device::clock::{self, Clock, seconds_between, timestamp};

/// How long one run takes.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "harness", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Timing {
    /// The median, by the device's clock where there is one. Never zero.
    pub seconds: f64,
    /// The median by the host's clock, which includes queueing and waiting.
    pub wall_seconds: f64,
    /// The fastest run.
    pub min_seconds: f64,
    /// The slowest run.
    pub max_seconds: f64,
    /// Whether `seconds` is the host's time.
    pub host_clock: bool,
    /// The number of timed runs.
    #[cfg_attr(feature = "harness", serde(skip))]
    pub runs: usize,
    /// Under the simulator, whose times mean nothing, the part of its log that the last run wrote.
    #[cfg_attr(feature = "harness", serde(skip))]
    pub(crate) simulated: Option<[usize; 2]>,
}

/// Times the commands that `run` puts on one queue, from the first one's start to the last one's
/// end. The host's clock is used instead if `run` returns no events, or if the device's clock
/// disagrees with the host's.
///
/// # Errors
///
/// The first error of `run`, or of a command that it has started.
pub fn measure(iterations: usize, mut run: impl FnMut() -> Result<Vec<Event>>) -> Result<Timing> {
    let mut runs = Runs::default();
    for _ in 0..1 + iterations.max(1) {
        runs.add(&mut run)?;
    }
    Ok(runs.timing())
}

/// The runs so far. The first is the warm-up.
#[derive(Default)]
pub(crate) struct Runs {
    /// Each run's host time and device time.
    times: Vec<(f64, Option<f64>)>,
    /// Whether the device's time was consistent with the host's clock in at least one run.
    has_agreed: bool,
    clock: Option<Clock>,
}

impl Runs {
    pub fn add(&mut self, run: impl FnOnce() -> Result<Vec<Event>>) -> Result<()> {
        let start = Instant::now();
        let events = run()?;
        let enqueued = start.elapsed().as_secs_f64();
        // Waiting for each event reports a failed command, which `clFinish` would not.
        events.iter().try_for_each(|event| event.wait_for())?;
        let whole = start.elapsed().as_secs_f64();

        let on_device = span(&events);
        self.has_agreed |=
            on_device.is_some_and(|s| clock::is_possible(s, whole - enqueued, whole));
        self.clock = self.clock.take().or_else(|| Clock::of(events.first()?));
        self.times.push((whole, on_device));
        Ok(())
    }

    /// Discards the first `count` runs.
    pub fn forget(&mut self, count: usize) {
        self.times.drain(..count);
    }

    /// The timing of all but the warm-up, or of a lone run.
    pub fn timing(&self) -> Timing {
        summarise(&self.trusted_times())
    }

    /// The median time in each of up to `count` equal stretches of the runs.
    pub fn laps(&self, count: usize) -> Vec<f64> {
        let times = self.trusted_times();
        times.chunks(times.len().div_ceil(count).max(1)).map(|lap| summarise(lap).seconds).collect()
    }

    fn trusted_times(&self) -> Vec<(f64, Option<f64>)> {
        // One inconsistent run may be the host's fault. If all are, the device's clock is wrong.
        if let Some(clock) = self.clock.as_ref().filter(|_| !self.has_agreed) {
            clock.distrust();
        }
        let is_sound = self.has_agreed && self.clock.as_ref().is_some_and(Clock::is_sound);
        let timed = self.times.iter().skip(usize::from(self.times.len() > 1));
        timed.map(|&(whole, on_device)| (whole, on_device.filter(|_| is_sound))).collect()
    }
}

/// Times `run` by the host's clock: for host code, and for jobs that several devices share.
///
/// # Errors
///
/// The first error of `run`.
pub fn measure_host(iterations: usize, mut run: impl FnMut() -> Result<()>) -> Result<Timing> {
    measure(iterations, || run().map(|()| Vec::new()))
}

/// Times one run by the host's clock, with no warm-up: for tools.
///
/// # Errors
///
/// The first error of `run`.
pub fn stopwatch<T>(run: impl FnOnce() -> Result<T>) -> Result<(T, Timing)> {
    let start = Instant::now();
    let value = run()?;
    Ok((value, summarise(&[(start.elapsed().as_secs_f64(), None)])))
}

/// The seconds from the first finished event's start to the last one's end, if the device's clock
/// runs at the same rate as the host's. The first call for a device takes 10 ms to test that.
pub fn device_seconds(events: &[Event]) -> Option<f64> {
    let clock = Clock::of(events.first()?)?;
    span(events).filter(|_| clock.is_sound())
}

fn span(events: &[Event]) -> Option<f64> {
    let start = timestamp(events.first()?, ProfilingInfo::Start)?;
    seconds_between(start, timestamp(events.last()?, ProfilingInfo::End)?)
}

/// The median, or `None` if there are no values.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some((values[(values.len() - 1) / 2] + upper) / 2.0)
}

/// Takes each run's host time and device time.
fn summarise(runs: &[(f64, Option<f64>)]) -> Timing {
    // A time is at least one tick of the finest clock, so that rates stay finite.
    let walls: Vec<_> = runs.iter().map(|&(wall, _)| wall.max(1e-9)).collect();
    let on_device: Option<Vec<_>> = runs.iter().map(|&(_, device)| device).collect();
    let times = on_device.as_ref().unwrap_or(&walls).iter().copied();
    Timing {
        seconds: median(times.clone()).unwrap_or(1e-9),
        wall_seconds: median(walls.iter().copied()).unwrap_or(1e-9),
        min_seconds: times.clone().fold(f64::MAX, f64::min),
        max_seconds: times.fold(0.0, f64::max),
        host_clock: on_device.is_none(),
        runs: runs.len(),
        simulated: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_the_device_times_counts() {
        let timing = summarise(&[(9.0, Some(8.0)), (3.0, Some(1.0)), (4.0, Some(2.0))]);
        assert_eq!((timing.seconds, timing.wall_seconds, timing.host_clock), (2.0, 4.0, false));
        assert_eq!((timing.min_seconds, timing.max_seconds), (1.0, 8.0));
        assert_eq!(median([4.0, 1.0]), Some(2.5));
        assert_eq!(median([]), None);
    }

    #[test]
    fn zero_and_reversed_timestamps_give_way_to_the_host_clock() {
        for (start, end) in [(0, 0), (0, 900), (5, 5), (9, 3)] {
            let timing = summarise(&[(0.5, seconds_between(start, end))]);
            assert_eq!((timing.seconds, timing.host_clock), (0.5, true));
        }
    }

    #[test]
    fn one_warm_up_comes_first() {
        let mut runs = 0;
        let count = || {
            runs += 1;
            Ok(())
        };
        measure_host(4, count).unwrap();
        assert_eq!(runs, 5);
    }
}
