//! What a simulated run adds to its report: the findings, and the accesses of each row.

use super::{Report, Row};
use crate::error::Result;
use crate::harness::simulator::{Log, accesses, inside};

impl Report {
    /// Under the simulator, notes which part of the log belongs to `row`. A row that no meter has
    /// timed is assigned all launches since the previous row.
    pub(super) fn mark_log(&mut self, row: &mut Row) {
        if self.options.is_simulated() {
            let since_last_row = [self.log_mark, inside::mark()];
            row.timing.simulated.get_or_insert(since_last_row);
            self.log_mark = since_last_row[1];
        }
    }

    /// Under the simulator, gives each row its part of the log, and judges the run.
    pub(super) fn close_simulation(&mut self, outcome: Result<()>) -> Result<()> {
        let Some((checks, folder)) = self.options.checks().zip(inside::folder()) else {
            return outcome;
        };
        let (log, mut parts) = (Log::read(folder), Vec::new());
        for row in &mut self.results {
            let [start, end] = row.timing.simulated.unwrap_or_default();
            row.has_fault = !log.findings(start..end).is_empty();
            row.verified = if row.has_fault { Some(false) } else { row.verified };
            row.accesses = checks.explain.then(|| log.accesses(|at| (start..end).contains(&at)));
            parts.push(start..end);
        }
        self.other_accesses = log.accesses(|at| !parts.iter().any(|part| part.contains(&at)));
        self.findings = log.findings(0..usize::MAX);
        // A run in which everything was skipped says so, and needs no verdict.
        if self.results.is_empty() && self.findings.is_empty() {
            return outcome;
        }
        log.verdict(checks, outcome).map(|sentences| self.notes.extend(sentences))
    }
}

/// What `--explain` prints under the table.
pub(super) fn render(report: &Report) -> Vec<String> {
    let rows = report
        .results
        .iter()
        .filter_map(|row| Some(accesses::listing(&row.name, row.accesses.as_ref()?)));
    let others = accesses::listings_by_kernel(&report.other_accesses, ", outside the timed rows");
    [accesses::INTRODUCTION.into()].into_iter().chain(rows).chain(others).collect()
}

/// The total global memory sectors or local memory passes of a row, if it has any.
pub(super) fn total(row: &Row, unit: &str) -> Option<String> {
    let accesses = row.accesses.iter().flatten().filter(|access| access.unit() == unit);
    let total = accesses.map(|access| access.cost * access.requests as f64).reduce(|a, b| a + b)?;
    Some(format!("{total:.0}"))
}
