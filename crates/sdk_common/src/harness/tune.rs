//! `--tune`: measures the candidate kernels, so that `auto` can choose the fastest.
//!
//! A sample describes each of its jobs as a [`Problem`]: a class of similar jobs, and the choices
//! that are worth trying. [`search`] times them and stores the fastest. From then on,
//! [`Compiler::tuned`] gives that choice for every job of the class.
//!
//! A search times every candidate once, and then times the best few again, many times.

use std::sync::Arc;

pub use crate::choice::{Choice, Problem};
use crate::harness::meter::{Meter, Mode};
use crate::harness::report::{Report, Row};
use crate::harness::tuning_file::{Entry, fingerprint, key_of};
use crate::program::hooks::Chooser;
use crate::{Compiler, DeviceInfo, Error, Result};

/// Besides the default, up to this many candidates are timed again. Each must have taken at most
/// `NEAR` times as long as the best.
const FINALISTS: usize = 4;
const NEAR: f64 = 1.5;

/// The default is timed first, before the device has warmed up. So it is timed again unless it took
/// this many times as long as the best.
const FAR: f64 = 10.0;

/// The best candidates are timed again in this many rounds, so that a moment of other activity on the
/// machine does not decide the result.
const ROUNDS: usize = 3;
const RUNS_PER_ROUND: usize = 7;

/// Forces `auto` to use the given choice for the named class of problem.
struct Trying(String, Choice);

impl Chooser for Trying {
    fn choose(&self, _: &DeviceInfo, problem: &Problem, _: &dyn Fn() -> String) -> Option<Choice> {
        (self.0 == problem.class).then(|| self.1.clone())
    }
}

/// A smaller speed-up over the default may be noise, or may hold for only one size in the class.
const LEAST_GAIN: f64 = 1.1;

/// The time of a launch varies by this many seconds, so on a tiny job noise can look like any
/// speed-up.
const LEAST_SAVING: f64 = 20e-6;

struct Contender {
    /// `None` is the default.
    choice: Option<Choice>,
    row: Row,
    rounds: usize,
}

impl Contender {
    /// The time to rank by. A candidate with a wrong result ranks last.
    fn seconds(&self) -> f64 {
        self.row.seconds().unwrap_or(f64::INFINITY)
    }
}

/// Finds the fastest candidate for `problem`, adds the ranking to `report`, and stores the winner.
///
/// `measure` must build the kernel that `auto` selects with the compiler passed to it, and then
/// time and check that kernel with the meter. An unavailable candidate is skipped. A candidate with
/// a wrong result is never chosen, and makes the report fail.
///
/// # Errors
///
/// If `measure` fails, no candidate is right, or the tuning file cannot be read or written.
pub fn search(
    compiler: &Compiler,
    device: &DeviceInfo,
    problem: &Problem,
    report: &mut Report,
    mut measure: impl FnMut(&Compiler, &Meter) -> Result<Row>,
) -> Result<()> {
    report.options.check_for_tuning()?;
    if let Some(file) = compiler.tuning_file() {
        file.read_lines()?; // Refuse a file of another kind now, and not after the search.
    }
    let mut run = |choice: &Option<Choice>, mode: Mode| {
        let trying =
            |choice| -> Arc<dyn Chooser> { Arc::new(Trying(problem.class.clone(), choice)) };
        let mut compiler = compiler.clone();
        compiler.chooser = choice.clone().map(trying);
        measure(&compiler, &Meter(mode))
    };

    let mut field = vec![Contender { choice: None, row: run(&None, Mode::Rough)?, rounds: 0 }];
    for candidate in &problem.candidates {
        let choice = Some(candidate.clone());
        let row = report.unless_skipped(candidate, run(&choice, Mode::Rough))?;
        field.extend(row.map(|row| Contender { choice, row, rounds: 0 }));
    }

    field[1..].sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
    let best = field.iter().map(Contender::seconds).fold(f64::MAX, f64::min);
    let runs = RUNS_PER_ROUND.max(report.options.iterations());
    for _ in 0..ROUNDS {
        let is_near = |contender: &&mut Contender| {
            contender.seconds() <= best * if contender.choice.is_none() { FAR } else { NEAR }
        };
        for contender in field.iter_mut().take(1 + FINALISTS).filter(is_near) {
            let row = run(&contender.choice, Mode::Checked(runs))?;
            let is_better = row.seconds().is_none_or(|seconds| seconds < contender.seconds());
            if contender.rounds == 0 || is_better {
                contender.row = row;
            }
            contender.rounds += 1;
        }
    }

    let default_seconds = field[0].seconds();
    field.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
    let winner = field.iter().find(|contender| contender.rounds > 0);
    let winner = winner.filter(|winner| winner.row.verified == Some(true));
    let best_gain = winner.map_or(1.0, |winner| default_seconds / winner.seconds());
    let winner = winner.map(|winner| {
        let bar = (LEAST_GAIN * winner.seconds()).max(LEAST_SAVING + winner.seconds());
        winner.choice.clone().filter(|_| bar < default_seconds)
    });
    for contender in field {
        let (gain, is_winner) =
            (default_seconds / contender.seconds(), Some(&contender.choice) == winner.as_ref());
        let name = contender.choice.as_ref().map_or("default".into(), Choice::to_string);
        let row = contender.row.param("choice", name).headline(is_winner);
        report.add(row.column("speed-up", gain, format!("{gain:.2}x")));
    }

    let choice = winner.ok_or(Error::Wrong(format!("nothing was right for {}", problem.class)))?;
    let finding = match &choice {
        Some(choice) => format!("{choice} is {best_gain:.2} times as fast as the default"),
        None => "nothing clearly beats the default".into(),
    };
    let mut note = format!("For {}, {finding}.", problem.class);
    if let Some(file) = compiler.tuning_file() {
        let (driver, problem) = (device.driver.clone(), problem.class.clone());
        let kernels = fingerprint(&compiler.all_sources());
        file.store(&Entry { device: key_of(device), driver, problem, kernels, choice })?;
        note += &format!(" Saved in {}.", file.path.display());
    }
    report.note(note);
    Ok(())
}
