//! `--explain` and `--sanitize`, for which a program runs itself again under Oclgrind.
//!
//! The simulated process's stderr is a file, the log. Oclgrind writes its findings there, our plugin
//! writes its counts, and the process writes which files it builds and which kernels it launches.

pub(crate) mod accesses;
pub(crate) mod findings;
pub(crate) mod inside;
mod log;
mod plugin;
pub(crate) mod relaunch;
mod verdict;

pub(crate) use log::Log;

/// What the simulator is asked to do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Checks {
    pub explain: bool,
    pub sanitize: bool,
    /// Whether `sanitize` includes the check for uninitialised values.
    pub uninitialised: bool,
}
