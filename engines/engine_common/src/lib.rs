//! What the engines share, and a sample does not need.

mod input;
mod memo;
pub mod npy;
mod recipe;

pub use input::Input;
pub use memo::Memo;
pub use recipe::{Recipe, build_to_fit};
