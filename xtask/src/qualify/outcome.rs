//! How one case ended.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::cases::{Case, Kind};
use crate::process::Run;

#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub case: Case,
    /// `passed`, `failed` or `skipped`.
    pub status: &'static str,
    /// Of a failure: `wrong`, `crashed`, `hung` or `error`.
    pub fault: Option<&'static str>,
    pub reason: Option<String>,
    pub command: Option<String>,
    pub seconds: f64,
    pub report: Value,
}

impl Outcome {
    /// A case that was not run.
    pub fn skipped(case: &Case, reason: String) -> Self {
        Self {
            case: case.clone(),
            status: "skipped",
            fault: None,
            reason: Some(reason),
            command: None,
            seconds: 0.0,
            report: Value::Null,
        }
    }

    pub fn of(case: &Case, ended: Result<(Run, Command)>, time: Duration) -> Self {
        let mut outcome = Self {
            status: "failed",
            fault: Some("error"),
            seconds: time.as_secs_f64(),
            ..Self::skipped(case, String::new())
        };
        let (run, command) = match ended {
            Ok(ended) => ended,
            Err(error) => return Self { reason: Some(format!("{error:#}")), ..outcome },
        };
        let is_too_large = run.code() == Some(2) && run.reason().starts_with("this size needs");
        outcome.status = if is_too_large { "skipped" } else { run.verdict() };
        outcome.fault = (outcome.status == "failed").then(|| fault(&run));
        outcome.reason = (outcome.status != "passed").then(|| run.reason());
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
        outcome.command = shlex::try_join(words.iter().map(|word| &**word)).ok();
        Self { report: run.report, ..outcome }
    }

    /// Why the `later` case cannot run, if this one was to make its input and has not.
    pub fn blocks(&self, later: &Case, scratch: &Path) -> Option<String> {
        let (made, needed) = (self.case.files().pop()?, later.files());
        let is_lacking =
            |input: &&&str| Path::new(input).starts_with(made) && !scratch.join(input).exists();
        let input = needed.split_last()?.1.iter().find(is_lacking)?;
        let (name, label) = (self.name(), self.label());
        (self.status != "passed")
            .then(|| format!("its input {input} comes from `{name}`, which ended as `{label}`"))
    }

    pub fn label(&self) -> &'static str {
        self.fault.unwrap_or(self.status)
    }

    pub fn name(&self) -> String {
        let ending = match self.case.kind {
            Kind::Lesson | Kind::Tool => "",
            Kind::DumpAndLoad => " (dump and load)",
            Kind::Soak => " (soak)",
        };
        format!("{} {}{ending}", self.case.sample, self.case.args)
    }
}

fn fault(run: &Run) -> &'static str {
    match run.code() {
        _ if run.status.is_none() => "hung",
        Some(1) if run.reason().contains(" are wrong") => "wrong",
        Some(0 | 1 | 2 | 77) => "error",
        _ => "crashed",
    }
}
