//! Code that the engines share and that the samples do not need.

mod input;
mod memo;
pub mod npy;
mod recipe;
pub mod transfer;

pub use input::Input;
pub use memo::Memo;
pub use recipe::{Recipe, build_to_fit};
