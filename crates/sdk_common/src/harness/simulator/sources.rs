//! Copies of the kernel files as they were built, so that a report can quote their lines. They lie
//! in the folder that a simulated process shares with the process that started it.

use std::fs;
use std::path::{Path, PathBuf};

pub fn keep(folder: &Path, name: &str, text: &str) {
    let _ = fs::write(path_of(folder, name), text);
}

/// The text of the kernel file `name`, if it was kept.
pub fn text(folder: &Path, name: &str) -> Option<String> {
    fs::read_to_string(path_of(folder, name)).ok()
}

/// Line `number` of the kernel file `name`. Oclgrind's own quotes ignore our `#line` marks.
pub fn quote(folder: &Path, name: &str, number: usize) -> Option<String> {
    Some(text(folder, name)?.lines().nth(number.checked_sub(1)?)?.trim().into())
}

fn path_of(folder: &Path, name: &str) -> PathBuf {
    folder.join(hex::encode(name))
}
