//! Turning kernel files into programs.

pub(crate) mod cache;
mod compiler;
mod directives;
pub(crate) mod driver;
pub(crate) mod hooks;
mod includes;
mod source;

pub use compiler::Compiler;
pub use driver::Image;
pub use source::Sources;
