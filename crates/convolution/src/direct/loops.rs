//! The rungs with one work-item for each output: `plain.cl` and `loops.cl`.

use sdk_common::Result;

use super::{Between, Direct};
use crate::filter::Matrix;
use crate::site::Site;
use crate::tuning::{self, Task};

/// `defines` choose the inner loop, and `is_fixed` tells the compiler the filter's size.
pub fn build(
    site: &Site,
    task: &Task,
    matrix: &Matrix,
    defines: &str,
    is_fixed: bool,
) -> Result<Direct> {
    Direct::build(site, task, &matrix.weights, Between::FilterSize, |limits| {
        Ok(tuning::loops(task, defines, is_fixed, limits))
    })
}
