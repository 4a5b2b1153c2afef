//! What the kernel computes: its input, its build options, and the host's check of its output.

use rand::RngExt;
use sdk_common::verify::{self, Check};
use sdk_common::{Error, Result};

/// One element of the kernel's input.
pub type Input = f32;

/// Inputs lie from 0 up to this.
const INPUT_LIMIT: f32 = 65_536.0;

/// One more round, and the largest input's result would overflow an `f32`.
const MAX_ROUNDS: u32 = 136;

/// How far OpenCL lets `hypot` be off, in units in the last place.
const HYPOT_ULPS: f64 = 4.0;

/// The computation of `grow.cl`.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    rounds: u32,
}

impl Job {
    /// Refuses a number of `rounds` that would overflow.
    pub fn new(rounds: u32) -> Result<Self> {
        if rounds > MAX_ROUNDS {
            return Err(Error::Input(format!(
                "more than {MAX_ROUNDS} rounds would overflow a float"
            )));
        }
        Ok(Self { rounds })
    }

    /// `count` random inputs.
    pub fn input(count: usize, seed: u64) -> Vec<Input> {
        sdk_common::seeded(seed).random_iter::<f32>().take(count).map(|x| x * INPUT_LIMIT).collect()
    }

    /// Compares every element of `output` with the host's result for `input`.
    ///
    /// `hypot` passes on no more relative error than its arguments have, so the errors of the
    /// calls only add up. Three more units cover the square, the offset and the final sum.
    pub fn check(self, input: &[Input], output: &[f32]) -> Check {
        let expected: Vec<f64> = input.iter().map(|&x| self.reference(x.into())).collect();
        let ulps = 2.0 * f64::from(self.rounds) * HYPOT_ULPS + 3.0;
        verify::within(output, &expected, |i| ulps * f64::from(f32::EPSILON) * expected[i])
    }

    pub(crate) fn build_options(self) -> String {
        crate::tuning::build_options(self.rounds)
    }

    /// `hypot` adds squares, and an `f64` has the range to keep them, so one root each is enough.
    fn reference(self, x: f64) -> f64 {
        let (mut a_squared, mut b_squared) = ((x * x + 1.0).powi(2), (x * x + 2.0).powi(2));
        for _ in 0..self.rounds {
            a_squared += b_squared;
            b_squared += a_squared;
        }
        a_squared.sqrt() + b_squared.sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_the_last_round_that_fits() {
        let largest = |rounds| Job { rounds }.reference(INPUT_LIMIT.into());
        assert!(largest(MAX_ROUNDS) * 1.001 < f32::MAX.into());
        assert!(largest(MAX_ROUNDS + 1) > f32::MAX.into());
        assert!(Job::new(MAX_ROUNDS + 1).is_err());
    }

    #[test]
    fn the_check_is_relative() {
        // From 0: hypot(1, 2) is the root of 5, and hypot(that, 2) is 3.
        assert!(Job { rounds: 1 }.check(&[0.0], &[3.0 + 5_f32.sqrt()]).passed());
        let job = Job { rounds: 100 };
        for x in [0.0, 60_000.0] {
            let off_by =
                |share: f32| job.check(&[x], &[job.reference(x.into()) as f32 * (1.0 + share)]);
            assert!(off_by(5e-5).passed() && !off_by(2e-4).passed());
        }
    }
}
