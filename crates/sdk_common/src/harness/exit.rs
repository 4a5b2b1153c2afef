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

/// For the outcome of printing a report or a help text. A reader such as `head` may close its pipe
/// once it has seen enough. That is no failure, as it would be if the pipe carried the user's data.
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
