//! EXIF data, which is a TIFF directory inside a JPEG or a PNG.

use tiff_reader::source::BytesSource;

use crate::directory::{self, BYTE, Directory, HEADER_BYTES, Reader};
use crate::error::Result;
use crate::metadata::tags;
use crate::picture::Picture;
use crate::warnings::Warnings;

/// The metadata that a JPEG or a PNG stores separately, and that a TIFF stores as tags.
#[derive(Default)]
pub struct Found {
    exif: Option<Vec<u8>>,
    others: Vec<(u16, Vec<u8>)>,
}

impl Found {
    pub fn add_exif(&mut self, bytes: &[u8], warnings: &mut Warnings) {
        match self.exif {
            Some(_) => warnings.leave_out("second block of EXIF data"),
            None => self.exif = Some(bytes.strip_prefix(b"Exif\0\0").unwrap_or(bytes).into()),
        }
    }

    pub fn add_tag(&mut self, code: u16, bytes: Vec<u8>) {
        self.others.push((code, bytes));
    }

    /// Stores the collected metadata as the tags of `picture`, and applies their orientation to it.
    pub fn give_to(self, picture: &mut Picture, warnings: &mut Warnings) -> Result<()> {
        let mut directory = self.exif.map(|exif| read(exif, warnings)).unwrap_or_default();
        for (code, bytes) in self.others {
            match directory.tags.contains_key(&code) {
                true => warnings.leave_out(format!("second block of {}", tags::name(code))),
                false => directory.set_bytes(code, BYTE, bytes),
            }
        }
        picture.follow_tags(directory, warnings)
    }
}

fn read(exif: Vec<u8>, warnings: &mut Warnings) -> Directory {
    let source = BytesSource::new(exif);
    match Reader::new(&source).and_then(|mut reader| reader.directory(reader.first_offset, 0)) {
        Ok((directory, next)) => {
            if !matches!(next, 0 | u64::MAX) {
                warnings.leave_out("EXIF thumbnail");
            }
            directory
        }
        Err(_) => {
            warnings.leave_out("EXIF data, which is damaged");
            Directory::default()
        }
    }
}

/// Encodes the tags as EXIF data, except those that the format stores `elsewhere`. Returns `None` if
/// no tag is left.
pub fn write(tags: &Directory, elsewhere: &[u16]) -> Option<Vec<u8>> {
    let mut directory = tags.clone();
    directory.tags.retain(|code, _| !elsewhere.contains(code));
    let is_empty = directory.tags.is_empty();
    (!is_empty).then(|| directory::lay_out(&[directory], HEADER_BYTES as u64, false).concat())
}
