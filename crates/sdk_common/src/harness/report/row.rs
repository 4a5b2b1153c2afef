//! One measured result.

use std::cmp::Ordering;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::harness::simulator::accesses::Access;
use crate::tally::Tally;
use crate::timing::Timing;
use crate::verify::Check;

/// Two times whose ratio is below this count as equal, even if neither varies between runs.
const TIE: f64 = 1.05;

/// One row of a report: one thing that was timed, on a device.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Row {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) section: Option<&'static str>,
    pub(super) device: String,
    pub(super) params: Map<String, Value>,
    #[serde(flatten)]
    pub(super) timing: Timing,
    pub(super) bytes: u64,
    pub(super) flops: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) work: Option<Work>,
    pub(crate) verified: Option<bool>,
    /// Whether the simulator has found a fault in the row's launches.
    #[serde(skip)]
    pub(super) has_fault: bool,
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

/// The amount of work in one run, in the job's own unit.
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
    /// An unverified row. Its rate is computed from `bytes`, the bytes processed per run.
    pub fn new(name: impl ToString, device: &str, timing: Timing, bytes: u64) -> Self {
        Self {
            name: name.to_string(),
            section: None,
            device: device.into(),
            params: Map::new(),
            timing,
            bytes,
            flops: None,
            work: None,
            verified: None,
            has_fault: false,
            headline: false,
            metrics: Map::new(),
            columns: Vec::new(),
            parts: Vec::new(),
            mismatches: None,
            soak: None,
            accesses: None,
        }
    }

    /// Puts the row under `heading` in the table, such as [`Report::FROM_HOST`](crate::Report::FROM_HOST).
    pub fn section(mut self, heading: &'static str) -> Self {
        self.section = Some(heading);
        self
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

    /// Adds a column with this row's rate as a share of the rate of `ceiling`, such as a plain copy. A
    /// wrong result has no rate, and so no share.
    pub fn share_of(self, ceiling: &Self) -> Self {
        let share =
            self.bytes_per_second().zip(ceiling.bytes_per_second()).map(|(own, most)| own / most);
        let percent = share.map(|share| format!("{:.0}%", 100.0 * share)).unwrap_or_default();
        self.column(&format!("share of {}", ceiling.name), share, percent)
    }

    /// Sets the number of floating-point operations per run.
    pub fn flops(mut self, flops: u64) -> Self {
        self.flops = Some(flops);
        self
    }

    /// Sets the work per run, for a job where bytes per second is not a useful rate: a `count` of
    /// some `unit`, such as "atomics". The table and `run-all` show that count per second.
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
        (self.verified != Some(false) && self.timing.simulated.is_none())
            .then_some(self.timing.seconds)
    }

    /// Whether this row took clearly less time than `other`, or clearly more. It has to differ by more
    /// than the scatter of the runs: every run of one row must beat every run of the other. `None` if
    /// either row has no time, or has only one run and so no scatter to go by.
    pub fn compare_time(&self, other: &Self) -> Option<Ordering> {
        let (own, others) = (self.seconds()?, other.seconds()?);
        let (a, b) = (self.timing, other.timing);
        (a.runs.min(b.runs) > 1).then_some(match () {
            _ if a.max_seconds < b.min_seconds && own * TIE <= others => Ordering::Less,
            _ if b.max_seconds < a.min_seconds && others * TIE <= own => Ordering::Greater,
            _ => Ordering::Equal,
        })
    }
}
