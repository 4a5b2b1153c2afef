//! Caching an output that passed its check, for a check that is too slow to repeat.

use sdk_common::Result;
use sdk_common::verify::Check;

/// The latest output that passed its check, for a check that is too slow to repeat.
#[derive(Debug, Default)]
pub struct Memo(Option<(Vec<u8>, Check)>);

impl Memo {
    /// Accepts `output` if it equals the cached output, bit for bit. Otherwise calls `check`.
    ///
    /// # Errors
    ///
    /// Any error that `check` returns.
    pub fn check<T: bytemuck::Pod>(
        &mut self,
        output: &[T],
        check: impl FnOnce() -> Result<Check>,
    ) -> Result<Check> {
        let bytes: &[u8] = bytemuck::cast_slice(output);
        if let Some((_, passed)) = self.0.as_ref().filter(|(known, _)| known == bytes) {
            return Ok(passed.clone());
        }
        let check = check()?;
        if check.passed() {
            self.0 = Some((bytes.to_vec(), check.clone()));
        }
        Ok(check)
    }
}
