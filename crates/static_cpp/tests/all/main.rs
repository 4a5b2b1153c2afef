//! The crate's tests on a real driver. They are in one executable, to save link time.

mod library;
mod sample;
