//! The shapes of the tuned rungs for GPUs: `blocked.cl`, `paired.cl` and `separable.cl`.

use sdk_common::{Limits, Result};

use super::{Shape, Task, refuse};
use crate::Size;

/// The shape of `blocked.cl`, or with `is_paired` of `paired.cl`. `quads` is the size of the
/// weights, in quads of four floats.
pub(crate) fn blocked(
    task: &Task,
    is_paired: bool,
    quads: usize,
    limits: &Limits,
) -> Result<Shape> {
    task.require_unrollable()?;
    let [width, height] = task.filter;
    let (fastest_group, mut rows) = match (width, height) {
        // Small filters are bound by memory. Small blocks keep many groups loading at once.
        (_, 1) | (..=5, ..=5) => ([32, 4], 4),
        // A column filter gets a tall tile, in which the rows shared with other tiles count less.
        (1, _) => ([16, 16], 8),
        (11, 11) | (_, 13 | 16) if is_paired => ([16, 16], 8),
        (..=12, ..=12) if is_paired => ([16, 8], 8),
        (..=11, ..=11) => ([32, 4], 8),
        // The unrolled code grows with height times rows, and must fit the instruction cache.
        (_, 14 | 15) if is_paired => ([32, 8], 6),
        (_, ..=12) if is_paired => ([16, 8], 6),
        (_, 15) if width % 4 == 3 => ([32, 8], 6),
        (_, ..=18) => ([16, 8], 8),
        _ => ([16, 16], 4),
    };
    // Weights that are not passed by value take registers too, and then blocks of more than 4 rows
    // spill on Intel's GPUs.
    if is_paired && !task.passes_by_value(quads, limits) {
        rows = 4;
    }

    rows = task.tuning.rows.unwrap_or(rows);

    let tile_bytes = |[x, y]: Size, rows| 16 * (x + (width + 2) / 4) * (y * rows + height - 1);
    let mut group = task.group(fastest_group, limits);
    for smaller_group in [[16, 8], [8, 8]] {
        if tile_bytes(group, rows) > limits.local_bytes {
            (group, rows) = (task.group(smaller_group, limits), 4);
        }
    }
    limits.require_group(&group, tile_bytes(group, rows))?;

    let file = if is_paired { "paired.cl" } else { "blocked.cl" };
    let shape =
        task.tuned_shape(file, group, [4, rows], limits).with_filter_size(task).with_group();
    Ok(shape.with(&format!("-D ROWS={rows}")).with_quads(task, quads, limits))
}

pub(crate) fn separable(task: &Task, quads: usize, limits: &Limits) -> Result<Shape> {
    task.require_one_pass()?;
    let [width, height] = task.filter;
    let group @ [items, lines] = task.group([256, 1], limits);
    // Each group writes whole 32-byte sectors of memory. At least half of its work-items must have
    // an output column, since the others only read the apron that the filter needs.
    let outputs = (items + 1).saturating_sub(width) / 8 * 8;
    if lines > 1 || items % 4 != 0 || 2 * outputs < items {
        return refuse(format!("one pass needs a longer row of work-items than {group:?}"));
    }
    // Taller blocks read fewer rows twice, but hold more pixels in registers. Weights that are not
    // passed by value take registers too, and then the tallest blocks spill on Intel's GPUs.
    let tallest = if task.passes_by_value(quads, limits) { 24 } else { 12 };
    let rows = task.tuning.rows.unwrap_or(if height <= 5 { 8 } else { tallest });
    limits.require_group(&group, 4 * (rows * items + rows + height))?;

    let shape = task.tuned_shape("separable.cl", group, [1, rows], limits).with_filter_size(task);
    let options = format!("-D GROUP={items} -D GROUP_OUTPUTS={outputs} -D ROWS={rows}");
    Ok(Shape { outputs: [outputs, rows], ..shape }.with(&options).with_quads(task, quads, limits))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout::Storage;
    use crate::tuning::{Tuning, rows};

    fn task(side: usize) -> Task {
        let (filter, terms, tuning) = ([side; 2], side * side, Tuning::default());
        Task {
            has_long_sums: false,
            counts_non_finite: false,
            filter,
            terms,
            has_tiny_weights: false,
            may_pass_by_value: true,
            storage: Storage::PLANES,
            tuning,
        }
    }

    #[test]
    fn weights_go_where_they_fit() {
        let options = |side| rows(&task(side), &Limits::default()).unwrap().recipe.options;
        assert!(!options(63).contains("global") && options(129).contains("global"));
        let by_value = |side: usize| {
            let shape = blocked(&task(side), false, side.div_ceil(4) * side, &Limits::default());
            shape.unwrap().weights_by_value
        };
        assert!(by_value(14) && !by_value(15));
    }

    #[test]
    fn only_a_tile_that_is_too_large_bars_the_blocked_rung() {
        let fits = |side| blocked(&task(side), false, 0, &Limits::default()).is_ok();
        assert!((1..=55).all(fits) && !fits(127));
    }
}
