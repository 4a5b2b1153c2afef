//! GDAL's no-data value: a number, such as -9999, that marks a missing pixel in a map.

use crate::samples::Type;

/// GDAL treats an `f32` as no-data if its relative difference from the no-data value is within this.
const F32_TOLERANCE: f64 = 1.0 / (1 << 21) as f64;

/// The number that marks a missing pixel among values of one type.
#[derive(Clone, Copy, Debug)]
pub struct NoData {
    /// The number itself.
    pub value: f64,
    kind: Type,
}

impl NoData {
    /// The value that a file states. If an integer type cannot hold it, no pixel is missing.
    pub fn stated(value: f64, kind: Type) -> Self {
        if kind.is_float() { Self::nearest(value, kind) } else { Self { value, kind } }
    }

    /// The number nearest to `value` that `kind` can hold.
    pub fn nearest(value: f64, kind: Type) -> Self {
        Self { value: kind.nearest(value), kind }
    }

    /// Whether a pixel with this `value` is missing.
    pub fn marks(self, value: f64) -> bool {
        let is_near = || (value - self.value).abs() <= F32_TOLERANCE * self.value.abs();
        value == self.value
            || value.is_nan() && self.value.is_nan()
            || self.kind == Type::F32 && self.value.is_finite() && is_near()
    }

    /// The closest valid numbers below and above the no-data value, where the type has them.
    pub fn neighbours(self) -> [Option<f64>; 2] {
        let least = if self.kind.is_float() { f32::MIN_POSITIVE.into() } else { 1.0 };
        [-1.0, 1.0].map(|direction| {
            let steps = std::iter::successors(Some(least), |step: &f64| Some(2.0 * step));
            let candidates = steps.map(|step| self.value + direction * step);
            candidates
                .take_while(|value| value.is_finite())
                .map(|value| self.kind.nearest(value))
                .find(|&value| !self.marks(value))
        })
    }
}
