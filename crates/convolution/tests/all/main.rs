//! The crate's tests on a real driver. They are one executable, since each more would be linked too.

mod accuracy;
mod bench;
mod lesson;
mod library;
mod pixels;
#[cfg(feature = "tool")]
mod real_files;
#[cfg(feature = "tool")]
mod tool;
