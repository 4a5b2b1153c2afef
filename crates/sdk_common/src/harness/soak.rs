//! `--soak`: runs a benchmark repeatedly, and checks the result of every launch.

use std::time::Instant;

use crate::Result;
use crate::harness::meter::Meter;
use crate::harness::meter::Mode;
use crate::harness::report::Report;

/// Each round has fresh input. There are about this many, unless that would make them too long.
const ROUNDS: f64 = 8.0;
const LONGEST_ROUND_SECONDS: f64 = 30.0;

/// A round launches kernels for at least this many times as long as its preparation takes.
const WORK_PER_PREPARATION: f64 = 5.0;

/// Calls `run` with one seed after another until `seconds` are up. The rows share each round's time.
pub(crate) fn in_rounds(
    seconds: f64,
    report: &mut Report,
    run: impl Fn(u64, &mut Report) -> Result<()>,
) -> Result<()> {
    let (start, first_seed) = (Instant::now(), report.seed);
    // The first round is as short as possible. It is used to count the rows.
    let (mut seconds_per_row, mut bad_seed) = (0.0, None);
    for seed in (0..).map(|round| first_seed.wrapping_add(round)) {
        let round_start = Instant::now();
        report.meter = Meter(Mode::Soak { seconds: seconds_per_row, seed });
        let outcome = report.next_round(|report| run(seed, report));
        if outcome.is_err() || report.results.iter().any(|row| row.mismatches.is_some()) {
            report.seed = *bad_seed.get_or_insert(seed);
        }
        outcome?;

        let (rows, left) = (report.results.len() as f64, seconds - start.elapsed().as_secs_f64());
        if rows == 0.0 || left <= 0.0 {
            break;
        }
        let preparation = round_start.elapsed().as_secs_f64() - rows * seconds_per_row;
        let usual = (seconds / ROUNDS).min(LONGEST_ROUND_SECONDS);
        seconds_per_row = usual.max(WORK_PER_PREPARATION * preparation).min(left) / rows;
    }
    Ok(())
}
