//! `--explain` and `--sanitize`, for which a program runs itself again under Oclgrind.
//!
//! The two processes share a scratch folder. The simulated process reads Oclgrind's stderr and our
//! plugin's counts from that folder, and puts both in its report.

pub(crate) mod accesses;
pub(crate) mod findings;
mod plugin;
mod relaunch;
pub(crate) mod sources;

pub(crate) use relaunch::relaunch;
