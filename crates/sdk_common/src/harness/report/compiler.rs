//! Adds to a report the programs that a compiler has dumped, and the tuning choices that it used.

use super::Report;
use crate::{Compiler, Result};

impl Compiler {
    /// Call this once the run's programs are built. With `--dump`, it saves them and returns true, and
    /// the sample should stop. A [`Meter`](crate::Meter) launches nothing in such a run, so this call
    /// may also come last.
    ///
    /// # Errors
    ///
    /// Those of [`check_kernel_dir`](Self::check_kernel_dir), and of writing the dump.
    pub fn dump(&self, report: &mut Report) -> Result<bool> {
        // If everything was skipped, that is why no file was used, and the report will say so.
        if !report.results.is_empty() || report.skipped.is_empty() {
            self.check_kernel_dir()?;
        }
        Ok(self.save_programs()?.map(|note| report.stop_early(note)).is_some())
    }
}

impl Report {
    /// Makes the report list each choice that `compiler` uses from its tuning file, and each that
    /// it ignores.
    pub fn follow_tuning(&mut self, compiler: &Compiler) {
        self.tuned_compiler = Some(compiler.clone());
    }

    pub(super) fn note_tuning(&mut self) {
        let compiler = self.tuned_compiler.take();
        let notes = compiler.as_ref().and_then(Compiler::tuning_file).map(|file| file.take_notes());
        notes.into_iter().flatten().for_each(|note| self.note(note));
    }
}
