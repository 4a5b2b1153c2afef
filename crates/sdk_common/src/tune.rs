//! Measuring which of several ways to run a kernel is the fastest on a device.
//!
//! [`fastest`] needs only the plain library, and tries any values, such as work-group sizes:
//!
//! ```
//! use sdk_common::{Compiler, memory, timing, tune};
//!
//! const KERNELS: sdk_common::Sources =
//!     &[("fill.cl", "kernel void fill(global uint *x) { x[get_global_id(0)] = 7; }")];
//!
//! let queue = sdk_common::default_device()?.open()?;
//! let program = Compiler::new(KERNELS).build_for(&queue, "fill.cl", "")?;
//! let buffer = memory::buffer::<u32>(&queue, 1 << 16)?;
//! let kernel = sdk_common::kernel(&program, "fill", &queue).arg(&buffer).build()?;
//! let (group, speed_up) = tune::fastest(&[1, 8], |&group, runs| {
//!     // SAFETY: there is one work-item for each element.
//!     timing::measure(runs, || Ok(vec![unsafe { sdk_common::launch(&kernel, [1 << 16], [group])? }]))
//! })?;
//! println!("Groups of {group} are {speed_up:.1} times as fast as groups of 1.");
//! # Ok::<(), sdk_common::Error>(())
//! ```
//!
//! In the harness, `search` also checks each candidate's result, reports the ranking and stores the
//! winner. From then on, [`Compiler::tuned`](crate::Compiler::tuned) gives that choice.

pub use crate::choice::{Choice, Problem};
use crate::error::{Error, Result};
#[cfg(feature = "harness")]
pub use crate::harness::search::search;
use crate::ranking::{self, RUNS_PER_ROUND};
use crate::timing::Timing;

/// Returns the fastest of `candidates`, and how many times as fast it is as the first. The first is
/// the default, and is returned unless another beats it by a tenth, and by 20 µs.
///
/// `measure` gets a candidate and a number of runs, and times it, usually with
/// [`timing::measure`](crate::timing::measure). Every candidate is timed once, and the best few are
/// then timed again, many times. To pass over a candidate that the device cannot run, return
/// [`Error::Unavailable`].
///
/// # Errors
///
/// Any other error of `measure`, any error for the default, and [`Error::Input`] for an empty list.
pub fn fastest<T: Clone>(
    candidates: &[T],
    mut measure: impl FnMut(&T, usize) -> Result<Timing>,
) -> Result<(T, f64)> {
    if candidates.is_empty() {
        return Err(Error::Input("there are no candidates to tune".into()));
    }
    let time = |index: usize, is_final: bool| match measure(
        &candidates[index],
        if is_final { RUNS_PER_ROUND } else { 1 },
    ) {
        Err(Error::Unavailable(_)) if index > 0 => Ok(None),
        outcome => outcome.map(Some),
    };
    let ranking = ranking::rank(candidates.len(), time, |timing| timing.seconds)?;
    let winner = ranking.iter().find(|contender| contender.is_winner);
    Ok(winner.map_or((candidates[0].clone(), 1.0), |winner| {
        (candidates[winner.index].clone(), winner.speed_up)
    }))
}

#[test]
fn a_clear_gain_wins_a_small_one_does_not_and_an_unavailable_candidate_is_passed_over() {
    let ((), timing) = crate::timing::stopwatch(|| Ok(())).unwrap();
    let measure = |&seconds: &f64, _| match seconds {
        0.0 => Err(Error::Unavailable("too large".into())),
        _ => Ok(Timing { seconds, ..timing }),
    };
    assert_eq!(fastest(&[3.0, 0.0, 4.0, 2.0], measure).unwrap(), (2.0, 1.5));
    assert_eq!(fastest(&[3.0, 2.9], measure).unwrap(), (3.0, 1.0));
    assert!(fastest(&[0.0, 2.0], measure).is_err() && fastest(&[], measure).is_err());
}
