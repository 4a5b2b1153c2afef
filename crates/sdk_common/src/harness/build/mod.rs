//! Applies the command-line options to a [`Compiler`](crate::Compiler)'s builds.

mod dump;
mod kernel_dir;
pub mod settings;
