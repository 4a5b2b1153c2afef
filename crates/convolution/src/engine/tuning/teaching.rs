//! The shapes of the teaching rungs, and the filters that their kernels cannot take.

use sdk_common::{Error, Limits, Recipe, Result};

use super::{SLOW_RATE, Shape, Task};
use crate::engine::rung::Kind;

/// The outputs of a work-item of `registers.cl`.
const ROWS: usize = 8;

/// Why `careful` must stand in for a teaching rung, if it must. The teaching kernels are kept
/// short, and so lack what some filters need.
pub(crate) fn stand_in(task: &Task, limits: &Limits) -> Option<&'static str> {
    if task.has_long_sums {
        Some("a plain sum of so many products would drift")
    } else if task.has_tiny_weights {
        Some("the filter's vanishing weights must not pass a NaN on")
    } else if task.terms * size_of::<f32>() > limits.constant_bytes {
        Some("the weights are too many for constant memory")
    } else {
        None
    }
}

pub(crate) fn shape(kind: Kind, task: &Task, limits: &Limits) -> Result<Shape> {
    let (group @ [x, y], [width, height]) = (task.group([32, 8], limits), task.filter);
    let bare = |file, rows: usize| Shape {
        recipe: Recipe { file, kernels: &["convolve"], options: String::new(), group },
        outputs: [x, y * rows],
        rate: SLOW_RATE,
        weights_by_value: false,
    };
    let with_tile = |file, rows: usize| {
        limits.require_group(&group, 4 * (x + width - 1) * (y * rows + height - 1))?;
        Ok(bare(file, rows).with_filter_size(task).with_group())
    };
    match kind {
        Kind::Loops { file, fixed: false } => Ok(bare(file, 1)),
        Kind::Loops { file, fixed: true } => Ok(bare(file, 1).with_filter_size(task)),
        Kind::Image => Ok(bare("image.cl", 1).with_filter_size(task)),
        Kind::Tiled => with_tile("tiled.cl", 1),
        Kind::Registers => {
            task.require_unrollable()?;
            Ok(with_tile("registers.cl", ROWS)?.with(&format!("-D ROWS={ROWS}")))
        }
        _ => Err(Error::Unavailable("the rung is not a teaching rung".into())),
    }
}
