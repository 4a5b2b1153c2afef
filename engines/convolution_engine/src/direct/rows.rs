//! The tuned rung for CPUs: `rows.cl` and `separable_cpu.cl`.

use sdk_common::Result;

use super::{Direct, ExtraParameters};
use crate::executor::Executor;
use crate::filter::Matrix;
use crate::tuning::{self, Task};

pub fn build(executor: &Executor, task: &Task, matrix: &Matrix) -> Result<Direct> {
    Direct::build(executor, task, &matrix.weights, ExtraParameters::PlaceAndClipped, |limits| {
        tuning::rows(task, limits)
    })
}

pub fn build_separable(
    executor: &Executor,
    task: &Task,
    row: &Matrix,
    column: &Matrix,
) -> Result<Direct> {
    let weights = [&row.weights[..], &column.weights].concat();
    Direct::build(executor, task, &weights, ExtraParameters::PlaceClippedAndSize, |limits| {
        tuning::separable_cpu(task, limits)
    })
}
