//! A compiler's answers to `auto`, from the tuning file or from a search in progress.

use std::path::PathBuf;

use super::Compiler;
use crate::DeviceInfo;
use crate::choice::file::TuningFile;
use crate::choice::{Choice, Chooser, Problem};

impl Compiler {
    /// This compiler, with `auto` following a file that `--tune` wrote.
    pub fn with_tuning(self, path: impl Into<PathBuf>) -> Self {
        self.choosing(Chooser::File(TuningFile::new(path.into(), true).into()))
    }

    pub(crate) fn choosing(mut self, chooser: Chooser) -> Self {
        self.chooser = chooser;
        self
    }

    /// The candidate that was measured to be the best for `problem`, unless the default was.
    pub fn tuned(&self, device: &DeviceInfo, problem: &Problem) -> Option<Choice> {
        match &self.chooser {
            Chooser::Defaults => None,
            Chooser::File(file) => file.find(device, problem, || self.fingerprint()),
            Chooser::Trying(class, choice) => (*class == problem.class).then(|| choice.clone()),
        }
    }
}
