//! The harness, which turns a sample into a program: it reads the command line, times and checks
//! rows, prints the report and chooses the exit code. It depends on the plain library, and the
//! plain library does not depend on it.

mod app;
mod build;
mod cli;
#[cfg(target_os = "linux")]
mod crash;
mod exit;
pub mod files;
mod invocation;
mod meter;
mod options;
mod report;
mod running;
pub(crate) mod search;
mod simulator;
mod soak;
mod stdout;
pub mod testing;
mod trace;
mod tuning_file;
mod usage;

pub use app::AppOptions;

pub use cli::{FILE_TOOL, ONE_KERNEL, start};
pub use exit::redact_with;
pub use invocation::default_size;
pub use meter::Meter;
pub use options::{Options, Pick, count_up_to};
pub use report::{Report, Row};
