//! One error type, whose variants decide the exit code.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

/// The result of anything in a sample that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad option or bad input. Exit code 2.
    #[error("{0}")]
    Input(String),
    /// This machine lacks something that the run needs. Exit code 77.
    #[error("{0}")]
    Unavailable(String),
    /// A device's output differs from the host's.
    #[error("{0}")]
    Wrong(String),
    /// A compiler refused a kernel.
    #[error("{file} did not build for {device}:\n{log}")]
    Build {
        /// The source file.
        file: String,
        /// The device it was built for.
        device: String,
        /// What the compiler said.
        log: String,
    },
    /// An OpenCL call failed.
    #[error("{0}")]
    OpenCl(String),
    /// Reading or writing failed part of the way.
    #[error("cannot {action}: {source}")]
    Io {
        /// What was being done, such as "write out.bin".
        action: String,
        /// What the system said.
        source: io::Error,
    },
}

impl Error {
    /// For `map_err`: an I/O failure while doing `action`.
    pub fn io(action: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action: action.to_string(), source }
    }

    /// For `map_err`: the user's input is at fault, and `subject` says which.
    pub fn input<E: Display>(subject: impl Display) -> impl FnOnce(E) -> Self {
        move |cause| Self::Input(format!("{subject}: {cause}"))
    }

    pub(crate) fn exit_code(&self) -> u8 {
        match self {
            Self::Input(_) => 2,
            Self::Unavailable(_) => 77,
            _ => 1,
        }
    }

    pub(crate) fn redacted(self, redact: fn(&str) -> String) -> Self {
        match self {
            Self::Input(message) => Self::Input(redact(&message)),
            other => other,
        }
    }

    /// Adds the words of `suspect` to an error with which drivers report that a kernel has crashed.
    pub(crate) fn blaming(self, suspect: fn() -> Option<String>) -> Self {
        let signs = ["CL_OUT_OF_RESOURCES", "CL_INVALID_COMMAND_QUEUE", "CL_EXEC_STATUS", "CL_NV_"];
        match self {
            Self::OpenCl(text) if signs.iter().any(|sign| text.contains(sign)) => {
                Self::OpenCl(Vec::from_iter([text].into_iter().chain(suspect())).join("\n"))
            }
            other => other,
        }
    }
}

/// For the outcome of printing a report or a help text. A reader such as `head` may close its pipe
/// once it has seen enough. That is no failure, as it would be if the pipe carried the user's data.
pub(crate) fn unless_reader_left(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}

/// Prints the error, if any, and gives the exit code.
pub(crate) fn conclude(outcome: Result<()>) -> ExitCode {
    match outcome {
        Err(error) => {
            let label = if matches!(error, Error::Unavailable(_)) { "skipped" } else { "error" };
            let _ = writeln!(io::stderr(), "{label}: {error}");
            error.exit_code().into()
        }
        Ok(()) => ExitCode::SUCCESS,
    }
}

impl From<ocl::Error> for Error {
    /// Cuts `ocl`'s banner down to the call and its status.
    fn from(error: ocl::Error) -> Self {
        let text = error.to_string();
        let call = text.lines().find_map(|line| line.strip_prefix("Error executing function: "));
        Self::OpenCl(match (call, error.api_status()) {
            (Some(call), Some(status)) => format!("{} failed with {status:?}", call.trim()),
            _ => text.split_whitespace().collect::<Vec<_>>().join(" "),
        })
    }
}

impl From<ocl::OclCoreError> for Error {
    fn from(error: ocl::OclCoreError) -> Self {
        ocl::Error::from(error).into()
    }
}
