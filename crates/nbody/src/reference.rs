//! The right answer for one time step, worked out on the host in the plainest way.
//!
//! Orbits are chaotic, so two right simulations drift apart. Only a single step can be compared.

use sdk_common::verify::{self, Check};

use crate::{Body, Physics};

/// Compares `after` with one step from `before`. `epsilon` is the precision of the device's numbers.
pub fn check(before: &[Body], after: &[Body], physics: Physics, epsilon: f64) -> Check {
    let Physics { time_step, softening } = physics;
    // The error of a sum is at most its number of roundings times the sizes of its terms. Each term
    // adds one rounding, after about 20 of its own.
    let error = (before.len() + 20) as f64 * epsilon;
    let (mut actual, mut expected, mut tolerances) = (Vec::new(), Vec::new(), Vec::new());
    for (body, result) in before.iter().zip(after) {
        let (mut acceleration, mut size) = ([0.0; 3], 0.0);
        for other in before {
            let offset = [0, 1, 2].map(|axis| other.position[axis] - body.position[axis]);
            let squared: f64 = offset.iter().map(|part| part * part).sum();
            let pull = other.mass / (squared + softening * softening).powf(1.5);
            acceleration = [0, 1, 2].map(|axis| acceleration[axis] + pull * offset[axis]);
            size += pull * squared.sqrt();
        }
        for (axis, acceleration) in acceleration.into_iter().enumerate() {
            let velocity = body.velocity[axis] + time_step * acceleration;
            let position = body.position[axis] + time_step * velocity;
            let slack = error * time_step.abs() * size + 2.0 * epsilon * velocity.abs();
            actual.extend([result.velocity[axis], result.position[axis]]);
            expected.extend([velocity, position]);
            tolerances.extend([slack, 2.0 * (time_step.abs() * slack + epsilon * position.abs())]);
        }
    }
    verify::within(&actual, &expected, |index| tolerances[index])
}
