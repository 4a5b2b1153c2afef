//! The image and the filter that the benchmark works on.

use rand::{Rng, RngExt};
use sdk_common::timing::Timing;
use sdk_common::{Result, Row};

use crate::{Border, Filter, Size};

#[derive(Clone, Copy, Debug)]
pub struct Description {
    /// The size of the output.
    pub size: Size,
    pub filter_width: usize,
    pub separable: bool,
    pub border: Border,
    /// Whether a pixel is a byte, and not a float.
    pub bytes: bool,
}

impl Description {
    pub fn input_size(&self) -> Size {
        let apron = if self.border == Border::Valid { self.filter_width - 1 } else { 0 };
        self.size.map(|side| side + apron)
    }

    /// Weights that sum to 1.
    pub fn filter(&self, random: &mut impl Rng) -> Result<Filter> {
        let side = self.filter_width;
        let normalise = |weights: Vec<f64>| -> Vec<f64> {
            let sum: f64 = weights.iter().sum();
            weights.iter().map(|weight| weight / sum).collect()
        };
        if self.separable {
            let (middle, sigma) = ((side - 1) as f64 / 2.0, side as f64 / 8.0);
            let bell = (0..side).map(|x| (-0.5 * ((x as f64 - middle) / sigma).powi(2)).exp());
            let line = normalise(bell.collect());
            return Filter::separable(&line, &line);
        }
        let weights = (0..side * side).map(|_| 1.0 - random.random::<f64>());
        Filter::new(side, side, &normalise(weights.collect()))
    }

    /// Rates count each pixel once. They use the direct sum's operation count, even for the FFT.
    pub fn row(&self, name: impl ToString, device: &str, timing: Timing, filter: &Filter) -> Row {
        let outputs = (self.size[0] * self.size[1]) as u64;
        let inputs: usize = self.input_size().iter().product();
        let pixel_bytes = if self.bytes { 1 } else { 4 };
        Row::new(name, device, timing, pixel_bytes * (inputs as u64 + outputs))
            .flops(2 * outputs * filter.multiply_adds() as u64)
            .param("width", self.size[0])
            .param("height", self.size[1])
            .param("filter_width", self.filter_width)
            .param("filter", if self.separable { "separable" } else { "dense" })
    }
}
