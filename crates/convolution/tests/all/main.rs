//! The crate's tests on a real driver. They are one executable, since each more would be linked too.

mod accuracy;
mod bench;
#[cfg(feature = "tool")]
mod build_file;
#[cfg(feature = "tool")]
mod damage;
#[cfg(feature = "tool")]
mod hiding;
#[cfg(feature = "tool")]
mod holes;
mod lesson;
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
