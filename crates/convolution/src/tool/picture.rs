//! An image in memory, whatever file it came from.

use std::path::Path;

use convolution::Size;
use image::ImageFormat;
use sdk_common::{Error, Result};

use super::{decode, npy};

/// The most pixels in an input: 536 megapixels.
pub const MAX_PIXELS: u64 = 1 << 29;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Npy,
    Image(ImageFormat),
}

impl Format {
    pub fn of(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        Ok(match &*extension {
            "npy" => Self::Npy,
            "png" => Self::Image(ImageFormat::Png),
            "jpg" | "jpeg" => Self::Image(ImageFormat::Jpeg),
            "tif" | "tiff" => Self::Image(ImageFormat::Tiff),
            "bmp" => Self::Image(ImageFormat::Bmp),
            _ => {
                let known = ".png, .jpg, .jpeg, .tif, .tiff, .bmp or .npy";
                return Err(Error::Input(format!("{} does not end in {known}", path.display())));
            }
        })
    }
}

/// One plane a channel, with the values as they were stored.
pub struct Picture {
    pub size: Size,
    /// Grey, or red, green and blue.
    pub colours: Vec<Vec<f32>>,
    pub alpha: Option<Vec<f32>>,
    /// Whether white is 65535 and not 255.
    pub is_16_bit: bool,
}

impl Picture {
    pub fn read(path: &Path) -> Result<Self> {
        match Format::of(path)? {
            Format::Image(format) => decode::read(path, format),
            Format::Npy => {
                let array = sdk_common::npy::open(path, MAX_PIXELS)?;
                let (size, is_16_bit) = ([array.columns, array.rows], array.dtype.ends_with("u2"));
                let grey = npy::elements(array, path, |value| value as f32)?;
                Ok(Self { size, colours: vec![grey], alpha: None, is_16_bit })
            }
        }
    }

    pub fn channels(&self) -> Vec<&[f32]> {
        self.colours.iter().chain(&self.alpha).map(Vec::as_slice).collect()
    }

    /// Takes the size of the filtered colours. If they lost their edges, alpha loses the same:
    /// it is kept from `corner` on.
    pub fn shrink_to(&mut self, size: Size, corner: [usize; 2]) {
        if let Some(alpha) = self.alpha.as_mut().filter(|_| size != self.size) {
            let rows = alpha.chunks(self.size[0]).skip(corner[1]).take(size[1]);
            *alpha = rows.flat_map(|row| &row[corner[0]..][..size[0]]).copied().collect();
        }
        self.size = size;
    }
}
