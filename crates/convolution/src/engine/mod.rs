//! The tuned machinery behind the library. To learn the rungs, read `examples/ladder.rs` instead.
//!
//! From the outside in: a `convolver` takes slices through the device (`pixels`), and runs a `plan`
//! for each filter. `auto` picks the plan's rung, and `tuning` gives the rung its launch shape.
//! `direct`, `careful`, `fft` and `sparse` launch the kernels, and `checked_fft` decides from a
//! `survey` how the last two share an image.

mod auto;
pub mod border;
mod careful;
mod checked_fft;
pub mod convolver;
mod direct;
mod executor;
mod fft;
pub mod filter;
mod launch;
pub mod layout;
pub mod pixels;
pub mod plan;
pub mod plane;
mod precision;
pub mod rung;
mod scratch;
mod sparse;
mod survey;
mod tiling;
pub mod tuning;
pub mod values;
