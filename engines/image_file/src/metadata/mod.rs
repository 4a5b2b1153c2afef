//! The rules for everything in a file that is not its pixels.
//!
//! Files often hold a thumbnail, which would reveal what a blur was meant to hide. So a part is
//! kept only if it is known to hold no pixels and no file offsets, or if it is plain [`text`].
//! Each format has a table of its known parts: [`tags`], `png/chunks.rs` and `jpeg/read.rs`.

mod handling;
pub mod photoshop;
pub mod tags;
pub mod text;
mod xml;

pub use handling::{Changes, Handling, Part};
