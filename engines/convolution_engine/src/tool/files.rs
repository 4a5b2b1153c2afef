//! Reading an input in whichever format it has, and writing an output.

use std::io::{self, BufWriter, Cursor, Read, Write};
use std::path::Path;

use engine_common::Input;
use sdk_common::files::Output;
use sdk_common::{Error, Result};

use super::npy;
use image_file::{Format, Picture, Warnings};

/// Reads every page of a file. The format is detected from the file's contents.
pub fn read(path: &Path, warnings: &mut Warnings) -> Result<(Format, Vec<Picture>)> {
    let (mut input, mut bytes) = (Input::open(path)?, Vec::new());
    (&mut input).take(16).read_to_end(&mut bytes).map_err(Error::input(path.display()))?;
    let format = Format::of_content(&bytes).map_err(Error::input(path.display()))?;
    let pages = match (format, input.known_len()) {
        (Format::Npy, _) => Ok(vec![npy::read(path)?]),
        (Format::Tiff, Some(_)) => image_file::read_tiff(path, warnings),
        (_, len) => {
            bytes
                .try_reserve_exact(len.unwrap_or(0) as usize)
                .map_err(Error::input(path.display()))?;
            input.read_to_end(&mut bytes).map_err(Error::input(path.display()))?;
            image_file::read(bytes, warnings)
        }
    };
    Ok((format, pages.map_err(Error::input(path.display()))?))
}

/// Writes pictures that have been made to fit `format`.
pub fn write(pages: &mut [Picture], format: Format, mut output: Output, path: &Path) -> Result<()> {
    // A TIFF's header is filled in last, which a pipe does not allow.
    let needs_memory = format == Format::Tiff && output.is_stream();
    let mut writer = BufWriter::with_capacity(1 << 20, output.file());
    let mut write_all = || -> io::Result<()> {
        if format == Format::Npy {
            npy::write(&mut pages[0], &mut writer)?;
        } else if needs_memory {
            let mut whole = Cursor::new(Vec::new());
            image_file::write(pages, format, &mut whole)?;
            writer.write_all(whole.get_ref())?;
        } else {
            image_file::write(pages, format, &mut writer)?;
        }
        writer.flush()
    };
    write_all().map_err(Error::io(format!("write {}", path.display())))?;
    drop(writer);
    output.commit()
}
