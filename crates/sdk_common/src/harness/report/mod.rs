//! A run's results: one value, shown as a table or as JSON, which also decides the exit code.

mod about;
mod compiler;
mod devices;
mod explanation;
mod ladder;
mod row;
mod table;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use serde::Serialize;

use crate::device::clock;
use crate::harness::build::settings::files_with_warnings;
use crate::harness::exit::{conclude, unless_reader_left};
use crate::harness::files::{self, Claims, Use};
use crate::harness::meter::Meter;
use crate::harness::options::Options;
use crate::harness::simulator::accesses;
use crate::harness::simulator::findings::{Finding, Log};
use crate::harness::stdout;
use crate::harness::trace::{self, Totals};
use crate::{Compiler, Error, Result};
use about::About;
pub use row::Row;

/// Collects what a run finds, and prints it at the end of [`run`](Self::run).
#[derive(Debug, Serialize)]
pub struct Report {
    schema: u32,
    sample: &'static str,
    #[serde(flatten)]
    about: About,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    pub(crate) seed: u64,
    /// The command that reproduces a failure of the benchmark.
    #[serde(skip_serializing_if = "Option::is_none")]
    repeat: Option<String>,
    pub(crate) results: Vec<Row>,
    skipped: Vec<Skipped>,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    findings: Vec<Finding>,
    cpu_fallback: bool,
    optimised: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    timing: Option<Totals>,
    #[serde(skip)]
    pub(crate) options: Options,
    #[serde(skip)]
    pub(crate) meter: Meter,
    #[serde(skip)]
    tuned_compiler: Option<Compiler>,
    /// The names of the rungs that are designed for a GPU.
    #[serde(skip)]
    gpu_rungs: Vec<String>,
    /// Under the simulator, the position in its log up to which accesses have been assigned to rows.
    #[serde(skip)]
    log_mark: usize,
    #[serde(skip)]
    trace: Option<files::Output>,
    #[serde(skip)]
    claims: Claims,
    /// The indices in `notes` of the notes that were already printed on stderr.
    #[serde(skip)]
    warnings: Vec<usize>,
    #[serde(skip)]
    is_tool: bool,
    #[serde(skip)]
    stdout_is_data: bool,
    #[serde(skip)]
    stopped_early: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Failed,
    Unverified,
    Skipped,
}

#[derive(Debug, Serialize)]
struct Skipped {
    name: String,
    reason: String,
}

impl Report {
    /// Calls `run` to fill a report for `sample`, prints it, and returns the exit code.
    pub fn run(
        sample: &'static str,
        options: &Options,
        run: impl FnOnce(&mut Report) -> Result<()>,
    ) -> ExitCode {
        trace::observe();
        if options.timing || options.trace.is_some() {
            trace::enable(options.trace.is_some());
        }
        let mut report = Self::new(sample, options);
        let outcome = report.open_files().and_then(|()| run(&mut report));
        let code = conclude(report.finish(outcome));
        // After a failure there may be no table in which to show this.
        if code == ExitCode::FAILURE && report.results.is_empty() {
            let _ = writeln!(io::stderr(), "This is {}.", report.about);
        }
        if let Some(command) = &report.repeat {
            let _ =
                writeln!(io::stderr(), "The seed was {}. To repeat it:\n  {command}", report.seed);
        }
        code
    }

    /// This comes first, so that a bad path stops the run before it changes a file.
    fn open_files(&mut self) -> Result<()> {
        let Options { flags, load, dump, trace, kernel_dir, .. } = self.options.clone();
        for kernel in kernel_dir.iter().flat_map(|folder| files::by_level(folder, 3)).flatten() {
            if kernel
                .extension()
                .is_some_and(|end| ["cl", "clcpp", "h"].iter().any(|known| end == *known))
            {
                self.claim(Use::Read, "the kernel", &kernel)?;
            }
        }
        for (used, option, path) in [
            (Use::Read, "--flags", &flags),
            (Use::Read, "--load", &load),
            (Use::Write, "--dump", &dump),
            (Use::Write, "--trace", &trace),
        ] {
            path.as_deref().map(|path| self.claim(used, option, path)).transpose()?;
        }
        if let Some(path) = self.options.tuning_file() {
            self.claim(Use::Read, "the tuning file", &path)?;
        }
        self.trace = trace.as_deref().map(files::Output::create).transpose()?;
        Ok(())
    }

    /// Declares a file of this run, before it is used. If the run would overwrite a file that it
    /// also needs, that is an [`Error::Input`]. `subject` names the file's role, such as `--plot`.
    ///
    /// # Errors
    ///
    /// If the file is also another file of this run.
    pub fn claim(&mut self, used: Use, subject: &str, path: &Path) -> Result<()> {
        self.claims.add(used, subject, path)
    }

    fn new(sample: &'static str, options: &Options) -> Self {
        Self {
            schema: 1,
            sample,
            about: About::this_program(),
            status: Status::Unverified,
            reason: None,
            seed: options.seed(),
            repeat: None,
            results: Vec::new(),
            skipped: Vec::new(),
            notes: Vec::new(),
            findings: Vec::new(),
            cpu_fallback: false,
            optimised: !cfg!(debug_assertions),
            timing: None,
            options: options.clone(),
            meter: Meter::new(options),
            tuned_compiler: None,
            gpu_rungs: Vec::new(),
            log_mark: 0,
            trace: None,
            claims: Claims::default(),
            warnings: Vec::new(),
            is_tool: false,
            stdout_is_data: false,
            stopped_early: false,
        }
    }

    /// The meter that times and checks a row, as `-i`, `-e` and `--soak` ask.
    pub fn meter(&self) -> Meter {
        self.meter.clone()
    }

    /// Has `run` fill the report afresh for a soak's next round, and adds the earlier rounds' counts.
    pub(crate) fn next_round(&mut self, run: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (earlier, claims) = (std::mem::take(&mut self.results), self.claims.clone());
        (self.notes, self.warnings, self.skipped) = Default::default();
        let outcome = run(self);
        self.claims = claims;
        for old in earlier {
            let key = |row: &Row| (row.name.clone(), row.device.clone(), row.params.clone());
            match self.results.iter_mut().find(|row| key(row) == key(&old)) {
                Some(row) => row.follow(&old),
                None => self.results.push(old),
            }
        }
        outcome
    }

    /// Adds a result.
    pub fn add(&mut self, mut row: Row) {
        if let Some(folder) = &self.options.simulation_folder {
            // A row that was not timed by a meter is assigned all launches since the previous row.
            let since_last_row = [self.log_mark, accesses::mark(folder)];
            let marks = *row.timing.simulated.get_or_insert(since_last_row);
            self.log_mark = since_last_row[1];
            row.accesses = self.options.explain.then(|| accesses::between(folder, marks));
        }
        // A row goes to the end of its own section, which need not be the last section.
        let last = self.results.iter().rposition(|other| other.section == row.section);
        self.results.insert(last.map_or(self.results.len(), |last| last + 1), row);
    }

    /// The first row that has this `name`.
    pub fn row(&self, name: &str) -> Option<&Row> {
        self.results.iter().find(|row| row.name == name)
    }

    /// Adds a sentence under the table, unless it is there already.
    pub fn note(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.notes.contains(&text) {
            self.notes.push(text);
        }
    }

    /// Says at once on stderr, unless the run is quiet, that some of the user's data was dropped or
    /// changed. The JSON has it among its notes.
    pub fn warn(&mut self, text: impl Into<String>) {
        let text = text.into();
        if !self.options.quiet {
            let _ = writeln!(io::stderr(), "warning: {text}");
        }
        self.warnings.push(self.notes.len());
        self.notes.push(text);
    }

    /// Lists `name` as skipped if `outcome` is [`Error::Unavailable`]. Other errors stay errors.
    ///
    /// # Errors
    ///
    /// Any other error in `outcome`.
    pub fn unless_skipped<T>(
        &mut self,
        name: impl ToString,
        outcome: Result<T>,
    ) -> Result<Option<T>> {
        match outcome {
            Err(Error::Unavailable(reason)) => {
                self.skipped.push(Skipped { name: name.to_string(), reason });
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Marks the run as a file tool's, and rejects the options that apply only to the benchmark. If
    /// the tool writes its data to stdout, the report goes to stderr.
    ///
    /// # Errors
    ///
    /// [`Error::Input`] for such an option.
    pub fn begin_tool(&mut self, stdout_is_data: bool) -> Result<()> {
        (self.is_tool, self.stdout_is_data) = (true, stdout_is_data);
        if stdout_is_data && self.options.json {
            return Err(Error::Input("--json and the output cannot both go to stdout".into()));
        }
        self.options.refuse_benchmark_options()
    }

    pub(crate) fn stop_early(&mut self, note: String) {
        self.stopped_early = true;
        self.results.clear();
        self.note(note);
    }

    fn finish(&mut self, outcome: Result<()>) -> Result<()> {
        let outcome = outcome.and_then(|()| self.close_timeline()).and_then(|()| self.close_soak());
        let outcome = self.close_simulation(outcome);
        self.note_tuning();
        self.note_rungs_for_gpus();
        if let Some(files) = files_with_warnings() {
            self.note(format!(
                "The compiler warned about {files}; --build-log shows what it said."
            ));
        }
        let is_real = self.options.simulation_folder.is_none();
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

    /// Under the simulator, any finding fails the run.
    fn close_simulation(&mut self, outcome: Result<()>) -> Result<()> {
        let folder = self.options.simulation_folder.as_deref();
        self.findings = folder.map(|folder| Log::read(folder).findings).unwrap_or_default();
        if self.findings.is_empty() {
            if self.options.sanitize && outcome.is_ok() && !self.results.is_empty() {
                self.note("The simulator found no fault.");
            }
            return outcome;
        }
        let mut lines = vec![format!("the simulator found {} fault(s):", self.findings.len())];
        lines.extend(self.findings.iter().map(Finding::to_string));
        lines.extend(outcome.err().map(|error| error.to_string()));
        Err(Error::Wrong(lines.join("\n")))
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
    use crate::{timing, verify};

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
