//! What the command line asks for, which is the same for every file of a run.

use crate::{Border, Filter};

use image_file::Type;

/// Weights that were saved with a few digits still count as summing to 1.
const SUM_TOLERANCE: f64 = 2e-3;

pub struct Request {
    pub filters: Vec<Filter>,
    pub border: Border,
    /// The output's type, if `--depth` has named one. Naming a type also permits clipping.
    pub depth: Option<Type>,
    /// Whether alpha is filtered, if `--alpha` has said so.
    pub filters_alpha: Option<bool>,
    pub verify: bool,
    pub compiler: sdk_common::Compiler,
}

/// For `map_err`: reports an error from `image_file` as an input error.
pub fn refused(error: image_file::Error) -> sdk_common::Error {
    sdk_common::Error::Input(error.to_string())
}

impl Request {
    /// The factor by which all the filters together multiply a constant image.
    pub fn sum(&self) -> f64 {
        self.filters.iter().map(Filter::sum).product()
    }

    /// The most by which the filters together can scale an image's largest value.
    pub fn gain(&self) -> f64 {
        self.filters.iter().map(Filter::gain).product()
    }

    /// Whether the result is on the same scale as the input, as after a blur or a sharpening.
    pub fn sums_to_one(&self) -> bool {
        (self.sum() - 1.0).abs() <= SUM_TOLERANCE
    }

    /// Whether the filters average several pixels, whatever the sum of their weights.
    pub fn is_blur(&self) -> bool {
        let is_wide = self.filters.iter().any(|filter| filter.size() != [1, 1]);
        is_wide && self.sum() > (1.0 - SUM_TOLERANCE) * self.gain()
    }
}
