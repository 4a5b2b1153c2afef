//! The teaching rungs, from `plain` to `registers`. `examples/ladder.rs` launches the same files.

use sdk_common::Result;

use super::{Direct, ExtraParameters};
use crate::Plane;
use crate::engine::executor::Executor;
use crate::engine::filter::Matrix;
use crate::engine::rung::Kind;
use crate::engine::tuning::{Task, teaching};

pub fn build(executor: &Executor, task: &Task, matrix: &Matrix, kind: Kind) -> Result<Direct> {
    let extra = match kind {
        Kind::Loops { fixed: false, .. } => ExtraParameters::FilterSize,
        Kind::Image => {
            let [width, height] = [0, 1].map(|axis| task.tuning.size[axis] + task.filter[axis] - 1);
            executor.device.require_float_image([Plane::floats_for([width, 1]), height])?;
            ExtraParameters::ImageInput
        }
        _ => ExtraParameters::Nothing,
    };
    Direct::build(executor, task, &matrix.weights, extra, |limits| {
        teaching::shape(kind, task, limits)
    })
}
