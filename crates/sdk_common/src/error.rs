//! One error type, whose variants decide the exit code.

use std::fmt::Display;
use std::io;

use ocl::core::Status;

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
    #[error("{message}")]
    OpenCl {
        /// What failed, in one line or a few.
        message: String,
        /// The status that the driver returned, if it is one that `ocl` knows.
        status: Option<Status>,
        /// `ocl`'s own error, if the call went through `ocl`.
        source: Option<Box<ocl::Error>>,
    },
    /// Reading or writing failed partway through.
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

    /// The status that an OpenCL call returned, if that is the cause.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::OpenCl { status, .. } => *status,
            _ => None,
        }
    }

    /// The failure of a call to the C API, which returned `code`.
    pub(crate) fn of_call(call: &str, code: i32) -> Self {
        let status = <Status as num_traits::FromPrimitive>::from_i32(code);
        let name = status.map_or(format!("status {code}"), |status| format!("{status:?}"));
        Self::OpenCl { message: format!("{call} failed with {name}"), status, source: None }
    }

    /// An OpenCL failure that has no status.
    pub(crate) fn of_driver(message: String) -> Self {
        Self::OpenCl { message, status: None, source: None }
    }

    /// Changes the message of an OpenCL failure, and keeps its status and its source.
    pub(crate) fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        if let Self::OpenCl { message, .. } = &mut self {
            *message = reword(message);
        }
        self
    }
}

impl From<ocl::Error> for Error {
    /// Shortens `ocl`'s multi-line error message to the call and its status.
    fn from(error: ocl::Error) -> Self {
        let text = error.to_string();
        let call = text.lines().find_map(|line| line.strip_prefix("Error executing function: "));
        let status = error.api_status();
        let message = match (call, status) {
            (Some(call), Some(status @ Status::CL_INVALID_CONTEXT)) => {
                format!(
                    "{} failed with {status:?}: its objects belong to different OpenCL contexts",
                    call.trim()
                )
            }
            (Some(call), Some(status)) => format!("{} failed with {status:?}", call.trim()),
            _ => text.split_whitespace().collect::<Vec<_>>().join(" "),
        };
        Self::OpenCl { message, status, source: Some(error.into()) }
    }
}

impl From<ocl::OclCoreError> for Error {
    fn from(error: ocl::OclCoreError) -> Self {
        ocl::Error::from(error).into()
    }
}
