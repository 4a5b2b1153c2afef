//! Turning kernel files into programs.

mod cache;
mod compiler;
pub(crate) mod driver;
pub(crate) mod hooks;
mod source;

pub use compiler::Compiler;
pub use driver::Image;
pub use source::Sources;
