//! Reading users' files, and writing them so that they appear whole or not at all.

mod access;
mod claims;

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use etcetera::BaseStrategy;

use crate::{Error, Result};

pub(crate) use claims::Claims;
pub use claims::{Use, is_same};

const MAX_TEXT_BYTES: u64 = 64 << 20;

/// A file's name may have 255 bytes, and its temporary name is a few longer.
const LONG_NAME_BYTES: usize = 200;

/// Our folder among the user's caches. It may not exist yet.
pub(crate) fn cache_folder() -> Option<PathBuf> {
    Some(etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir().join("opencl-samples"))
}

/// Whether `path` names this process's standard output, as `/dev/stdout` or a link to it does.
pub fn is_stdout(path: &Path) -> bool {
    let names = ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].map(Path::new);
    follow_links(path).any(|path| names.contains(&&*path))
}

/// `path`, and then each path that a symbolic link leads on to.
fn follow_links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let next = |path: &PathBuf| Some(path.with_file_name(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.into()), next).take(40)
}

/// A file that is read to its end. It is an error if that comes before the length it had at first.
pub struct Input {
    file: File,
    len: Option<u64>,
    taken: u64,
}

impl Input {
    /// Opens a file to read. Failing to is the user's error.
    pub fn open(path: &Path) -> Result<Self> {
        let file = open(path)?;
        // The files of /proc and /sys have lengths that mean nothing.
        let is_kernels = ["/proc", "/sys"].iter().any(|folder| path.starts_with(folder));
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file() && !is_kernels);
        let len = metadata.map(|metadata| metadata.len()).filter(|&len| len > 0);
        Ok(Self { file, len, taken: 0 })
    }

    /// Its length in bytes, where that is known in advance.
    pub fn known_len(&self) -> Option<u64> {
        self.len
    }
}

impl Read for Input {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(bytes)?;
        self.taken += count as u64;
        match self.len {
            Some(len) if count == 0 && !bytes.is_empty() && self.taken < len => Err(
                io::Error::other(format!("the file had {len} bytes, and shrank as it was read")),
            ),
            _ => Ok(count),
        }
    }
}

/// Opens a file to read. Failing to is the user's error.
pub fn open(path: &Path) -> Result<File> {
    let file =
        if path.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { File::open(path) };
    file.map_err(Error::input(format!("cannot read {}", path.display())))
}

/// Reads a text file of up to 64 MiB: UTF-8, or what its byte-order mark says.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    (Input::open(path)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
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
/// Until then any old file is untouched. A symbolic link is followed. The new file keeps the old
/// one's permissions and access control list.
/// On Linux the unfinished file has no name at all, so not even a kill leaves it behind. Devices,
/// FIFOs and stdout are written directly.
pub struct Output {
    path: PathBuf,
    target: Target,
}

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
    /// Starts a file. Failing to is the user's error.
    pub fn create(path: &Path) -> Result<Self> {
        let target = Self::target(path);
        let target = target.map_err(Error::input(format!("cannot write {}", path.display())))?;
        Ok(Self { path: path.into(), target })
    }

    fn target(path: &Path) -> io::Result<Target> {
        // Opening it by name would lose the place that `>>` has put it at.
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

    #[test]
    fn a_file_that_shrinks_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "0123456789").unwrap();
        let mut input = Input::open(file.path()).unwrap();
        file.as_file().set_len(4).unwrap();
        assert!(input.read_to_end(&mut Vec::new()).unwrap_err().to_string().contains("shrank"));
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
