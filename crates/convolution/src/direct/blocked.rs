//! The tuned rungs for GPUs, which read their weights in quads of four floats: `blocked.cl`,
//! `paired.cl` and `separable.cl`.

use sdk_common::Result;

use super::{Between, Direct};
use crate::filter::Matrix;
use crate::site::Site;
use crate::tuning::{self, Task};

pub fn build(site: &Site, task: &Task, matrix: &Matrix) -> Result<Direct> {
    let weights: Vec<f32> = matrix.rows().flat_map(in_whole_quads).collect();
    Direct::build(site, task, &weights, Between::Place, |limits| {
        tuning::blocked(task, false, weights.len() / 4, limits)
    })
}

/// After the filter's rows comes the sum of each two of them.
pub fn build_paired(site: &Site, task: &Task, matrix: &Matrix) -> Result<Direct> {
    let rows: Vec<Vec<f32>> = matrix.rows().map(in_whole_quads).collect();
    let mut weights = rows.concat();
    for [upper, lower] in rows.as_chunks().0 {
        weights.extend(upper.iter().zip(lower).map(|(u, v)| u + v));
    }
    Direct::build(site, task, &weights, Between::Place, |limits| {
        tuning::blocked(task, true, weights.len() / 4, limits)
    })
}

pub fn build_separable(site: &Site, task: &Task, row: &Matrix, column: &Matrix) -> Result<Direct> {
    let weights = [in_whole_quads(&row.weights), in_whole_quads(&column.weights)].concat();
    Direct::build(site, task, &weights, Between::Place, |limits| {
        tuning::separable(task, weights.len() / 4, limits)
    })
}

fn in_whole_quads(weights: &[f32]) -> Vec<f32> {
    let mut padded = weights.to_vec();
    padded.resize(weights.len().next_multiple_of(4), 0.0);
    padded
}
