//! Writing a file so that it appears whole or not at all.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use super::access;
use super::paths::is_stdout;
use crate::error::{Error, Result};

/// A file's name may have 255 bytes, and its temporary name is a few longer.
const LONG_NAME_BYTES: usize = 200;

/// Writes a whole file through an [`Output`].
///
/// # Errors
///
/// If the file cannot be written. An older file of that name is then unchanged.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let mut output = Output::create(path)?;
    (output.write_all(contents.as_ref()))
        .map_err(Error::io(format!("write {}", path.display())))?;
    output.commit()
}

/// An output file that appears under its name only at [`commit`](Self::commit), after it is synced.
///
/// Until then any old file is untouched. A symbolic link is followed. The new file keeps the old
/// one's permissions and access control list.
/// On Linux the unfinished file has no name at all, so not even a kill leaves it behind. Devices,
/// FIFOs and stdout are written directly.
#[derive(Debug)]
pub struct Output {
    path: PathBuf,
    target: Target,
}

#[derive(Debug)]
enum Target {
    Replace(AtomicWriteFile),
    /// The file is finished under a short name, and then renamed. A long name needs that, and so
    /// does keeping an old file's access control list on Windows.
    Rename {
        file: AtomicWriteFile,
        short: PathBuf,
        destination: PathBuf,
    },
    Direct(File),
}

impl Output {
    /// Creates the output file. A failure is reported as bad input.
    ///
    /// # Errors
    ///
    /// If no file can be made at `path`.
    pub fn create(path: &Path) -> Result<Self> {
        let target = Self::target(path);
        let target = target.map_err(Error::input(format!("cannot write {}", path.display())))?;
        Ok(Self { path: path.into(), target })
    }

    fn target(path: &Path) -> io::Result<Target> {
        // Reopening stdout by name would lose the file position that the shell's `>>` has set.
        #[cfg(unix)]
        if is_stdout(path) {
            let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
            return Ok(Target::Direct(handle.into()));
        }
        // Opening an old file, without truncating it, also refuses one that is read-only.
        let (destination, old) = match File::options().write(true).open(path) {
            Ok(file) if !is_regular(&file) => return Ok(Target::Direct(file)),
            Ok(file) => (fs::canonicalize(path)?, Some(file)),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(_) => match fs::read_link(path) {
                Ok(link) => return Self::target(&path.with_file_name(link)),
                Err(_) if path.to_string_lossy().ends_with(std::path::is_separator) => {
                    return Err(io::ErrorKind::IsADirectory.into());
                }
                Err(_) => (path.into(), None),
            },
        };
        let start = |path: &Path| {
            let mut options = AtomicWriteFile::options();
            // Until it has the old file's permissions, nobody else may open the new one.
            #[cfg(unix)]
            if old.is_some() {
                use atomic_write_file::unix::OpenOptionsExt as _;
                use std::os::unix::fs::OpenOptionsExt as _;
                options.preserve_mode(false).preserve_owner(false).mode(0o600);
            }
            let file = options.read(false).open(path)?;
            old.iter().try_for_each(|old| access::copy(old, &file)).map(|()| file)
        };
        let is_long = destination.file_name().is_some_and(|name| name.len() >= LONG_NAME_BYTES);
        if !is_long && !cfg!(windows) {
            return start(&destination).map(Target::Replace);
        }
        let unique = RandomState::new().hash_one(&destination);
        let short = destination.with_file_name(format!(".{unique:x}"));
        Ok(Target::Rename { file: start(&short)?, short, destination })
    }

    /// Whether it must be written from start to end, with no seeking.
    pub fn is_stream(&self) -> bool {
        match &self.target {
            // Stdout may be a file that is only ever appended to.
            Target::Direct(file) => is_stdout(&self.path) || (&*file).stream_position().is_err(),
            _ => false,
        }
    }

    /// The file being written.
    pub fn file(&mut self) -> &mut File {
        match &mut self.target {
            Target::Replace(file) | Target::Rename { file, .. } => file.as_file_mut(),
            Target::Direct(file) => file,
        }
    }

    /// Syncs the file and gives it its name.
    ///
    /// # Errors
    ///
    /// If the file cannot be written. An older file of that name is then unchanged.
    pub fn commit(self) -> Result<()> {
        match self.target {
            Target::Replace(file) => file.commit(),
            Target::Rename { file, short, destination } => file.commit().and_then(|()| {
                access::rename(&short, &destination).inspect_err(|_| _ = fs::remove_file(&short))
            }),
            Target::Direct(_) => Ok(()),
        }
        .map_err(Error::io(format!("write {}", self.path.display())))
    }
}

/// Windows has no metadata for a device such as `NUL`.
fn is_regular(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.is_file())
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_output_leaves_only_the_old_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        write(&path, "old").unwrap();
        Output::create(&path).unwrap().write_all(b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn links_permissions_and_devices_survive() {
        use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        symlink("file", &link).unwrap();
        write(&link, "first").unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
        write(&link, "second").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&file).unwrap(), b"second");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);

        write(Path::new("/dev/null"), "gone").unwrap();
        assert!(fs::metadata("/dev/null").unwrap().file_type().is_char_device());
    }

    #[test]
    fn the_longest_name_can_be_written_and_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("n".repeat(255));
        write(&path, "old").and_then(|()| write(&path, "new")).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
