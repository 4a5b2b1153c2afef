//! `qualify`: runs every rung, tool and sample on a device, and then a soak test. Each case runs in
//! its own process, so a driver's crash or hang fails only that case.

mod cases;
mod inputs;
mod outcome;
mod summary;

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use structopt::StructOpt;

use crate::manifest::Listed;
use crate::process::{BadInput, Run, eprint_line, print_line};
use crate::workspace::{Extra, Programs, Source, Workspace};
use crate::{loader, signals};
use cases::{Case, Kind, Scale};
use outcome::Outcome;
use summary::Summary;

#[derive(StructOpt)]
pub struct Qualify {
    /// Soak until this time is up; the cases before the soak all run, however long they take
    /// (default: 5, or 2 on a small device such as a CPU)
    #[structopt(long, value_name = "N", parse(try_from_str = minutes))]
    minutes: Option<f64>,
    /// Also write the results as JUnit XML
    #[structopt(long, value_name = "FILE", parse(from_os_str))]
    junit: Option<PathBuf>,
    /// Print one JSON object in place of the summary
    #[structopt(long)]
    json: bool,
    /// Qualify one sample only
    #[structopt(long, value_name = "SAMPLE")]
    only: Option<String>,
    /// Count a case as hung after this long, not counting its soak time
    #[structopt(long, value_name = "SECONDS", default_value = "120")]
    timeout: u32,
    #[structopt(flatten)]
    source: Source,
    #[structopt(flatten)]
    extra: Extra,
}

fn minutes(text: &str) -> Result<f64, &'static str> {
    let minutes = text.parse().ok().filter(|minutes| (0.0..=10_000.0).contains(minutes));
    minutes.ok_or("give a number from 0 to 10000")
}

impl Qualify {
    pub fn run(&self) -> Result<()> {
        let own =
            ["-i", "--iterations", "--seed", "--kernel", "--soak", "--dump", "--load", "--tune"];
        if let Some(option) = self.extra.find(&own) {
            return Err(BadInput(format!(
                "qualify decides on {option} for each case; leave it out"
            ))
            .into());
        }
        let (mut names, workspace) = (self.source.sample_names()?, Workspace::find().ok());
        let choices = format!("there is no such sample; choose from {}", names.join(", "));
        names.retain(|name| self.only.as_ref().is_none_or(|only| name == only));
        ensure!(!names.is_empty(), BadInput(choices));
        if !self.source.is_prebuilt() {
            loader::require_wanted_gpu(&self.extra)?;
        }
        let programs = self.source.programs(&names)?;
        let junit = self.junit.as_deref().map(open_for_later).transpose()?;

        signals::defer()?;
        let mut cases = Vec::new();
        for name in &names {
            cases.extend(cases::of(
                name,
                &Listed::of(name, workspace.as_ref().map(|workspace| &*workspace.samples))?,
                &programs,
            ));
        }
        cases.sort_by_key(|case| case.kind);
        let scratch = tempfile::tempdir()?;
        inputs::write(scratch.path())?;

        let (start, mut outcomes) = (Instant::now(), Vec::<Outcome>::new());
        for (index, case) in cases.iter().enumerate() {
            // Each sample's first cases are tiny, and their reports say what the device is.
            let scale =
                outcomes.iter().find_map(|done| Scale::of(&done.report)).unwrap_or_default();
            let case = &case.at(scale);
            // The soaks come last, and share the time that is left.
            let minutes = self.minutes.unwrap_or(scale.minutes());
            let left = 60.0 * minutes - start.elapsed().as_secs_f64();
            let soak = (case.kind == Kind::Soak)
                .then(|| (left / (cases.len() - index) as f64).max(1.0) as u64);
            let outcome = match outcomes.iter().find_map(|done| done.blocks(case, scratch.path())) {
                Some(cause) => Outcome::skipped(case, cause),
                None => self.run_case(case, soak, &programs, scratch.path()),
            };
            signals::check()?;
            let (count, status) = (cases.len(), outcome.label());
            eprint_line(format!(
                "[{}/{count}] {status:7} {:5.1} s  {}",
                index + 1,
                outcome.seconds,
                outcome.name()
            ));
            outcomes.push(outcome);
        }

        let summary = Summary::of(outcomes, start.elapsed());
        print_line(if self.json { serde_json::to_string(&summary)? } else { summary.text() });
        if let Some(mut file) = junit {
            let is_file = file.metadata().is_ok_and(|metadata| metadata.is_file());
            is_file.then(|| file.set_len(0)).transpose()?;
            file.write_all(summary.junit().as_bytes())?;
        }
        if summary.failed > 0 {
            let folder = scratch.keep();
            bail!(
                "{} case(s) failed; the tools' files are in {}",
                summary.failed,
                folder.display()
            );
        }
        ensure!(summary.passed > 0, "no case passed");
        Ok(())
    }

    fn run_case(
        &self,
        case: &Case,
        soak: Option<u64>,
        programs: &Programs,
        scratch: &Path,
    ) -> Outcome {
        let mut options = vec!["--json".to_owned(), "--tuning=none".into()];
        options.extend(soak.map(|seconds| format!("--soak={seconds}")));
        if case.kind != Kind::Tool {
            options.push(format!("--seed={}", RandomState::new().hash_one(()) as u32));
        }
        // A soak always finishes its last round, which may double its duration.
        let limit = Duration::from_secs(u64::from(self.timeout) + 2 * soak.unwrap_or(0));
        let run_with = |last: &[&str]| {
            let mut command = std::process::Command::new(programs.path(&case.sample)?);
            command.args(case.args.split_whitespace().map(|word| inputs::place(word, scratch)));
            command.args(&options).args(&self.extra.args);
            command.args(last.iter().map(|word| inputs::place(word, scratch)));
            Ok((Run::of(&mut command, limit)?, command))
        };

        let start = Instant::now();
        let ended: Result<_> = match case.kind {
            Kind::DumpAndLoad => {
                run_with(&["--dump", "@dump"]).and_then(|dumped| match dumped.0.code() {
                    Some(0) => run_with(&["--load", "@dump", "-e"]),
                    _ => Ok(dumped),
                })
            }
            _ => run_with(&["-e"]),
        };
        Outcome::of(case, ended, start.elapsed())
    }
}

/// Opens the file early to report a bad path at once. An existing file keeps its contents until the
/// results are written.
fn open_for_later(path: &Path) -> Result<File> {
    let file = File::options().write(true).create(true).truncate(false).open(path);
    Ok(file.map_err(|error| BadInput(format!("--junit {}: {error}", path.display())))?)
}
