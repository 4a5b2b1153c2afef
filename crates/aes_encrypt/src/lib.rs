//! The library is [`aes_engine`], under this sample's name. The sample itself is `main.rs`.

// Engine: this whole file.
pub use aes_engine::*;
