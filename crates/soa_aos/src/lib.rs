//! The library is [`layout_engine`], under this sample's name. The sample itself is `main.rs`.

// Engine: this whole file.
pub use layout_engine::*;
