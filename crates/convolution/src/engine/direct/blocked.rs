//! The tuned rungs for GPUs, which read their weights in quads of four floats: `blocked.cl`,
//! `paired.cl` and `separable.cl`.

use sdk_common::Result;

use super::{Direct, ExtraParameters};
use crate::engine::executor::Executor;
use crate::engine::filter::Matrix;
use crate::engine::tuning::{self, Task};

pub fn build(executor: &Executor, task: &Task, matrix: &Matrix) -> Result<Direct> {
    let weights: Vec<f32> = matrix.rows().flat_map(in_whole_quads).collect();
    Direct::build(executor, task, &weights, ExtraParameters::Place, |limits| {
        tuning::blocked(task, false, weights.len() / 4, limits)
    })
}

/// Builds `paired.cl`. Its weights are the filter's rows, followed by the sum of each pair of rows.
pub fn build_paired(executor: &Executor, task: &Task, matrix: &Matrix) -> Result<Direct> {
    let rows: Vec<Vec<f32>> = matrix.rows().map(in_whole_quads).collect();
    let mut weights = rows.concat();
    for [upper, lower] in rows.as_chunks().0 {
        weights.extend(upper.iter().zip(lower).map(|(u, v)| u + v));
    }
    Direct::build(executor, task, &weights, ExtraParameters::Place, |limits| {
        tuning::blocked(task, true, weights.len() / 4, limits)
    })
}

pub fn build_separable(
    executor: &Executor,
    task: &Task,
    row: &Matrix,
    column: &Matrix,
) -> Result<Direct> {
    let weights = [in_whole_quads(&row.weights), in_whole_quads(&column.weights)].concat();
    Direct::build(executor, task, &weights, ExtraParameters::Place, |limits| {
        tuning::separable(task, weights.len() / 4, limits)
    })
}

fn in_whole_quads(weights: &[f32]) -> Vec<f32> {
    let mut padded = weights.to_vec();
    padded.resize(weights.len().next_multiple_of(4), 0.0);
    padded
}
