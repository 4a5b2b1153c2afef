//! Reading users' files, and writing them so that they appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

const MAX_TEXT_BYTES: u64 = 64 << 20;

/// Opens a file to read. Failing to is the user's error.
pub fn open(path: &Path) -> Result<File> {
    let file =
        if path.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { File::open(path) };
    file.map_err(Error::input(format!("cannot read {}", path.display())))
}

/// Reads a text file of up to 64 MiB: UTF-8, or what its byte-order mark says.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    (open(path)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::input(path.display()))?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(Error::Input(format!("{} is over the 64 MiB limit for text", path.display())));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Writes a whole file through an [`Output`].
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let mut output = Output::create(path)?;
    (output.write_all(contents.as_ref()))
        .map_err(Error::io(format!("write {}", path.display())))?;
    output.commit()
}

/// A file that takes its name only at [`commit`](Self::commit), after it is synced.
///
/// Until then any old file is untouched, so it may be the input too. A symbolic link is followed.
/// The new file keeps the old one's permissions, except on Windows, where it gets its folder's.
/// On Linux the unfinished file has no name at all, so not even a kill leaves it behind. Devices
/// and FIFOs are written directly.
pub struct Output {
    path: PathBuf,
    target: Target,
}

enum Target {
    Replace(AtomicWriteFile),
    Direct(File),
}

impl Output {
    /// Starts a file. Failing to is the user's error.
    pub fn create(path: &Path) -> Result<Self> {
        let target = Self::target(path);
        let target = target.map_err(Error::input(format!("cannot write {}", path.display())))?;
        Ok(Self { path: path.into(), target })
    }

    fn target(path: &Path) -> io::Result<Target> {
        // Opening an old file, without truncating it, also refuses one that is read-only.
        let destination = match File::options().write(true).open(path) {
            Ok(file) if !is_regular(&file) => return Ok(Target::Direct(file)),
            Ok(_) => fs::canonicalize(path)?,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(_) => match fs::read_link(path) {
                Ok(link) => return Self::target(&path.with_file_name(link)),
                Err(_) if path.to_string_lossy().ends_with(std::path::is_separator) => {
                    return Err(io::ErrorKind::IsADirectory.into());
                }
                Err(_) => path.into(),
            },
        };
        AtomicWriteFile::open(destination).map(Target::Replace)
    }

    /// The file being written.
    pub fn file(&mut self) -> &mut File {
        match &mut self.target {
            Target::Replace(file) => file.as_file_mut(),
            Target::Direct(file) => file,
        }
    }

    /// Syncs the file and gives it its name.
    pub fn commit(self) -> Result<()> {
        match self.target {
            Target::Replace(file) => file.commit(),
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
    fn text_follows_its_byte_order_mark() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for bytes in [&b"ab"[..], b"\xef\xbb\xbfab", b"\xff\xfea\0b\0", b"\xfe\xff\0a\0b"] {
            fs::write(&file, bytes).unwrap();
            assert_eq!(read_text(file.path()).unwrap(), "ab");
        }
    }
}
