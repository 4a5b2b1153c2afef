//! The tuned rung for CPUs: `rows.cl` and `separable_cpu.cl`.

use sdk_common::Result;

use super::{Between, Direct};
use crate::filter::Matrix;
use crate::site::Site;
use crate::tuning::{self, Task};

pub fn build(site: &Site, task: &Task, matrix: &Matrix) -> Result<Direct> {
    Direct::build(site, task, &matrix.weights, Between::PlaceAndClipped, |limits| {
        tuning::rows(task, limits)
    })
}

pub fn build_separable(site: &Site, task: &Task, row: &Matrix, column: &Matrix) -> Result<Direct> {
    let weights = [&row.weights[..], &column.weights].concat();
    Direct::build(site, task, &weights, Between::PlaceAndClipped, |limits| {
        tuning::separable_cpu(task, limits)
    })
}
