//! Letting `auto` choose from measurement.
//!
//! A sample describes each of its jobs as a [`Problem`]: a class of like jobs, and the choices that
//! are worth trying. [`search`] times them and stores the winner. From then on,
//! [`Compiler::tuned`] gives that choice for every job of the class.
//!
//! A search times every candidate briefly, and then the best few closely.

use crate::choice::Chooser;
use crate::choice::file::{Entry, key_of};
pub use crate::choice::{Choice, Problem};
use crate::meter::Mode;
use crate::{Compiler, DeviceInfo, Error, Meter, Report, Result, Row};

/// So many candidates get the closer look beside the default, if they are near enough to the best.
const FINALISTS: usize = 4;
const NEAR: f64 = 1.5;

/// The default runs first, when nothing is warm, so it gets that look unless it is this far behind.
const HOPELESS: f64 = 10.0;

/// The closer look goes round them this often, so that a busy moment does not decide it.
const HEATS: usize = 3;
const RUNS_PER_HEAT: usize = 7;

/// A smaller gain on the default than this may be noise, or hold at only one size of its class.
const LEAST_GAIN: f64 = 1.1;

/// A launch by itself varies by this many seconds, so a tiny job can show any gain.
const LEAST_SAVING: f64 = 20e-6;

struct Contender {
    /// `None` is the default.
    choice: Option<Choice>,
    row: Row,
    heats: usize,
}

impl Contender {
    /// A wrong result comes last.
    fn seconds(&self) -> f64 {
        self.row.seconds().unwrap_or(f64::INFINITY)
    }
}

/// Finds the fastest candidate for `problem`, adds the ranking to `report`, and stores the winner.
///
/// `measure` builds what `auto` gives with the compiler that it is handed, and has the meter time
/// and check that. A candidate that is unavailable is skipped. One that is wrong cannot win, and
/// fails the report.
pub fn search(
    compiler: &Compiler,
    device: &DeviceInfo,
    problem: &Problem,
    report: &mut Report,
    mut measure: impl FnMut(&Compiler, &Meter) -> Result<Row>,
) -> Result<()> {
    report.options.check_for_tuning()?;
    if let Chooser::File(file) = &compiler.chooser {
        file.read_lines()?; // Refuse a file of another kind now, and not after the search.
    }
    let mut run = |choice: &Option<Choice>, mode: Mode| {
        let trying = |choice| Chooser::Trying(problem.class.clone(), choice);
        let chooser = choice.clone().map_or(Chooser::Defaults, trying);
        measure(&compiler.clone().choosing(chooser), &Meter(mode))
    };

    let mut field = vec![Contender { choice: None, row: run(&None, Mode::Glance)?, heats: 0 }];
    for candidate in &problem.candidates {
        let choice = Some(candidate.clone());
        let row = report.unless_skipped(candidate, run(&choice, Mode::Glance))?;
        field.extend(row.map(|row| Contender { choice, row, heats: 0 }));
    }

    field[1..].sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
    let best = field.iter().map(Contender::seconds).fold(f64::MAX, f64::min);
    let runs = RUNS_PER_HEAT.max(report.options.iterations());
    for _ in 0..HEATS {
        let is_near = |contender: &&mut Contender| {
            contender.seconds() <= best * if contender.choice.is_none() { HOPELESS } else { NEAR }
        };
        for contender in field.iter_mut().take(1 + FINALISTS).filter(is_near) {
            let row = run(&contender.choice, Mode::Checked(runs))?;
            let is_better = row.seconds().is_none_or(|seconds| seconds < contender.seconds());
            if contender.heats == 0 || is_better {
                contender.row = row;
            }
            contender.heats += 1;
        }
    }

    let default_seconds = field[0].seconds();
    field.sort_by(|a, b| a.seconds().total_cmp(&b.seconds()));
    let winner = field.iter().find(|contender| contender.heats > 0);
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
    if let Chooser::File(file) = &compiler.chooser {
        let (driver, problem) = (device.driver.clone(), problem.class.clone());
        let kernels = compiler.fingerprint();
        file.store(&Entry { device: key_of(device), driver, problem, kernels, choice })?;
        note += &format!(" Saved in {}.", file.path.display());
    }
    report.note(note);
    Ok(())
}
