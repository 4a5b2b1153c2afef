//! Finding and opening files.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::error::{Error, Result};

const MAX_TEXT_BYTES: u64 = 64 << 20;

/// Our folder among the user's caches. It may not exist yet.
pub fn cache_folder() -> Option<PathBuf> {
    Some(etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir().join("opencl-samples"))
}

/// The files in `folder`, then those in its subfolders, and so on for so many `levels`.
pub fn by_level(folder: &Path, levels: usize) -> Vec<Vec<PathBuf>> {
    let mut folders = vec![folder.to_owned()];
    let next_level = |_| {
        let entries = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
        let files;
        (folders, files) = entries.map(|entry| entry.path()).partition(|path| path.is_dir());
        files
    };
    (0..levels).map(next_level).collect()
}

/// Whether `path` names this process's standard output, as `/dev/stdout` or a link to it does.
pub fn is_stdout(path: &Path) -> bool {
    let names = ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"].map(Path::new);
    follow_links(path).any(|path| names.contains(&&*path))
}

/// `path`, and then each path that a symbolic link leads on to.
pub fn follow_links(path: &Path) -> impl Iterator<Item = PathBuf> {
    let next = |path: &PathBuf| Some(path.with_file_name(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.into()), next).take(40)
}

/// Opens a file to read.
///
/// # Errors
///
/// [`Error::Input`] if it cannot be opened, or is a folder.
pub fn open(path: &Path) -> Result<File> {
    let file =
        if path.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { File::open(path) };
    file.map_err(Error::input(format!("cannot read {}", path.display())))
}

/// Reads a text file: UTF-8, or what its byte-order mark says.
///
/// # Errors
///
/// [`Error::Input`] if it cannot be read, or has over 64 MiB.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    (open(path)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(Error::input(path.display()))?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Err(Error::Input(format!("{} is over the 64 MiB limit for text", path.display())));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_follows_its_byte_order_mark() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for bytes in [&b"ab"[..], b"\xef\xbb\xbfab", b"\xff\xfea\0b\0", b"\xfe\xff\0a\0b"] {
            fs::write(&file, bytes).unwrap();
            assert_eq!(read_text(file.path()).unwrap(), "ab");
        }
    }
}
