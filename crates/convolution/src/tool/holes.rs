//! Holes in maps. A GeoTIFF marks a missing value with a number of its choice, such as -9999. That
//! number goes through the filter as NaN, so an output that weighs a hole is a hole.

use num_traits::AsPrimitive;
use rayon::prelude::*;

use super::samples::{Samples, Type, with_type};

/// GDAL takes an `f32` for a hole if it lies within this share of the no-data value.
const F32_TOLERANCE: f64 = 1.0 / (1 << 21) as f64;

/// The number that marks a hole among values of one type.
#[derive(Clone, Copy)]
pub struct NoData {
    pub value: f64,
    kind: Type,
}

impl NoData {
    /// The mark that a file states. An integer type may be unable to hold it, and then has no holes.
    pub fn stated(value: f64, kind: Type) -> Self {
        if kind.is_float() { Self::nearest(value, kind) } else { Self { value, kind } }
    }

    /// The number nearest to `value` that `kind` can hold.
    pub fn nearest(value: f64, kind: Type) -> Self {
        Self { value: kind.nearest(value), kind }
    }

    pub fn marks(self, value: f64) -> bool {
        let is_near = || (value - self.value).abs() <= F32_TOLERANCE * self.value.abs();
        value == self.value
            || value.is_nan() && self.value.is_nan()
            || self.kind == Type::F32 && self.value.is_finite() && is_near()
    }

    /// The closest valid number above the mark for a `direction` of 1, or below it for -1.
    fn neighbour(self, direction: f64) -> Option<f64> {
        let least = if self.kind.is_float() { f32::MIN_POSITIVE.into() } else { 1.0 };
        let steps = std::iter::successors(Some(least), |step: &f64| Some(2.0 * step));
        let candidates = steps.map(|step| self.value + direction * step);
        candidates
            .take_while(|value| value.is_finite())
            .map(|value| self.kind.nearest(value))
            .find(|&value| !self.marks(value))
    }

    /// Writes the mark into `stored` wherever `results` has NaN, and moves each valid result that
    /// equals the mark to the number beside it. Returns the counts of holes and of moved results.
    pub fn restore(
        self,
        results: &[f32],
        stored: &mut Samples,
        is_alpha: impl Fn(usize) -> bool + Sync,
    ) -> [usize; 2] {
        let (below, above) = (self.neighbour(-1.0), self.neighbour(1.0));
        with_type!(stored.kind, T => {
            let restore_one = |(index, (stored, &result)): (usize, (&mut T, &f32))| {
                if is_alpha(index) {
                    return [0, 0];
                }
                if result.is_nan() {
                    *stored = self.value.as_();
                    return [1, 0];
                }
                let is_below = f64::from(result) < self.value;
                let beside = if is_below { below.or(above) } else { above.or(below) };
                let moved = beside.filter(|_| self.marks((*stored).as_()));
                *stored = moved.map_or(*stored, AsPrimitive::as_);
                [0, usize::from(moved.is_some())]
            };
            let pairs = stored.values_mut::<T>().par_iter_mut().zip(results).enumerate();
            pairs.map(restore_one).reduce(|| [0, 0], |a, b| [a[0] + b[0], a[1] + b[1]])
        })
    }
}
