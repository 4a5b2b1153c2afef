//! Files that appear in a folder all together, or not at all.
//!
//! They are written in a hidden folder inside it, and then moved out. Each is open only while it is
//! written to, because there may be more of them than a process can keep open.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sdk_common::{Error, Result};
use tempfile::TempDir;

use super::signals;

pub struct FileSet {
    names: Vec<String>,
    hidden: TempDir,
    folder: Folder,
}

/// The folder, with those on the way to it that had to be made. They go again if they stay empty.
struct Folder {
    path: PathBuf,
    made: Vec<PathBuf>,
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.made.iter().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

impl FileSet {
    /// Starts a file for each name, with its first bytes. Failing to is the user's error.
    pub fn create<'a>(
        path: &Path,
        files: impl Iterator<Item = (&'a str, &'a [u8])>,
    ) -> Result<Self> {
        let refuse =
            |path: &Path| Error::input::<io::Error>(format!("cannot write {}", path.display()));
        let made = path.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned);
        let folder = Folder { path: path.into(), made: made.collect() };
        let hidden =
            fs::create_dir_all(path).and_then(|()| TempDir::with_prefix_in(".split", path));
        let mut set = Self { names: Vec::new(), hidden: hidden.map_err(refuse(path))?, folder };
        for (name, first_bytes) in files {
            set.start(name, first_bytes).map_err(refuse(&path.join(name)))?;
            set.names.push(name.into());
        }
        Ok(set)
    }

    fn start(&self, name: &str, first_bytes: &[u8]) -> io::Result<()> {
        let mut file = File::create_new(self.hidden.path().join(name))?;
        let old = self.folder.path.join(name);
        // A link is replaced and not followed, so that nothing outside the folder changes.
        if let Some(metadata) = old.symlink_metadata().ok().filter(|old| !old.is_symlink()) {
            if !metadata.is_file() {
                return Err(io::Error::other("something of that name is there, and is no file"));
            }
            File::options().write(true).open(old)?; // This refuses one that is read-only.
            file.set_permissions(metadata.permissions())?;
        }
        file.write_all(first_bytes)
    }

    fn open(&self, index: usize) -> io::Result<File> {
        File::options().append(true).open(self.hidden.path().join(&self.names[index]))
    }

    pub fn append(&self, index: usize, bytes: &[u8]) -> io::Result<()> {
        self.open(index)?.write_all(bytes)
    }

    /// Syncs the files and moves them into place. If one fails, every move is undone.
    pub fn commit(self) -> Result<()> {
        let failed = Error::io(format!("write into {}", self.folder.path.display()));
        let synced = (0..self.names.len()).try_for_each(|index| self.open(index)?.sync_all());
        synced.and_then(|()| signals::held_off(|| self.move_into_place())).map_err(failed)
    }

    fn move_into_place(self) -> io::Result<()> {
        let mut moves = Vec::new();
        let mut move_file =
            |from: PathBuf, to: PathBuf| fs::rename(&from, &to).map(|()| moves.push((from, to)));
        let moved = self.names.iter().enumerate().try_for_each(|(index, name)| {
            let place = self.folder.path.join(name);
            if place.symlink_metadata().is_ok() {
                move_file(place.clone(), self.hidden.path().join(format!("{index}.old")))?;
            }
            move_file(self.hidden.path().join(name), place)
        });
        if moved.is_err() {
            moves.iter().rev().for_each(|(from, to)| _ = fs::rename(to, from));
        }
        moved
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_that_fails_puts_the_old_files_back() {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("a"), "old").unwrap();
        let names = ["a", "b", "c"].map(|name| (name, &b"new"[..]));
        let set = FileSet::create(folder.path(), names.into_iter()).unwrap();
        // The old `c` cannot be moved aside, since a folder stands where it would go.
        fs::write(folder.path().join("c"), "old").unwrap();
        fs::create_dir(set.hidden.path().join("2.old")).unwrap();

        assert!(set.commit().is_err());
        assert_eq!(fs::read(folder.path().join("a")).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
