//! The file formats: telling them apart, and what each of them can hold.

mod bmp;
pub mod directory;
mod exif;
mod jpeg;
pub mod npy;
mod png;
mod tiff;

use std::io::{BufWriter, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Once};

use image::ImageFormat;
use sdk_common::files::{Input, Output};
use sdk_common::{Error, Result};
use tiff_reader::source::{BytesSource, FileSource};

use super::picture::Picture;
use super::warnings::Warnings;

/// What a codec's error becomes, until the file's name is added to it.
type Fault = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Npy,
    Png,
    Jpeg,
    Tiff,
    Bmp,
}

impl Format {
    /// The format that an output's name asks for.
    pub fn named(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(match &*extension {
            "npy" => Self::Npy,
            "png" => Self::Png,
            "jpg" | "jpeg" | "jfif" => Self::Jpeg,
            "tif" | "tiff" => Self::Tiff,
            "bmp" => Self::Bmp,
            _ => {
                let known = ".png, .jpg, .jpeg, .jfif, .tif, .tiff, .bmp or .npy";
                return Err(Error::Input(format!("{} does not end in {known}", path.display())));
            }
        })
    }

    fn of_content(start: &[u8]) -> Result<Self> {
        let is_big_tiff = start.starts_with(b"II+\0") || start.starts_with(b"MM\0+");
        Ok(match image::guess_format(start) {
            _ if start.is_empty() => return Err(Error::Input("the file is empty".into())),
            _ if start.starts_with(sdk_common::npy::MAGIC) => Self::Npy,
            _ if is_big_tiff => Self::Tiff,
            Ok(ImageFormat::Png) => Self::Png,
            Ok(ImageFormat::Jpeg) => Self::Jpeg,
            Ok(ImageFormat::Tiff) => Self::Tiff,
            Ok(ImageFormat::Bmp) => Self::Bmp,
            other => {
                let found = other.map(|format| format!("{format:?}").to_uppercase() + ", ");
                let found = found.unwrap_or_default();
                return Err(Error::Input(format!("it is {found}not PNG, JPEG, TIFF, BMP or .npy")));
            }
        })
    }

    pub fn name(self) -> String {
        if self == Self::Npy { ".npy".into() } else { format!("{self:?}").to_uppercase() }
    }
}

/// Every page of a file, whose format its content tells.
pub fn read(path: &Path, warnings: &mut Warnings) -> Result<(Format, Vec<Picture>)> {
    let in_file = || Error::input::<Error>(path.display());
    let (mut input, mut bytes) = (Input::open(path)?, Vec::new());
    (&mut input).take(16).read_to_end(&mut bytes).map_err(Error::input(path.display()))?;
    let format = Format::of_content(&bytes).map_err(in_file())?;
    if format == Format::Npy {
        return Ok((format, vec![npy::read(path, warnings)?]));
    }
    // A TIFF is read where it lies, unless it comes through a pipe.
    let is_in_place = format == Format::Tiff && input.known_len().is_some();
    if !is_in_place {
        (bytes.try_reserve_exact(input.known_len().unwrap_or(0) as usize))
            .map_err(Error::input(path.display()))?;
        input.read_to_end(&mut bytes).map_err(Error::input(path.display()))?;
    }

    let pages = without_panics(|| match format {
        Format::Png => png::read(&bytes, warnings).map(|picture| vec![picture]),
        Format::Jpeg => jpeg::read(&bytes, warnings).map(|picture| vec![picture]),
        Format::Bmp => bmp::read(&bytes, warnings).map(|picture| vec![picture]),
        _ if is_in_place => tiff::read(Arc::new(FileSource::open(path)?), warnings),
        _ => tiff::read(Arc::new(BytesSource::new(bytes)), warnings),
    });
    // Our own refusals name their cause. A codec's may mean several things.
    let explain = |fault: Fault| match fault.downcast::<Error>() {
        Ok(ours) => *ours,
        Err(theirs) => {
            let text = theirs.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
            Error::Input(format!("the file is truncated or damaged ({text})"))
        }
    };
    Ok((format, pages.map_err(explain).map_err(in_file())?))
}

/// Writes pictures that have been made to fit `format`.
pub fn write(pages: &mut [Picture], format: Format, mut output: Output, path: &Path) -> Result<()> {
    let outcome = if format == Format::Tiff {
        tiff::write(pages, &mut output)
    } else {
        let (picture, mut writer) = (&mut pages[0], BufWriter::with_capacity(1 << 20, &mut output));
        match format {
            Format::Png => png::write(picture, &mut writer),
            Format::Jpeg => jpeg::write(picture, &mut writer),
            Format::Bmp => bmp::write(picture, &mut writer),
            _ => npy::write(picture, &mut writer),
        }
        .and_then(|()| Ok(writer.flush()?))
    };
    let as_io = |fault: Fault| fault.downcast().map_or_else(std::io::Error::other, |error| *error);
    outcome.map_err(as_io).map_err(Error::io(format!("write {}", path.display())))?;
    output.commit()
}

fn refusal<T>(cause: impl Into<String>) -> Result<T, Fault> {
    Err(Error::Input(cause.into()).into())
}

/// A decoder may panic on a damaged file, on this thread or on another. That is one more error.
fn without_panics<T>(decode: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    static DECODERS: AtomicUsize = AtomicUsize::new(0);
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if DECODERS.load(Ordering::SeqCst) == 0 {
                usual(panic);
            }
        }));
    });
    DECODERS.fetch_add(1, Ordering::SeqCst);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODERS.fetch_sub(1, Ordering::SeqCst);
    outcome.unwrap_or_else(|_| Err("its decoder gave up".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decoders_panic_is_an_error() {
        let fault = without_panics::<()>(|| panic!("out of range")).unwrap_err();
        assert_eq!(fault.to_string(), "its decoder gave up");
    }
}
