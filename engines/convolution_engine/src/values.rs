//! What an image's values allow. The FFT mixes every pixel of a tile into every output, so one
//! NaN or one enormous value would spoil outputs far from it.

use rayon::prelude::*;

/// What is known about an image's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Values {
    /// Every value is finite, and none is more than about 4,096 times the median non-zero
    /// magnitude.
    Ordinary,
    /// Every value is finite, but their magnitudes may differ greatly. The FFT, `paired` and
    /// `tensor` are not chosen.
    Finite,
    /// Some values may be NaN or infinite. The FFT, `paired` and `tensor` are refused, and a weight
    /// of at most 2^-52 does not pass such a value on.
    Any,
}

impl Values {
    /// Every magnitude in an ordinary image is below this, which is 2^61.
    pub(crate) const LARGEST_ORDINARY: f64 = (1_u64 << 61) as f64;

    /// Classifies `image` by looking at every value.
    pub fn of(image: &[f32]) -> Self {
        const ONE: usize = 127;
        let count_exponents = |part: &[f32]| {
            let mut counts = [0_usize; 256];
            for value in part.iter().filter(|&&value| value != 0.0) {
                counts[(value.to_bits() >> 23) as usize & 0xff] += 1;
            }
            counts
        };
        let counts = (image.par_chunks(1 << 16).map(count_exponents))
            .reduce(|| [0; 256], |a, b| std::array::from_fn(|i| a[i] + b[i]));

        let mut remaining = counts.iter().sum::<usize>().div_ceil(2);
        let median = counts.iter().position(|&count| {
            remaining = remaining.saturating_sub(count);
            remaining == 0
        });
        match (counts.iter().rposition(|&count| count > 0), median.unwrap_or(0)) {
            (None, _) => Self::Ordinary,
            (Some(0xff), _) => Self::Any,
            // If the largest value is far from 1, the transform's sums could overflow or underflow.
            (Some(top), median) if top - median <= 12 && top.abs_diff(ONE) <= 60 => Self::Ordinary,
            _ => Self::Finite,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outliers_are_noticed() {
        for (last, values) in [
            (255.0, Values::Ordinary),
            (1e-30, Values::Ordinary),
            (-1e9, Values::Finite),
            (f32::NAN, Values::Any),
            (f32::NEG_INFINITY, Values::Any),
        ] {
            assert_eq!(Values::of(&[0.0, 0.0, 1.0, 2.0, 3.0, last]), values);
        }
        assert_eq!(Values::of(&[0.0]), Values::Ordinary);
        assert_eq!(Values::of(&[1e37]), Values::Finite);
    }
}
