//! Why a file cannot be read or written.

/// An error, with a message that tells the user its cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// The result of any operation in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Either an [`Error`] of ours, which names its cause, or a codec's own error.
pub(crate) type Fault = Box<dyn std::error::Error + Send + Sync>;

pub(crate) fn refusal<T, E: From<Error>>(cause: impl Into<String>) -> Result<T, E> {
    Err(Error(cause.into()).into())
}
