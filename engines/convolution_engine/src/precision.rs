//! Whether `f32`, or `f64`, is accurate enough for an image and its filters.
//!
//! The bounds here need only the weights and the largest magnitude among the pixels.

use crate::filter::{Filter, Matrix};
use crate::values::Values;

/// The most terms that a kernel adds up plainly. Longer sums use Kahan's summation, which carries
/// each rounding error along.
pub(crate) const LONGEST_PLAIN_SUM: usize = 512;

/// The limit that replaces [`LONGEST_PLAIN_SUM`] where longer plain sums could be too inaccurate.
const LONGEST_PLAIN_SUM_IF_TIGHT: usize = LONG_SUM_ROUNDINGS - WEIGHT_ROUNDINGS;

/// The error of rounding the weights and the products, and of splitting a separable filter, counted
/// in roundings of the largest possible sum.
const WEIGHT_ROUNDINGS: usize = 8;

/// The working bound on the error of Kahan's summation and of the FFT, in the same unit.
const LONG_SUM_ROUNDINGS: usize = 127;

/// What a call needs of its sums, besides an error that is small relative to their terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Demand {
    /// The largest value of the input's type, if that type is an integer.
    pub top: Option<f64>,
    /// The largest error that a sum may have, if the results are rounded to integers.
    pub most_error: Option<f64>,
}

impl Demand {
    /// The most terms that a kernel may add up plainly.
    pub fn longest_plain_sum(self, filters: &[Filter]) -> usize {
        let is_enough = |most_error| {
            self.top
                .is_some_and(|top| self.single_error(filters, top, LONGEST_PLAIN_SUM) <= most_error)
        };
        if self.most_error.is_none_or(is_enough) {
            LONGEST_PLAIN_SUM
        } else {
            LONGEST_PLAIN_SUM_IF_TIGHT
        }
    }

    /// Whether sums in `f32` meet the demand, and cannot overflow, if no pixel exceeds `largest`.
    pub fn is_met_by_f32(self, filters: &[Filter], largest: f64) -> bool {
        let mut largest_sums = self.passes(filters).scan(largest, |sum, pass| {
            *sum *= pass.gain();
            Some(*sum)
        });
        let error = self.single_error(filters, largest, self.longest_plain_sum(filters));
        // Rounding can take a sum a little past its exact value.
        largest_sums.all(|sum| sum < 0.999 * f64::from(f32::MAX))
            && self.most_error.is_none_or(|most| error <= most)
    }

    /// Whether sums in `f64` meet the demand, and cannot overflow, if no pixel exceeds `largest`.
    pub fn is_met_by_f64(self, filters: &[Filter], largest: f64) -> bool {
        let matrices = filters.iter().flat_map(|filter| &filter.exact);
        let roundings = matrices.map(|matrix| (matrix.gain(), matrix.weights.len() + 2));
        let error = error_of(roundings, largest, f64::EPSILON);
        error.is_finite() && self.most_error.is_none_or(|most| error <= most)
    }

    fn passes(self, filters: &[Filter]) -> impl Iterator<Item = &Matrix> {
        let values = if self.top.is_some() { Values::Finite } else { Values::Any };
        filters.iter().flat_map(move |filter| filter.passes_for(values))
    }

    fn single_error(self, filters: &[Filter], largest: f64, longest_plain_sum: usize) -> f64 {
        let roundings = self.passes(filters).map(|pass| {
            let plain = WEIGHT_ROUNDINGS + pass.weights.iter().filter(|&&w| w != 0.0).count();
            let is_long = pass.weights.len() > longest_plain_sum;
            (pass.gain(), if is_long { plain.min(LONG_SUM_ROUNDINGS) } else { plain })
        });
        error_of(roundings, largest, f32::EPSILON.into())
    }
}

/// The largest error after some passes, each given as its gain and its number of roundings. A
/// rounding loses at most half of the last place of the pass's largest sum. Each pass also multiplies
/// the error of the passes before it by its gain.
fn error_of(passes: impl Iterator<Item = (f64, usize)>, mut largest: f64, epsilon: f64) -> f64 {
    passes.fold(0.0, |error, (gain, roundings)| {
        largest *= gain;
        let half_of_last_place = largest.log2().floor().exp2() * epsilon / 2.0;
        error * gain + roundings as f64 * half_of_last_place
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_filters_on_photographs_need_no_doubles() {
        let dense = |weights: [i8; 9]| Filter::new(3, 3, &weights.map(f64::from)).unwrap();
        let mut filters =
            [0.5, 8.0, 25.0, 60.0, 511.0].map(|s| Filter::gaussian(s).unwrap()).to_vec();
        filters.push(dense([0, -1, 0, -1, 5, -1, 0, -1, 0]));
        filters.push(dense([-1, 0, 1, -2, 0, 2, -1, 0, 1]));
        filters.push(dense([-2, -1, 0, -1, 1, 1, 0, 1, 2]));
        for top in [255.0, 65_535.0] {
            let demand = Demand { top: Some(top), most_error: Some(0.5) };
            assert!(filters.chunks(1).all(|filter| demand.is_met_by_f32(filter, top)), "{top}");
            let large = [dense([0, -99, 0, -99, 99, 99, 0, 99, 0])];
            assert_eq!(demand.is_met_by_f32(&large, top), top == 255.0);
        }
    }
}
