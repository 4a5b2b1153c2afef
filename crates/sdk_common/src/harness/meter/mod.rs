//! Timing a row and checking its results, as `-i`, `-e` and `--soak` ask.

mod watch;

use std::time::Instant;

use ocl::{Buffer, Event, OclPrm};

use crate::harness::options::Options;
use crate::harness::simulator::inside;
use crate::tally::Tally;
use crate::timing::{Runs, Timing};
use crate::verify::Check;
use crate::{DeviceInfo, Result, memory};
use watch::Watch;

/// Runs and times the launches of one row. With `-e` it checks the first and the last launch, and
/// with `--soak` every one. Before a checked run, the output is poisoned (overwritten with invalid
/// values). [`Report::meter`](crate::Report::meter) returns a meter.
#[derive(Clone, Debug)]
pub struct Meter(pub(crate) Mode);

#[derive(Clone, Debug)]
pub(crate) enum Mode {
    /// No runs at all, since `--dump` only builds.
    Idle,
    /// One run, which may be checked. The simulator is slow, and its times mean nothing.
    Simulated { is_checked: bool },
    /// A warm-up, and this many timed runs.
    Unchecked(usize),
    /// A checked run, a warm-up, and this many timed runs, of which the last is checked.
    Checked(usize),
    /// A warm-up and one checked run, which is enough to tell whether a kernel is far too slow.
    Rough,
    /// Checked runs for this long, on the input that came from `seed`.
    Soak { seconds: f64, seed: u64 },
}

impl Meter {
    pub(crate) fn new(options: &Options) -> Self {
        Self(match options {
            Options { dump: Some(_), .. } => Mode::Idle,
            _ if options.is_simulated() => Mode::Simulated { is_checked: options.verify },
            Options { verify: true, .. } => Mode::Checked(options.timed_runs()),
            _ => Mode::Unchecked(options.timed_runs()),
        })
    }

    /// Whether the checking closures will be called, so that the caller needs a reference result.
    pub fn checks(&self) -> bool {
        !matches!(self.0, Mode::Idle | Mode::Simulated { is_checked: false } | Mode::Unchecked(_))
    }

    /// Times `launch`, which fills `output`, by the events that it returns. `check` compares
    /// `output` with the right answer.
    ///
    /// # Errors
    ///
    /// The first error of a closure or of an OpenCL call. A wrong result is not an error: it is
    /// reported in the returned check.
    pub fn on_device<T: OclPrm + bytemuck::AnyBitPattern>(
        &self,
        device: &DeviceInfo,
        output: &Buffer<T>,
        mut launch: impl FnMut() -> Result<Vec<Event>>,
        mut check: impl FnMut() -> Result<Check>,
    ) -> Result<(Timing, Option<Check>)> {
        let is_soak = matches!(self.0, Mode::Soak { .. });
        let mut watch = is_soak.then(|| Watch::new(device, output)).transpose()?;
        let check = |_: &()| match &mut watch {
            Some(watch) => watch.check(&mut check),
            None => check(),
        };
        self.run(&mut (), |_| memory::poison(output), |_| launch(), check)
    }

    /// Times `run` by the host's clock, for a job that ends in host memory or on several devices.
    /// `state` is whatever the three closures share.
    ///
    /// # Errors
    ///
    /// The first error of a closure or of an OpenCL call. A wrong result is not an error: it is
    /// reported in the returned check.
    pub fn on_host<State>(
        &self,
        state: &mut State,
        poison: impl FnMut(&mut State) -> Result<()>,
        mut run: impl FnMut(&mut State) -> Result<()>,
        check: impl FnMut(&State) -> Result<Check>,
    ) -> Result<(Timing, Option<Check>)> {
        self.run(state, poison, |state| run(state).map(|()| Vec::new()), check)
    }

    fn run<State>(
        &self,
        state: &mut State,
        mut poison: impl FnMut(&mut State) -> Result<()>,
        mut launch: impl FnMut(&mut State) -> Result<Vec<Event>>,
        mut check: impl FnMut(&State) -> Result<Check>,
    ) -> Result<(Timing, Option<Check>)> {
        // The launches follow one another with nothing between, and the last one's output is checked.
        let mut series = |launches: usize, runs: &mut Runs| {
            poison(state)?;
            (0..launches).try_for_each(|_| runs.add(|| launch(state)))?;
            self.checks().then(|| check(state)).transpose()
        };
        let mut runs = Runs::default();
        let check = match self.0 {
            Mode::Idle => None,
            Mode::Simulated { .. } => {
                poison(state)?;
                let first = inside::mark();
                runs.add(|| {
                    launch(state)
                        .inspect(|events| events.iter().for_each(|_| inside::record_launch()))
                })?;
                let timing = Timing { simulated: Some([first, inside::mark()]), ..runs.timing() };
                return Ok((timing, self.checks().then(|| check(state)).transpose()?));
            }
            Mode::Unchecked(iterations) => series(1 + iterations, &mut runs)?,
            Mode::Rough => series(2, &mut runs)?,
            Mode::Checked(iterations) => {
                // The device is idle during a check, so it is warmed up again, unless there is only
                // one timed run.
                let warm_ups = usize::from(iterations > 1);
                let first = series(1, &mut runs)?;
                runs.forget(warm_ups);
                let last = series(warm_ups + iterations, &mut runs)?;
                first.filter(|first| !first.passed()).or(last)
            }
            Mode::Soak { seconds, seed } => {
                let (start, mut tally) = (Instant::now(), Tally::default());
                let mut shown = Check::default();
                while tally.launches < 2 || start.elapsed().as_secs_f64() < seconds {
                    let check = series(1, &mut runs)?.unwrap_or_default();
                    tally.count(check.passed(), seed);
                    if shown.passed() {
                        shown = check;
                    }
                }
                tally.time(&runs);
                shown.soak = Some(tally.into());
                Some(shown)
            }
        };
        Ok((runs.timing(), check))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verify;

    /// Whether a job passes if it writes no output in the launches that `is_silent` selects.
    fn passes(mode: Mode, is_silent: impl Fn(usize) -> bool) -> bool {
        let poison = |(output, _): &mut (u8, usize)| {
            *output = 0xff;
            Ok(())
        };
        let run = |(output, launches): &mut (u8, usize)| {
            *output = if is_silent(*launches) { *output } else { 7 };
            *launches += 1;
            Ok(())
        };
        let check = |&(output, _): &(u8, usize)| Ok(verify::exact(&[output], &[7]));
        Meter(mode).on_host(&mut (7, 0), poison, run, check).unwrap().1.unwrap().passed()
    }

    #[test]
    fn the_first_run_and_the_last_are_checked_and_in_a_soak_all() {
        assert!(passes(Mode::Checked(100), |_| false));
        assert!(!passes(Mode::Checked(100), |launch| launch < 50));
        assert!(!passes(Mode::Checked(100), |launch| launch > 0));
        let soak = || Mode::Soak { seconds: 0.0, seed: 1 };
        assert!(passes(soak(), |_| false) && !passes(soak(), |launch| launch == 1));
    }
}
