//! `--tune`: measures the candidate kernels, so that `auto` can choose the fastest.

use std::sync::Arc;

use crate::choice::{Choice, Problem};
use crate::harness::meter::{Meter, Mode};
use crate::harness::report::{Report, Row};
use crate::harness::tuning_file::{Entry, fingerprint, key_of};
use crate::program::hooks::Chooser;
use crate::ranking::{self, RUNS_PER_ROUND};
use crate::{Compiler, DeviceInfo, Error, Result};

/// Forces `auto` to use the given choice for the named class of problem.
struct Trying(String, Choice);

impl Chooser for Trying {
    fn choose(&self, _: &DeviceInfo, problem: &Problem, _: &dyn Fn() -> String) -> Option<Choice> {
        (self.0 == problem.class).then(|| self.1.clone())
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
    // The first choice, `None`, is the default.
    let choices =
        Vec::from_iter([None].into_iter().chain(problem.candidates.iter().cloned().map(Some)));
    let runs = RUNS_PER_ROUND.max(report.options.iterations());
    let run = |index: usize, is_final: bool| {
        let trying =
            |choice| -> Arc<dyn Chooser> { Arc::new(Trying(problem.class.clone(), choice)) };
        let mut compiler = compiler.clone();
        compiler.chooser = choices[index].clone().map(trying);
        let row =
            measure(&compiler, &Meter(if is_final { Mode::Checked(runs) } else { Mode::Rough }));
        match &choices[index] {
            Some(choice) => report.unless_skipped(choice, row),
            None => row.map(Some),
        }
    };
    let mut winner = None;
    for contender in
        ranking::rank(choices.len(), run, |row| row.seconds().unwrap_or(f64::INFINITY))?
    {
        let (choice, gain, row) = (&choices[contender.index], contender.speed_up, contender.result);
        if contender.is_winner && row.verified == Some(true) {
            winner = Some((choice.clone(), gain));
        }
        let row = row.param("choice", choice.as_ref().map_or("default".into(), Choice::to_string));
        report.add(row.headline(contender.is_winner).column(
            "speed-up",
            gain,
            format!("{gain:.2}x"),
        ));
    }

    let (choice, best_gain) =
        winner.ok_or(Error::Wrong(format!("nothing was right for {}", problem.class)))?;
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
