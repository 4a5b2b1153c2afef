//! Keeping a run from writing over a file that it also uses for something else.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::paths::{follow_links, is_stdout};
use crate::{Error, Result};

/// What a run does with a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    /// Reads it. Any number of a run's inputs may be one file.
    Read,
    /// Writes it. No other input or output of the run may be the same file.
    Write,
}

/// Identifies a file. All paths to the same file have the same identity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Identity {
    #[cfg(unix)]
    Inode(u64, u64),
    Place(PathBuf),
    Stdout,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Claims(HashMap<Identity, Vec<(Use, String)>>);

impl Claims {
    pub fn add(&mut self, used: Use, subject: &str, path: &Path) -> Result<()> {
        let to_stdout = used == Use::Write && is_stdout(path);
        let subject = format!("{subject} {}", path.display());

        for identity in identify(path).into_iter().chain(to_stdout.then_some(Identity::Stdout)) {
            let earlier = self.0.entry(identity).or_default();
            let clashes = |other: Use| used == Use::Write || other == Use::Write;
            if let Some((_, other)) = earlier.iter().find(|(other, _)| clashes(*other)) {
                return Err(Error::Input(format!(
                    "{subject} is the same file as {other}; give each a file of its own"
                )));
            }
            earlier.push((used, subject.clone()));
        }
        Ok(())
    }
}

/// Whether two paths lead to one stored file, by any links.
pub fn is_same(a: &Path, b: &Path) -> bool {
    identify(a).is_some_and(|a| identify(b) == Some(a))
}

/// `None` for a device or a pipe, where nothing is stored that could be lost.
fn identify(path: &Path) -> Option<Identity> {
    match fs::metadata(path) {
        Ok(metadata) if !metadata.is_file() => None,
        #[cfg(unix)]
        Ok(metadata) => {
            use std::os::unix::fs::MetadataExt;
            Some(Identity::Inode(metadata.dev(), metadata.ino()))
        }
        #[cfg(not(unix))]
        Ok(_) => fs::canonicalize(path).ok().map(Identity::Place),
        Err(_) => {
            let path = std::path::absolute(follow_links(path).last()?).ok()?;
            let folder = path.parent()?;
            let folder = fs::canonicalize(folder).unwrap_or_else(|_| folder.into());
            Some(Identity::Place(folder.join(path.file_name()?)))
        }
    }
}
