//! The folder that a simulated process shares with the one that started it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs};

/// Names the folder. It is set only for the simulated process.
pub(super) const VARIABLE: &str = "SDK_COMMON_SIMULATION";

/// Whether this program has called [`default_size`], and so shrinks when it is simulated.
pub(super) static HAS_SMALL_SIZE: AtomicBool = AtomicBool::new(false);

/// The default of a size: `usual`, or `small` under `--explain` and `--sanitize`, whose simulator is
/// thousands of times slower than a device. A few thousand work-items in all are about right.
pub fn default_size<T>(usual: T, small: T) -> T {
    HAS_SMALL_SIZE.store(true, Ordering::Relaxed);
    if folder().is_some() { small } else { usual }
}

/// The folder, if this process is the simulated one.
pub(crate) fn folder() -> Option<PathBuf> {
    env::var_os(VARIABLE).map(PathBuf::from)
}

/// Keeps a kernel file as it was read, so that its lines can be quoted.
pub(crate) fn keep_source(name: &str, text: &str) {
    if let Some(folder) = folder() {
        let _ = fs::write(source_path(&folder, name), text);
    }
}

/// The text of the kernel file `name`, if it was kept.
pub(super) fn source(folder: &Path, name: &str) -> Option<String> {
    fs::read_to_string(source_path(folder, name)).ok()
}

/// Line `number` of the kernel file `name`. Oclgrind's own quotes ignore our `#line` marks.
pub(super) fn quote(folder: &Path, name: &str, number: usize) -> Option<String> {
    Some(source(folder, name)?.lines().nth(number.checked_sub(1)?)?.trim().into())
}

fn source_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(hex::encode(name))
}
