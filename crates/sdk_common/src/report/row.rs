//! One measured result.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::simulator::accesses::Access;
use crate::simulator::scratch;
use crate::tally::Tally;
use crate::timing::Timing;
use crate::verify::Check;

/// One row of a report: a rung or a scenario, on a device.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Row {
    pub(crate) name: String,
    pub(super) device: String,
    pub(super) params: Map<String, Value>,
    #[serde(flatten)]
    pub(super) timing: Timing,
    pub(super) bytes: u64,
    pub(super) flops: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) work: Option<Work>,
    pub(crate) verified: Option<bool>,
    pub(super) headline: bool,
    #[serde(skip_serializing_if = "Map::is_empty")]
    metrics: Map<String, Value>,
    /// The heading and the text of each of those in the table.
    #[serde(skip)]
    pub(crate) columns: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) parts: Vec<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mismatches: Option<Check>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) soak: Option<Box<Tally>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) accesses: Option<Vec<Access>>,
}

/// What a run gets done, in the job's own unit.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Work {
    pub count: u64,
    pub unit: &'static str,
}

/// One device's part in a shared job.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Part {
    pub device: String,
    pub share: f64,
    pub seconds: Option<f64>,
}

impl Row {
    /// An unverified row. Its rate is quoted on `bytes` a run.
    pub fn new(name: impl ToString, device: &str, timing: Timing, bytes: u64) -> Self {
        Self {
            name: name.to_string(),
            device: device.into(),
            params: Map::new(),
            timing,
            bytes,
            flops: None,
            work: None,
            verified: None,
            headline: false,
            metrics: Map::new(),
            columns: Vec::new(),
            parts: Vec::new(),
            mismatches: None,
            soak: None,
            accesses: None,
        }
    }

    /// Adds something that describes the job, such as a size.
    pub fn param(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.params.insert(name.into(), value.into());
        self
    }

    /// Adds a derived figure. The table shows `text` under `heading`. The JSON has `value` in
    /// `metrics`, under the heading with `_` for each space and hyphen.
    pub fn column(mut self, heading: &str, value: impl Into<Value>, text: impl ToString) -> Self {
        let text = text.to_string();
        self.metrics.insert(heading.replace([' ', '-'], "_"), value.into());
        self.columns.retain(|(other, _)| other != heading);
        self.columns.extend((!text.is_empty()).then(|| (heading.into(), text)));
        self
    }

    /// Sets the floating-point operations a run.
    pub fn flops(mut self, flops: u64) -> Self {
        self.flops = Some(flops);
        self
    }

    /// Sets what a run gets done, for a job whose bytes say little: a `count` of some `unit`, such as
    /// "atomics". The table and `run-all` show how many of those that is a second.
    pub fn work(mut self, count: u64, unit: &'static str) -> Self {
        self.work = Some(Work { count, unit });
        self
    }

    /// Adds a device's `share` of the input, from 0 to 1, and its own time where that is known.
    pub fn part(mut self, device: &str, share: f64, seconds: Option<f64>) -> Self {
        self.parts.push(Part { device: device.into(), share, seconds });
        self
    }

    /// Records the comparison with the host's result, if one was made.
    pub fn checked(mut self, mut check: Option<Check>) -> Self {
        self.soak = check.as_mut().and_then(|check| check.soak.take());
        self.verified = check.as_ref().map(Check::passed);
        self.mismatches = check.filter(|check| !check.passed());
        self
    }

    /// Takes over the counts and the failure of the same row in a soak's earlier rounds.
    pub(super) fn follow(&mut self, earlier: &Self) {
        if let (Some(tally), Some(before)) = (&mut self.soak, &earlier.soak) {
            tally.follow(before);
        }
        if earlier.mismatches.is_some() {
            (self.verified, self.mismatches) = (earlier.verified, earlier.mismatches.clone());
        }
    }

    /// Offers the row as the report's headline. The first one offered is taken.
    pub fn headline(mut self, headline: bool) -> Self {
        self.headline = headline;
        self
    }

    /// The rate that the table shows, unless the result was wrong or the device was simulated.
    pub fn bytes_per_second(&self) -> Option<f64> {
        Some(self.bytes as f64 / self.seconds()?)
    }

    /// The median time of a run, unless the result was wrong or the device was simulated.
    pub fn seconds(&self) -> Option<f64> {
        (self.verified != Some(false) && scratch::folder().is_none()).then_some(self.timing.seconds)
    }
}
