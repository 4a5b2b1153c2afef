//! The crate's tests on a real driver. They are one executable, since each more would be linked too.

mod library;
mod sample;
