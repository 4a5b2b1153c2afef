//! The record of commands behind `--timing` and `--trace`.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Instant;

use ocl::enums::ProfilingInfo;
use ocl::{Event, Queue};
use serde::Serialize;
use serde_json::{Value, json};

use crate::device::clock::{Clock, seconds_between, timestamp};
use crate::harness::running;
use crate::harness::simulator::inside;
use crate::timeline::{NEEDS_TIMESTAMPS, Notice, OBSERVER};

/// An event is kept until this many newer ones exist. By then its command has long finished.
const MAX_PENDING: usize = 1024;

static TIMELINE: OnceLock<Mutex<Timeline>> = OnceLock::new();

/// From now on, the plain library reports each command to this record and to the crash reporter.
pub(crate) fn observe() {
    OBSERVER.get_or_init(|| take_notice);
}

fn take_notice(notice: Notice) {
    inside::record(&notice);
    match notice {
        Notice::File(..) => {}
        Notice::Queue(queue, device) => {
            let track = || Track { queue: queue.clone(), device: device.into(), offset: f64::MAX };
            with(|timeline| timeline.tracks.push(track()));
        }
        Notice::Built(_, time) => _ = with(|timeline| timeline.totals.build += time.as_secs_f64()),
        Notice::Launching(name) => running::record(name.to_owned().into(), None),
        Notice::Kernel(name, event) => {
            running::record(name.clone(), Some(event));
            with(|timeline| timeline.record(Label { name, category: "kernel" }, event));
        }
        Notice::Transfer(name, event) => {
            let label = Label { name: name.into(), category: "transfer" };
            with(|timeline| timeline.record(label, event));
        }
    }
}

/// Where a run's time went, in seconds. Commands overlap, so the parts need not add up.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Totals {
    pub setup: f64,
    pub build: f64,
    pub transfer: f64,
    pub kernel: f64,
    pub wall: f64,
}

struct Timeline {
    start: Instant,
    totals: Totals,
    tracks: Vec<Track>,
    pending: VecDeque<Pending>,
    /// Kept only for a trace, so that `--timing` alone takes constant memory.
    spans: Option<Vec<Span>>,
}

#[derive(Clone)]
struct Label {
    name: Cow<'static, str>,
    category: &'static str,
}

/// A command whose timestamps have not been read yet.
struct Pending {
    label: Label,
    event: Event,
    /// Stored here, because the queue may have been dropped by the time the timestamps are read.
    clock: Clock,
    recorded: f64,
}

struct Track {
    queue: Queue,
    device: String,
    /// Host time minus device time. Every device has its own clock. A command is recorded just
    /// after it is queued, so the smallest difference seen is the best estimate.
    offset: f64,
}

struct Span {
    label: Label,
    track: usize,
    start: f64,
    seconds: f64,
}

fn with<T>(action: impl FnOnce(&mut Timeline) -> T) -> Option<T> {
    Some(action(&mut TIMELINE.get()?.lock().unwrap_or_else(PoisonError::into_inner)))
}

pub(crate) fn enable(trace: bool) {
    NEEDS_TIMESTAMPS.store(true, Ordering::Relaxed);
    TIMELINE.get_or_init(|| {
        Mutex::new(Timeline {
            start: Instant::now(),
            totals: Totals::default(),
            tracks: Vec::new(),
            pending: VecDeque::new(),
            spans: trace.then(Vec::new),
        })
    });
}

/// The totals, and the trace in Chrome's format.
pub(crate) fn finish() -> Option<(Totals, Value)> {
    with(|timeline| {
        timeline.settle(0);
        timeline.totals.wall = timeline.start.elapsed().as_secs_f64();
        let trace = timeline.trace();
        timeline.tracks.clear();
        (timeline.totals, trace)
    })
}

impl Timeline {
    fn record(&mut self, label: Label, event: &Event) {
        let now = self.start.elapsed().as_secs_f64();
        if self.totals.setup == 0.0 {
            self.totals.setup = (now - self.totals.build).max(1e-9);
        }
        if let Some(clock) = Clock::of(event) {
            self.pending.push_back(Pending { label, event: event.clone(), clock, recorded: now });
        }
        self.settle(MAX_PENDING);
    }

    /// Reads the timestamps of all but the newest `keep` events.
    fn settle(&mut self, keep: usize) {
        while self.pending.len() > keep
            && let Some(pending) = self.pending.pop_front()
        {
            if pending.event.wait_for().is_ok() && pending.clock.is_sound() {
                self.add(&pending);
            }
        }
    }

    fn add(&mut self, pending: &Pending) -> Option<()> {
        let Pending { label, event, clock, recorded } = pending;
        let start = timestamp(event, ProfilingInfo::Start)?;
        let seconds = seconds_between(start, timestamp(event, ProfilingInfo::End)?)?;
        match label.category {
            "kernel" => self.totals.kernel += seconds,
            _ => self.totals.transfer += seconds,
        }
        let track =
            self.tracks.iter().position(|track| track.queue.as_ptr().addr() == clock.queue)?;
        let queued = timestamp(event, ProfilingInfo::Queued)? as f64 / 1e9;
        self.tracks[track].offset = self.tracks[track].offset.min(recorded - queued);
        self.spans.as_mut()?.push(Span {
            label: label.clone(),
            track,
            start: start as f64 / 1e9,
            seconds,
        });
        Some(())
    }

    fn trace(&self) -> Value {
        let used = self.tracks.iter().enumerate().filter(|(_, track)| track.offset < f64::MAX);
        let names = used.map(|(index, track)| {
            let name = format!("{}, queue {index}", track.device);
            json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": index, "args": {"name": name}})
        });
        let spans = self.spans.iter().flatten().map(|span| {
            let start = span.start + self.tracks[span.track].offset;
            json!({"ph": "X", "name": span.label.name, "cat": span.label.category, "pid": 1,
                   "tid": span.track, "ts": start * 1e6, "dur": span.seconds * 1e6})
        });
        json!({"traceEvents": names.chain(spans).collect::<Vec<_>>()})
    }
}
