//! `--kernel-dir`: a folder whose files replace the built-in kernel files of the same names.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Result};
use crate::harness::files;

/// How many levels of folders are searched: enough to reach `engines/NAME/kernels` from `engines`.
const LEVELS: usize = 3;

pub struct KernelDir {
    folder: PathBuf,
    /// The folder's own files, then those of its subfolders, and so on.
    levels: Vec<Vec<PathBuf>>,
    is_used: AtomicBool,
}

impl KernelDir {
    pub fn open(folder: &Path) -> Result<Self> {
        folder.read_dir().map_err(Error::input(format!("--kernel-dir {}", folder.display())))?;
        let levels = files::by_level(folder, LEVELS);
        Ok(Self { folder: folder.into(), levels, is_used: AtomicBool::new(false) })
    }

    /// The file called `name` that is nearest to the top of the folder, if there is one.
    pub fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        for level in &self.levels {
            match Vec::from_iter(level.iter().filter(|path| path.ends_with(name)))[..] {
                [] => {}
                [path] => {
                    self.is_used.store(true, Ordering::Relaxed);
                    return Ok(Some(path.clone()));
                }
                [one, other, ..] => {
                    let [one, other] = [one, other].map(|path| path.display());
                    return Err(Error::Input(format!(
                        "--kernel-dir holds both {one} and {other}; name the folder of one of them"
                    )));
                }
            }
        }
        Ok(None)
    }

    /// Fails if the folder has replaced no kernel file. Without this check, a mistyped folder or
    /// file name would run the built-in kernels, and seem to pass.
    pub fn require_used(&self) -> Result<()> {
        match self.is_used.load(Ordering::Relaxed) {
            true => Ok(()),
            false => Err(Error::Input(format!(
                "--kernel-dir {} holds none of the kernel files that this run builds",
                self.folder.display()
            ))),
        }
    }
}
