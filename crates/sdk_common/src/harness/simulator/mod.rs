//! `--explain` and `--sanitize`, for which a program runs itself again under Oclgrind.
//!
//! The two processes share a scratch folder. The simulated one finds there what Oclgrind has said on
//! stderr, and the counts of our plugin, and puts both in its report.

pub(crate) mod accesses;
pub(crate) mod findings;
mod plugin;
mod relaunch;
pub(crate) mod sources;

pub(crate) use relaunch::relaunch;
