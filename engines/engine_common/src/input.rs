//! Reading a user's file to its end.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use sdk_common::Result;
use sdk_common::files::open;

/// A file that is read to its end. Reading fails if the file ends before the length that it had
/// when it was opened.
#[derive(Debug)]
pub struct Input {
    file: File,
    len: Option<u64>,
    taken: u64,
}

impl Input {
    /// Opens a file to read.
    ///
    /// # Errors
    ///
    /// [`Error::Input`](sdk_common::Error::Input) if it cannot be opened.
    pub fn open(path: &Path) -> Result<Self> {
        let file = open(path)?;
        // Files in /proc and /sys report lengths that do not match their contents.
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_file_that_shrinks_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "0123456789").unwrap();
        let mut input = Input::open(file.path()).unwrap();
        file.as_file().set_len(4).unwrap();
        assert!(input.read_to_end(&mut Vec::new()).unwrap_err().to_string().contains("shrank"));
    }
}
