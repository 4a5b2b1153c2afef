//! Adds to a report the programs that a compiler has dumped, and the tuning choices that it used.

use super::Report;
use crate::harness::build::settings;
use crate::{Compiler, Result};

impl Compiler {
    /// With `--dump`, saves the programs that are built so far and returns true, so that the sample can
    /// stop before it makes its input. Without this call they are saved at the end of the run, in which
    /// a [`Meter`](crate::Meter) launches nothing.
    ///
    /// # Errors
    ///
    /// Those of [`check_kernel_dir`](Self::check_kernel_dir), and of writing the dump.
    pub fn dump(&self, report: &mut Report) -> Result<bool> {
        // If everything was skipped, that is why no file was used, and the report will say so.
        if !report.results.is_empty() || report.skipped.is_empty() {
            self.check_kernel_dir()?;
        }
        let mut compilers = report.options.usage.get().compilers.clone();
        compilers.push(self.clone());
        Ok(settings::save_programs(&compilers)?.map(|note| report.stop_early(note)).is_some())
    }
}

impl Report {
    /// Makes the report list each choice that `compiler` uses from its tuning file, and each that
    /// it ignores.
    pub fn follow_tuning(&mut self, compiler: &Compiler) {
        self.tuned_compiler = Some(compiler.clone());
    }

    /// Does what the shared options ask for, or refuses them, where the program itself has not.
    pub(super) fn close_options(&mut self) -> Result<()> {
        let compilers = self.options.usage.get().compilers.clone();
        if self.stopped_early || self.results.is_empty() && !self.skipped.is_empty() {
            return Ok(());
        }
        self.options.refuse_unused()?;
        let used = compilers.iter().find(|compiler| compiler.check_kernel_dir().is_ok());
        used.or(compilers.first()).map_or(Ok(()), |compiler| compiler.dump(self).map(drop))
    }

    pub(super) fn note_tuning(&mut self) {
        let compiler = self.tuned_compiler.take();
        let notes = compiler.as_ref().and_then(Compiler::tuning_file).map(|file| file.take_notes());
        notes.into_iter().flatten().for_each(|note| self.note(note));
    }
}
