//! A run's results: one value, shown as a table or as JSON, which also decides the exit code.

mod about;
mod closing;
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

use crate::harness::files::{self, Claims, Use};
use crate::harness::meter::Meter;
use crate::harness::options::Options;
use crate::harness::simulator::accesses::Access;
use crate::harness::simulator::findings::Finding;
use crate::harness::simulator::inside;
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
    /// With `--explain`, the accesses of the launches that belong to no row.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_accesses: Vec<Access>,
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
        let outcome = options.checks().map_or(Ok(()), inside::begin);
        let outcome = outcome.and_then(|()| report.open_files()).and_then(|()| run(&mut report));
        report.conclude(outcome)
    }

    /// Prints the report of a run that could not start, and returns the exit code.
    pub(crate) fn fail(sample: &'static str, options: &Options, error: Error) -> ExitCode {
        Self::new(sample, options).conclude(Err(error))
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
            other_accesses: Vec::new(),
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
        self.options.usage.get().iterations = true;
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
        self.mark_log(&mut row);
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
}
