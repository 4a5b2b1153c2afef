//! What a compiler tells a report: the programs that it has dumped, and the tuning that it followed.

use super::Report;
use crate::choice::Chooser;
use crate::{Compiler, Result};

impl Compiler {
    /// With `--dump`, saves the programs built so far and returns true: the sample should stop.
    /// A [`Meter`](crate::Meter) launches nothing in such a run, so this may also come last.
    pub fn dump(&self, report: &mut Report) -> Result<bool> {
        Ok(self.save_programs()?.map(|note| report.stop_early(note)).is_some())
    }
}

impl Report {
    /// Has the report name each choice that `compiler` takes from its tuning file, and each that it
    /// ignores.
    pub fn follow_tuning(&mut self, compiler: &Compiler) {
        self.chooser = compiler.chooser.clone();
    }

    pub(crate) fn note_tuning(&mut self) {
        if let Chooser::File(file) = self.chooser.clone() {
            file.take_notes().into_iter().for_each(|note| self.note(note));
        }
    }
}
