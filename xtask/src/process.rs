//! Running other programs.

use std::fmt;
use std::io::{Read, Seek, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::signals;

/// An error in what the user asked for, which exits with 2.
#[derive(Debug)]
pub struct BadInput(pub String);

impl fmt::Display for BadInput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

/// Prints a line. Unlike `println!`, it does not panic when the pipe is closed.
pub fn print_line(line: impl fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// The same on stderr.
pub fn eprint_line(line: impl fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

pub fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(status.success(), "{command:?} failed with {status}");
    Ok(())
}

/// The child's status, or `None` if it is still running at `limit` or when `gives_up` says so.
fn wait(child: &mut Child, limit: Duration, gives_up: fn() -> bool) -> Result<Option<ExitStatus>> {
    let start = Instant::now();
    loop {
        let status = child.try_wait()?;
        if status.is_some() || start.elapsed() >= limit || gives_up() {
            return Ok(status);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// How a run of a sample with `-e --json` ended.
pub struct Run {
    /// `None` if it was stopped at the time limit.
    pub status: Option<ExitStatus>,
    /// Null if it printed no JSON.
    pub report: Value,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, limit: Duration) -> Result<Self> {
        // Files, not pipes: a full pipe would stall the program until the limit.
        let mut files = [tempfile::tempfile()?, tempfile::tempfile()?];
        command.stdin(Stdio::null()).stdout(files[0].try_clone()?).stderr(files[1].try_clone()?);
        let mut child =
            command.spawn().with_context(|| format!("cannot run {:?}", command.get_program()))?;
        let status = wait(&mut child, limit, || signals::check().is_err())?;
        if status.is_none() {
            child.kill()?;
            // A process that is stuck inside a driver may not exit even after it is killed.
            wait(&mut child, Duration::from_secs(10), || false)?;
        }
        signals::check()?;
        let mut texts = [Vec::new(), Vec::new()];
        for (file, text) in files.iter_mut().zip(&mut texts) {
            file.rewind()?;
            file.read_to_end(text)?;
        }
        let report = serde_json::from_slice(&texts[0]).unwrap_or_default();
        Ok(Self { status, report, stderr: String::from_utf8_lossy(&texts[1]).trim().into() })
    }

    /// `None` if it was stopped, by us or by a signal.
    pub fn code(&self) -> Option<i32> {
        self.status?.code()
    }

    /// The exit code and the report must agree. Anything else is a failure.
    pub fn verdict(&self) -> &'static str {
        match (self.code(), self.report["status"].as_str()) {
            (Some(0), Some("passed")) => "passed",
            (Some(77), Some("skipped")) => "skipped",
            _ => "failed",
        }
    }

    /// Why it did not pass.
    pub fn reason(&self) -> String {
        match (self.status, self.report["reason"].as_str()) {
            (None, _) => "stopped at the time limit".into(),
            (_, Some(reason)) => reason.into(),
            (Some(status), _) if status.success() => "it verified nothing".into(),
            (Some(status), _) => format!("{status}\n{}", self.stderr).trim().into(),
        }
    }

    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.report["notes"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn rows(&self) -> &[Value] {
        self.report["results"].as_array().map_or(&[], Vec::as_slice)
    }
}
