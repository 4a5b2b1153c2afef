//! Comparing a device's output with the host's, element by element.

use std::fmt::{self, Debug, Display};

use approx::AbsDiffEq;

use crate::tally::Tally;
use crate::{Error, Result};

/// How many mismatches a failure shows.
const SHOWN: usize = 5;

/// The outcome of a comparison.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "harness", derive(serde::Serialize))]
#[must_use]
pub struct Check {
    compared: usize,
    wrong: usize,
    first: Vec<Mismatch>,
    /// In a soak, the counts over all comparisons. The other fields then describe the first failed
    /// comparison, or the last one if none failed.
    #[cfg_attr(feature = "harness", serde(skip))]
    pub(crate) soak: Option<Box<Tally>>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "harness", derive(serde::Serialize))]
struct Mismatch {
    index: usize,
    actual: String,
    expected: String,
}

/// Every element must be equal. NaN equals nothing.
pub fn exact<T: PartialEq + Debug>(actual: &[T], expected: &[T]) -> Check {
    if actual == expected {
        return Check { compared: expected.len(), ..Check::default() };
    }
    each(actual, expected, |i| actual[i] == expected[i])
}

/// Element `i` may be off by `tolerance(i)`. NaN and infinity are always wrong. `actual` is `f32`s or `f64`s.
pub fn within<T: Copy + Debug + Into<f64>>(
    actual: &[T],
    expected: &[f64],
    tolerance: impl Fn(usize) -> f64,
) -> Check {
    each(actual, expected, |i| {
        let value: f64 = actual[i].into();
        value.is_finite() && value.abs_diff_eq(&expected[i], tolerance(i))
    })
}

/// Element `i` must satisfy `agrees(i)`. A missing or extra element is wrong.
pub fn each<A: Debug, E: Debug>(
    actual: &[A],
    expected: &[E],
    agrees: impl Fn(usize) -> bool,
) -> Check {
    let mut check = Check { compared: actual.len().max(expected.len()), ..Check::default() };
    let common = actual.len().min(expected.len());
    let show = |value: Option<String>| value.unwrap_or("absent".into());
    for index in (0..check.compared).filter(|&i| i >= common || !agrees(i)) {
        check.wrong += 1;
        if check.first.len() < SHOWN {
            let actual = show(actual.get(index).map(|value| format!("{value:?}")));
            let expected = show(expected.get(index).map(|value| format!("{value:?}")));
            check.first.push(Mismatch { index, actual, expected });
        }
    }
    check
}

impl Check {
    /// Whether no element was wrong.
    pub fn passed(&self) -> bool {
        self.wrong == 0
    }

    /// Combines two comparisons. The elements of `other` are numbered after those of `self`.
    pub fn and(mut self, other: Check) -> Check {
        let shift = |m: Mismatch| Mismatch { index: self.compared + m.index, ..m };
        self.first.extend(other.first.into_iter().map(shift));
        self.compared += other.compared;
        self.wrong += other.wrong;
        self.first.truncate(SHOWN);
        self
    }

    /// Turns a failed comparison into an error. `subject` says whose result it was.
    ///
    /// # Errors
    ///
    /// [`Error::Wrong`] unless it passed.
    pub fn require(&self, subject: impl Display) -> Result<()> {
        if self.passed() { Ok(()) } else { Err(Error::Wrong(format!("{subject}: {self}"))) }
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} elements are wrong", self.wrong, self.compared)?;
        self.first
            .iter()
            .try_for_each(|m| write!(f, "; [{}] is {}, not {}", m.index, m.actual, m.expected))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nan_and_infinity_never_pass() {
        for value in [f32::NAN, f32::INFINITY] {
            assert!(!within(&[value], &[value.into()], |_| f64::INFINITY).passed());
            assert!(!within(&[value], &[1.0], |_| f64::INFINITY).passed());
        }
        assert!(!within(&[1.0], &[f64::NAN], |_| 1.0).passed());
        assert!(!within(&[1.0], &[1.0], |_| f64::NAN).passed());
        assert!(!exact(&[f32::NAN], &[f32::NAN]).passed());
    }

    #[test]
    fn the_tolerance_is_per_element() {
        let check = within(&[1.5, 1.5], &[1.0, 1.0], |i| [0.5, 0.4][i]);
        assert_eq!(check.to_string(), "1 of 2 elements are wrong; [1] is 1.5, not 1.0");
    }

    #[test]
    fn a_failure_counts_all_and_shows_a_few() {
        let check = exact(&[1; 100], &[2; 100]);
        assert_eq!((check.wrong, check.first.len()), (100, SHOWN));
        assert!(!exact(&[1, 2], &[1, 2, 3]).passed());
        assert!(!exact(&[1], &[1]).and(check).passed());
    }
}
