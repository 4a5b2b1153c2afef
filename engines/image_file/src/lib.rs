//! Reading and writing PNG, JPEG, TIFF and BMP files, with their values in their stored types and
//! with their metadata.
//!
//! [`read`] gives a [`Picture`] for each page. After the pixels have changed, [`keep_metadata`]
//! removes the metadata that is no longer true or that could hold a copy of the old pixels. [`write()`]
//! then stores the pages.

mod bmp;
mod cmyk;
mod directory;
mod error;
mod exif;
mod format;
mod jpeg;
mod keep;
mod metadata;
mod no_data;
mod picture;
mod png;
mod samples;
mod tag;
mod tiff;
mod warnings;

use std::io::{self, Seek, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Once};

use tiff_reader::source::{BytesSource, FileSource};

pub use cmyk::cmyk_to_rgb;
use error::Fault;
pub use error::{Error, Result};
pub use format::{Format, Size};
pub use keep::keep_metadata;
pub use metadata::Changes;
pub use no_data::NoData;
pub use picture::{About, Alpha, Colours, Origin, Picture};
pub use samples::{Samples, Type};
pub use warnings::Warnings;

/// Every page of the file whose contents are `bytes`.
///
/// # Errors
///
/// If the file is damaged, is past a limit, or cannot be read correctly.
pub fn read(bytes: Vec<u8>, warnings: &mut Warnings) -> Result<Vec<Picture>> {
    let format = Format::of_content(&bytes)?;
    decode(|| match format {
        Format::Png => png::read(&bytes, warnings).map(|picture| vec![picture]),
        Format::Jpeg => jpeg::read(&bytes, warnings).map(|picture| vec![picture]),
        Format::Bmp => bmp::read(&bytes, warnings).map(|picture| vec![picture]),
        Format::Tiff => tiff::read(Arc::new(BytesSource::new(bytes)), warnings),
        Format::Npy => error::refusal("it is an array, and not an image file"),
    })
}

/// Every page of the TIFF at `path`. Unlike [`read`], this never holds the whole file in memory.
///
/// # Errors
///
/// As for [`read`].
pub fn read_tiff(path: &Path, warnings: &mut Warnings) -> Result<Vec<Picture>> {
    decode(|| tiff::read(Arc::new(FileSource::open(path)?), warnings))
}

/// Writes `pages`, which must have a type and bands that `format` can hold. Only a TIFF can have
/// several pages, and only for a TIFF does this seek.
///
/// # Errors
///
/// If the encoder or `writer` fails.
pub fn write(
    pages: &mut [Picture],
    format: Format,
    writer: &mut (impl Write + Seek),
) -> io::Result<()> {
    let outcome = match format {
        Format::Png => png::write(&mut pages[0], writer),
        Format::Jpeg => jpeg::write(&pages[0], writer),
        Format::Bmp => bmp::write(&pages[0], writer),
        Format::Tiff => tiff::write(pages, writer),
        Format::Npy => error::refusal("an array is not an image file"),
    };
    outcome.map_err(|fault| fault.downcast().map_or_else(io::Error::other, |error| *error))
}

/// Runs a decoder. A decoder may panic on a damaged file, on this thread or on another, and such a
/// panic becomes an error too.
fn decode<T>(decoder: impl FnOnce() -> Result<T, Fault>) -> Result<T> {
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
    let outcome = panic::catch_unwind(AssertUnwindSafe(decoder));
    DECODERS.fetch_sub(1, Ordering::SeqCst);

    // This crate's own errors name their cause. A codec's error may have several causes.
    let outcome = outcome.unwrap_or_else(|_| Err("its decoder gave up".into()));
    outcome.map_err(|fault| match fault.downcast::<Error>() {
        Ok(ours) => *ours,
        Err(theirs) => {
            let text = theirs.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
            Error(format!("the file is truncated or damaged ({text})"))
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_decoders_panic_is_an_error() {
        let error = super::decode::<()>(|| panic!("out of range")).unwrap_err();
        assert!(error.to_string().contains("its decoder gave up"));
    }
}
