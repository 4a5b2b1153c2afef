//! `run-all`: every sample with `-e`, and one table of how they did.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use structopt::StructOpt;

use crate::install::Install;
use crate::process::{Run, eprint_line, print_line};
use crate::workspace::{Extra, Programs, Source};
use crate::{loader, signals};

#[derive(StructOpt)]
pub struct RunAll {
    /// Print one JSON object that holds every sample's report
    #[structopt(long)]
    json: bool,
    /// Build in release with the file tools, and time each row three times. This takes much longer
    #[structopt(long, conflicts_with = "bin-dir")]
    release: bool,
    /// Stop a sample that takes longer than this
    #[structopt(long, value_name = "SECONDS", default_value = "300")]
    timeout: u32,
    #[structopt(flatten)]
    install: Install,
    #[structopt(flatten)]
    source: Source,
    #[structopt(flatten)]
    extra: Extra,
}

#[derive(Serialize)]
struct Outcome {
    sample: String,
    status: &'static str,
    reason: Option<String>,
    report: Value,
}

impl RunAll {
    pub fn run(&self) -> Result<()> {
        if !self.source.is_prebuilt() {
            self.install.require_opencl()?;
            loader::require_wanted_gpu(&self.extra)?;
        }
        let names = self.source.sample_names()?;
        let programs = if self.release {
            self.source.programs(&names)?
        } else {
            self.source.quick_programs(&names)?
        };
        let mut outcomes = Vec::new();
        signals::defer()?;
        for sample in names {
            signals::check()?;
            eprint_line(format!("Running {sample}"));
            outcomes.push(match self.run_one(&programs, &sample) {
                Ok(run) => {
                    let status = run.verdict();
                    Outcome {
                        sample,
                        status,
                        reason: (status != "passed").then(|| run.reason()),
                        report: run.report,
                    }
                }
                Err(error) => Outcome {
                    sample,
                    status: "failed",
                    reason: Some(format!("{error:#}")),
                    report: Value::Null,
                },
            });
        }

        signals::check()?;
        let [passed, failed, skipped] = ["passed", "failed", "skipped"]
            .map(|status| outcomes.iter().filter(|o| o.status == status).count());
        if self.json {
            let status = if failed == 0 && passed > 0 { "passed" } else { "failed" };
            print_line(
                json!({"schema": 1, "status": status, "passed": passed, "failed": failed, "skipped": skipped, "samples": outcomes}),
            );
        } else {
            print_table(&outcomes);
            print_line(format!("{passed} passed, {failed} failed, {skipped} skipped"));
        }
        ensure!(failed == 0, "{failed} sample(s) failed");
        ensure!(passed > 0, "no sample passed");
        Ok(())
    }

    fn run_one(&self, programs: &Programs, sample: &str) -> Result<Run> {
        let mut command = programs.verified_run(sample)?;
        // The quick build is for checking, so one timed run of each row is enough.
        let is_quick = !self.release && !self.source.is_prebuilt();
        if is_quick && self.extra.find(&["--soak"]).is_none() {
            command.args(["-i", "1"]);
        }
        command.args(&self.extra.args);
        let run = Run::of(&mut command, Duration::from_secs(self.timeout.into()))?;
        // Such as the logs of `--build-log`. A failure's own message comes after the table.
        if run.verdict() == "passed" && !run.stderr.is_empty() {
            eprint_line(&run.stderr);
        }
        Ok(run)
    }
}

fn print_table(outcomes: &[Outcome]) {
    let width = outcomes.iter().map(|outcome| outcome.sample.len()).max().unwrap_or(0);
    let line = |[sample, status, headline, rate, device]: [&str; 5]| {
        print_line(
            format!("{sample:width$}  {status:7}  {headline:21}  {rate:>17}  {device}").trim_end(),
        );
    };
    print_line("");
    line(["sample", "status", "headline", "rate", "device"]);
    for outcome in outcomes {
        let rows = outcome.report["results"].as_array().into_iter().flatten();
        let row = rows.into_iter().find(|row| row["headline"] == true).unwrap_or(&Value::Null);
        let text = |field: &str| row[field].as_str().unwrap_or_default();
        let rate = rate(row).filter(|_| outcome.status == "passed").unwrap_or_default();
        line([&outcome.sample, outcome.status, text("name"), &rate, text("device")]);
    }
    print_line("");
    for outcome in outcomes {
        if let Some(reason) = &outcome.reason {
            print_line(format!("{} {}: {reason}", outcome.sample, outcome.status));
        }
    }
    if outcomes.iter().any(|outcome| outcome.report["cpu_fallback"] == true) {
        print_line(
            "No GPU was found, so the samples fell back to the CPU. To check a card, add `-- --device gpu`.",
        );
    }
}

/// The headline's rate: in the job's own unit if it has one, or else in operations or bytes.
fn rate(row: &Value) -> Option<String> {
    let (count, unit) = match (row["work"]["unit"].as_str(), row["flops"].as_f64()) {
        (Some(unit), _) => (row["work"]["count"].as_f64()?, format!(" {unit}")),
        (None, Some(flops)) => (flops, "FLOP".into()),
        (None, None) => (row["bytes"].as_f64()?, "B".into()),
    };
    let rate = count / row["seconds"].as_f64().filter(|&seconds| seconds > 0.0)?;
    let (prefix, scale) = if rate < 1e9 { ("M", 1e6) } else { ("G", 1e9) };
    Some(format!("{:.1} {prefix}{unit}/s", rate / scale))
}
