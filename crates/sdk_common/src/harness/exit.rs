//! How a run's outcome becomes a message and an exit code.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use crate::error::{Error, Result};

/// Prints the error, if any, and gives the exit code.
pub fn conclude(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let label = if matches!(error, Error::Unavailable(_)) { "skipped" } else { "error" };
    let _ = writeln!(io::stderr(), "{label}: {error}");
    error.exit_code().into()
}

/// Ignores a broken pipe when printing a report or a help text, because a reader such as `head` may
/// close the pipe early. Do not use this for the user's data, where a broken pipe is a failure.
pub fn unless_reader_left(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}

static REDACT: OnceLock<fn(&str) -> String> = OnceLock::new();

/// For a program that is given secrets; call it before [`start`](crate::start). A message about bad
/// input may repeat what was typed, so each will pass through `redact`.
pub fn redact_with(redact: fn(&str) -> String) {
    REDACT.get_or_init(|| redact);
}

pub fn redacted(error: Error) -> Error {
    match (error, REDACT.get()) {
        (Error::Input(message), Some(redact)) => Error::Input(redact(&message)),
        (other, _) => other,
    }
}
