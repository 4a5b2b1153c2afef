//! The tuned machinery behind the library. To learn the rungs, read `examples/ladder.rs` instead.
//!
//! `sum`, `transpose` and `records` each launch a kernel with the shape that `tuning` gives.
//! `stream` takes data that is larger than the device through a `pipeline` of reading, computing
//! and writing.

pub mod launch;
mod pipeline;
pub mod records;
pub mod stream;
pub mod sum;
pub mod transpose;
mod tuning;
