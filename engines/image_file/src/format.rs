//! The file formats, and how to tell them apart.

use std::path::Path;

use image::ImageFormat;

use crate::error::{Result, refusal};

/// A width and a height, in pixels.
pub type Size = [usize; 2];

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// NumPy's `.npy`. This crate recognises it, and leaves reading and writing it to the caller.
    Npy,
    /// PNG.
    Png,
    /// JPEG.
    Jpeg,
    /// TIFF and BigTIFF.
    Tiff,
    /// BMP.
    Bmp,
}

impl Format {
    /// The format that an output file's extension selects.
    ///
    /// # Errors
    ///
    /// If the name ends in no known extension.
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
                return refusal(format!("{} does not end in {known}", path.display()));
            }
        })
    }

    /// The format of a file whose first 16 bytes are `start`.
    ///
    /// # Errors
    ///
    /// If the file is empty or has another format.
    pub fn of_content(start: &[u8]) -> Result<Self> {
        let is_big_tiff = start.starts_with(b"II+\0") || start.starts_with(b"MM\0+");
        Ok(match image::guess_format(start) {
            _ if start.is_empty() => return refusal("the file is empty"),
            _ if start.starts_with(b"\x93NUMPY") => Self::Npy,
            _ if is_big_tiff => Self::Tiff,
            Ok(ImageFormat::Png) => Self::Png,
            Ok(ImageFormat::Jpeg) => Self::Jpeg,
            Ok(ImageFormat::Tiff) => Self::Tiff,
            Ok(ImageFormat::Bmp) => Self::Bmp,
            other => {
                let found = other.map(|format| format!("{format:?}").to_uppercase() + ", ");
                let found = found.unwrap_or_default();
                return refusal(format!("it is {found}not PNG, JPEG, TIFF, BMP or .npy"));
            }
        })
    }

    /// The name that messages use.
    pub fn name(self) -> String {
        if self == Self::Npy { ".npy".into() } else { format!("{self:?}").to_uppercase() }
    }

    /// Whether the format holds values of any type. The others hold only unsigned integers, from
    /// black to white.
    pub fn holds_any_type(self) -> bool {
        matches!(self, Self::Tiff | Self::Npy)
    }
}
