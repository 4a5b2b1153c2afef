//! How one case ended.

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
    pub fn of(case: &Case, ended: Result<(Run, Command)>, time: Duration) -> Self {
        let mut outcome = Self {
            case: case.clone(),
            status: "failed",
            fault: Some("error"),
            reason: None,
            command: None,
            seconds: time.as_secs_f64(),
            report: Value::Null,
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

    /// A tool that lacks its input because an `earlier` one failed has not failed itself.
    pub fn after(self, earlier: &[Self]) -> Self {
        let is_cause = |other: &Self| {
            other.status != "passed"
                && (other.case.kind, &other.case.sample) == (Kind::Tool, &self.case.sample)
        };
        let lacks_input =
            self.reason.as_ref().is_some_and(|reason| reason.starts_with("cannot read"));
        match self.case.kind == Kind::Tool && lacks_input && earlier.iter().any(is_cause) {
            true => Self { status: "skipped", fault: None, ..self },
            false => self,
        }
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
