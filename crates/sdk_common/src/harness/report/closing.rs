//! The end of a run: deciding its status, printing its report, and choosing its exit code.

use std::io::{self, Write};
use std::process::ExitCode;

use super::{Report, Status, about, table};
use crate::device::clock;
use crate::error::{Error, Result};
use crate::harness::build::settings::files_with_warnings;
use crate::harness::exit::{conclude, unless_reader_left};
use crate::harness::{stdout, trace};

impl Report {
    pub(super) fn conclude(mut self, outcome: Result<()>) -> ExitCode {
        let code = conclude(self.finish(outcome));
        *self.options.usage.get() = Default::default();
        // After a failure there may be no table in which to show this.
        if code == ExitCode::FAILURE && self.results.is_empty() {
            let _ = writeln!(io::stderr(), "This is {}.", self.about);
        }
        if let Some(command) = &self.repeat {
            let _ =
                writeln!(io::stderr(), "The seed was {}. To repeat it:\n  {command}", self.seed);
        }
        code
    }

    fn finish(&mut self, outcome: Result<()>) -> Result<()> {
        let outcome = outcome.and_then(|()| self.close_options());
        let outcome = outcome.and_then(|()| self.close_timeline()).and_then(|()| self.close_soak());
        let outcome = self.close_simulation(outcome);
        self.note_tuning();
        self.note_rungs_for_gpus();
        if let Some(files) = files_with_warnings() {
            self.note(format!(
                "The compiler warned about {files}; --build-log shows what it said."
            ));
        }
        let is_real = !self.options.is_simulated();
        for device in clock::distrusted().iter().filter(|_| is_real) {
            self.note(format!(
                "The timestamps of {device} disagree with the host's clock. Its rows are timed \
                 by the host, and its commands are left out of --timing and --trace."
            ));
        }
        let outcome = self.decide_status(outcome);
        if !self.is_tool && outcome.as_ref().is_err_and(|error| error.exit_code() == 1) {
            self.repeat = about::command_with_seed(self.seed);
        }
        let text = match (self.options.json, self.options.quiet) {
            (true, _) if self.stdout_is_data => String::new(),
            (true, _) => format!("{}\n", serde_json::json!(self)),
            (false, true) => String::new(),
            (false, false) => table::render(self),
        };
        let printed = match self.stdout_is_data {
            true => io::stderr().write_all(text.as_bytes()),
            false => stdout::write(&text),
        };
        outcome.and(unless_reader_left(printed).map_err(Error::io("print the report")))
    }

    fn close_timeline(&mut self) -> Result<()> {
        let Some((totals, trace)) = trace::finish() else {
            return Ok(());
        };
        self.timing = self.options.timing.then_some(totals);
        self.trace.take().map_or(Ok(()), |mut file| {
            file.write_all(trace.to_string().as_bytes()).map_err(Error::io("write the trace"))?;
            file.commit()
        })
    }

    fn close_soak(&mut self) -> Result<()> {
        let tallies = self.results.iter().filter_map(|row| Some((row, row.soak.as_ref()?)));
        let sentences: Vec<_> =
            tallies.map(|(row, tally)| format!("{}: {tally}.", row.name)).collect();
        if self.options.soak.is_some() && sentences.is_empty() && !self.results.is_empty() {
            return Err(Error::Input("this program does not take --soak".into()));
        }
        self.notes.extend(sentences);
        Ok(())
    }

    /// Sets the status and the headline. A row with a wrong result overrides any other outcome.
    fn decide_status(&mut self, outcome: Result<()>) -> Result<()> {
        let headline = self.results.iter().position(|row| row.headline).unwrap_or(0);
        for (index, row) in self.results.iter_mut().enumerate() {
            row.headline = index == headline;
        }
        let mut faults: Vec<_> = (self.results.iter())
            .filter_map(|row| {
                Some(format!("{} on {}: {}", row.name, row.device, row.mismatches.as_ref()?))
            })
            .collect();
        let outcome = match outcome {
            _ if !faults.is_empty() => {
                faults.extend(outcome.err().map(|error| error.to_string()));
                Err(Error::Wrong(faults.join("\n")))
            }
            Ok(()) if self.results.is_empty() && !self.stopped_early => {
                let reasons = self.skipped.iter().map(|s| format!("; {}: {}", s.name, s.reason));
                Err(Error::Unavailable(format!("nothing could run{}", reasons.collect::<String>())))
            }
            other => other,
        };
        self.status = match &outcome {
            Err(Error::Unavailable(_)) => Status::Skipped,
            Err(_) => Status::Failed,
            Ok(()) if self.results.iter().any(|row| row.verified.is_some()) => Status::Passed,
            Ok(()) => Status::Unverified,
        };
        self.reason = outcome.as_ref().err().map(Error::to_string);
        outcome
    }
}

#[cfg(test)]
mod tests {
    use structopt::StructOpt;

    use super::*;
    use crate::{Options, Row, timing, verify};

    #[test]
    fn the_status_follows_the_rows_and_the_outcome() {
        let missing = || Err(Error::Unavailable("no device".into()));
        for (rows, outcome, status, code) in [
            (&[Some(1), None][..], Ok(()), Status::Passed, 0),
            (&[None], Ok(()), Status::Unverified, 0),
            (&[Some(2), Some(1)], Ok(()), Status::Failed, 1),
            (&[Some(2)], missing(), Status::Failed, 1),
            (&[Some(1)], Err(Error::of_driver("lost".into())), Status::Failed, 1),
            (&[], missing(), Status::Skipped, 77),
            (&[], Ok(()), Status::Skipped, 77),
        ] {
            let mut report = Report::new("demo", &Options::from_iter(["demo"]));
            for actual in rows {
                let ((), timing) = timing::stopwatch(|| Ok(())).unwrap();
                let check = actual.map(|actual| verify::exact(&[actual], &[1]));
                report.add(Row::new("row", "device", timing, 4).checked(check).headline(true));
            }
            let exit = report.decide_status(outcome).map_or_else(|error| error.exit_code(), |()| 0);
            assert_eq!((report.status, exit), (status, code), "{rows:?}");
            let headlines = report.results.iter().filter(|row| row.headline).count();
            assert_eq!(headlines, rows.len().min(1));
        }
    }
}
