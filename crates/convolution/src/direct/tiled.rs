//! The two textbook rungs with a tile in local memory: `tiled.cl` and `registers.cl`.

use sdk_common::Result;

use super::{Between, Direct};
use crate::filter::Matrix;
use crate::site::Site;
use crate::tuning::{self, Task};

pub fn build(site: &Site, task: &Task, matrix: &Matrix) -> Result<Direct> {
    Direct::build(site, task, &matrix.weights, Between::Nothing, |limits| {
        tuning::tiled(task, limits)
    })
}

pub fn build_with_registers(site: &Site, task: &Task, matrix: &Matrix) -> Result<Direct> {
    Direct::build(site, task, &matrix.weights, Between::Nothing, |limits| {
        tuning::registers(task, limits)
    })
}
