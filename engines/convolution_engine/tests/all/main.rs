//! The crate's tests on a real driver. They are one executable, since each more would be linked too.

mod accuracy;
mod bench;
#[cfg(feature = "tool")]
#[path = "../../../image_file/tests/build_file/mod.rs"]
#[allow(dead_code, reason = "the tests of image_file use the rest")]
mod build_file;
#[cfg(feature = "tool")]
mod hiding;
#[cfg(feature = "tool")]
mod holes;
mod library;
#[cfg(feature = "tool")]
mod metadata;
mod pixels;
mod precision;
#[cfg(feature = "tool")]
mod real_files;
mod tensor;
#[cfg(feature = "tool")]
mod tool;
#[cfg(feature = "tool")]
mod values;
