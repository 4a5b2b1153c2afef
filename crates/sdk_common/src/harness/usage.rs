//! Which of the shared options a program has acted on, so that none is ignored in silence.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::program::Compiler;

#[derive(Debug, Default)]
pub(crate) struct Used {
    pub kernel: bool,
    pub iterations: bool,
    /// The compilers that follow the command line.
    pub compilers: Vec<Compiler>,
}

/// The record of one run. The program and its report each parse a copy of the options, so all the
/// options that one thread parses share a record.
#[derive(Clone, Debug)]
pub(crate) struct Usage(Arc<Mutex<Used>>);

impl Default for Usage {
    fn default() -> Self {
        thread_local!(static RECORD: Arc<Mutex<Used>> = Arc::default());
        Self(RECORD.with(Arc::clone))
    }
}

impl Usage {
    pub fn get(&self) -> MutexGuard<'_, Used> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
