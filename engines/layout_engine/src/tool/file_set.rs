//! A set of new files that is added to a folder completely or not at all. No file is overwritten.
//!
//! The files are written in a hidden subfolder, and then moved out. Each is open only while it is
//! written to, because there may be more files than a process can keep open.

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

/// The folder, and any parent folders that had to be created. They are removed if they stay empty.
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
    /// Creates a file for each name and writes its first bytes. A failure is reported as a user
    /// error.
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
            let file = File::create_new(set.hidden.path().join(name));
            file.and_then(|mut file| file.write_all(first_bytes))
                .map_err(refuse(&path.join(name)))?;
            set.names.push(name.into());
        }
        Ok(set)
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
        let place = |name: &String| self.folder.path.join(name);
        for (index, name) in self.names.iter().enumerate() {
            let moved = match place(name).symlink_metadata() {
                Ok(_) => Err(io::Error::other(format!("{name} has appeared there meanwhile"))),
                Err(_) => fs::rename(self.hidden.path().join(name), place(name)),
            };
            if moved.is_err() {
                self.names[..index].iter().for_each(|name| _ = fs::remove_file(place(name)));
                return moved;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_appears_meanwhile_is_kept_and_no_new_file_stays() {
        let folder = TempDir::new().unwrap();
        let names = ["a", "b", "c"].map(|name| (name, &b"new"[..]));
        let set = FileSet::create(folder.path(), names.into_iter()).unwrap();
        fs::write(folder.path().join("c"), "old").unwrap();

        assert!(set.commit().is_err());
        assert_eq!(fs::read(folder.path().join("c")).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
