//! Images in host memory, as they are stored, on their way through the device.
//!
//! ```text
//! slice -> upload -> the kernels of a route -> download -> slice
//! ```
//!
//! The kernels take a band of rows at a time, so that the planes between them stay small.

mod convert;
pub(crate) mod counter;
pub(crate) mod double;

pub(crate) mod pieces;
pub(crate) mod pipeline;
pub(crate) mod reach;
pub(crate) mod request;
mod route;

pub(crate) use engine_common::transfer::zeroed;

use crate::Rung;
use crate::layout::{Layout, Sample, Storage};

/// A report on how an image was filtered.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Applied {
    /// The rung that ran. With several filters, this is an FFT rung if any filter used one, and
    /// otherwise the first filter's rung.
    pub rung: Rung,
    /// The number of results that the output's type could not hold. In an integer type, a NaN
    /// counts, and becomes 0. In `f32`, a result that is too large becomes an infinity.
    pub clipped: usize,
}
