//! TIFF and BigTIFF.

mod blocks;
mod codes;
mod pages;
mod read;
mod write;

pub use read::read;
pub use write::write;
