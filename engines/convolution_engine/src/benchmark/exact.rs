//! A second check for `-e`, on small whole numbers.
//!
//! The rounding tolerance of a long sum is so wide that a missing product could go undetected. Sums
//! of whole numbers are not rounded at all, so this check detects every missing product.

use crate::reference::{self, Expected};
use crate::{Border, Filter, Plan, Plane, Size};
use ocl::Queue;
use rand::{Rng, RngExt};
use sdk_common::verify::{self, Check};
use sdk_common::{Result, memory};

/// Enough outputs for several work-groups of every rung.
const MOST_OUTPUTS: Size = [301, 70];

/// An `f32` holds integers exactly up to 2^24. This limit leaves room for weights of 3, and for the
/// larger intermediate terms of `paired`.
const MOST_LIT_PIXELS: f64 = (1 << 20) as f64;

pub struct ExactTrial {
    pub filter: Filter,
    image: Vec<f32>,
    sizes: [Size; 2],
    expected: Expected,
}

impl ExactTrial {
    /// The filter has the benchmark's shape, so the check runs the same programs that were timed.
    pub fn new(
        outputs: Size,
        side: usize,
        is_separable: bool,
        border: Border,
        random: &mut impl Rng,
    ) -> Result<Self> {
        // A 3 in only one corner ensures that a matrix of 1s and 2s is not separable.
        let mut weights = |count: usize| -> Vec<f64> {
            (0..count).map(|i| if i == 0 { 3 } else { random.random_range(1..=2) }.into()).collect()
        };
        let filter = match is_separable {
            true => Filter::separable(&weights(side), &weights(side))?,
            false => Filter::new(side, side, &weights(side * side))?,
        };

        let outputs = [0, 1].map(|axis| outputs[axis].min(MOST_OUTPUTS[axis]));
        let inputs = outputs.map(|len| if border == Border::Valid { len + side - 1 } else { len });
        let lit = (MOST_LIT_PIXELS / (side * side) as f64).min(0.5);
        let image: Vec<f32> =
            (0..inputs[0] * inputs[1]).map(|_| random.random_bool(lit).into()).collect();
        let expected = reference::expect(&image, inputs, &filter, border)?;
        Ok(Self { filter, image, sizes: [inputs, outputs], expected })
    }

    pub fn run(&self, queue: &Queue, plan: &mut Plan) -> Result<Check> {
        let input = Plane::upload(queue, &self.image, self.sizes[0])?;
        let output = Plane::new(queue, self.sizes[1])?;
        memory::poison(output.buffer())?;
        plan.enqueue(&input, &output)?;
        let actual = output.download()?;
        // The FFT has no individual products that could be missing, and it rounds even whole
        // numbers.
        Ok(match plan.rung() {
            rung if rung.is_fft() => self.expected.check(&actual, rung),
            // The reference may itself have been computed with a Fourier transform, in `f64`.
            _ => verify::within(&actual, self.expected.values(), |_| 1e-6),
        })
    }
}
