//! JPEG.

pub mod decode;
pub mod kinds;
mod read;
pub mod segments;
mod write;

pub use read::read;
pub use write::write;
