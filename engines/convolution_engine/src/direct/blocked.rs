//! The tuned rungs for GPUs, which read their weights in quads of four floats: `blocked.cl`,
//! `paired.cl` and `separable.cl`.

use sdk_common::Result;

use super::{Direct, ExtraParameters};
use crate::executor::Executor;
use crate::filter::Matrix;
use crate::tuning::{self, SHARED_SIDES, Task};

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
    // The kernel has the filter's size built in. Zeros after the weights change no result, and let
    // filters of many sizes share a kernel.
    let (mut task, mut lines) = (*task, [row.weights.clone(), column.weights.clone()]);
    let shared_side = SHARED_SIDES.into_iter().find(|&side| task.filter.iter().all(|&n| n <= side));
    if let Some(side) = shared_side.filter(|_| task.tuning.shares_builds) {
        lines.iter_mut().for_each(|line| line.resize(side, 0.0));
        (task.filter, task.terms) = ([side; 2], 2 * side);
        task.has_tiny_weights = true;
    }
    let (task, weights) = (&task, lines.map(|line| in_whole_quads(&line)).concat());
    Direct::build(executor, task, &weights, ExtraParameters::Place, |limits| {
        tuning::separable(task, weights.len() / 4, limits)
    })
}

fn in_whole_quads(weights: &[f32]) -> Vec<f32> {
    let mut padded = weights.to_vec();
    padded.resize(weights.len().next_multiple_of(4), 0.0);
    padded
}

#[cfg(test)]
mod tests {
    use sdk_common::{Compiler, Kind};

    use super::*;
    use crate::direct::rows;
    use crate::{Filter, KERNELS, Tuning, Values};

    #[test]
    fn gaussians_up_to_a_sigma_of_8_share_three_builds_or_one_on_a_cpu() {
        let mut device = sdk_common::default_device().unwrap();
        device.kind = Kind::Gpu;
        let executor = Executor::new(&Compiler::new(KERNELS), &device, &device.open().unwrap());
        let tuning = Tuning { shares_builds: true, ..Tuning::default() };
        let builds = [build_separable, rows::build_separable].map(|build| {
            let options = (1..=16).map(|step| {
                let filter = Filter::gaussian(0.5 * f64::from(step)).unwrap();
                let [row, column] = filter.passes_for(Values::Any) else { panic!("not separable") };
                let task = Task::new(&device, &[row, column], tuning);
                build(&executor, &task, row, column).unwrap().shape.recipe.options
            });
            std::collections::BTreeSet::from_iter(options).len()
        });
        assert_eq!(builds, [3, 1]);
    }
}
