//! The shapes of the `rows` rung, whose two kernels read and write pixels as they are stored.

use sdk_common::{Limits, Result};

use super::{Shape, Task, refuse, type_options};

/// The most values that a row of the filter may span in an image of several channels. There is a
/// limit because a work-item keeps the input under that row in private memory.
const MOST_REACH: usize = 512;

/// The most private memory for the lines of input that a work-group holds. PoCL keeps the lines of
/// a whole group on one thread's stack, which has 8 MiB.
const MOST_LINE_BYTES_IN_GROUP: usize = 4 << 20;

pub(crate) fn rows(task: &Task, limits: &Limits) -> Result<Shape> {
    // The sums, a row of input and a weight take 21 of AVX-512's 32 registers, or all 16 of AVX2's.
    // With larger blocks, compilers spill.
    let [rows, depth] = if has_many_registers(limits) { [4, 4] } else { [2, 5] };
    // The sums of a whole group may end up on the stack too, so in a huge group each work-item gets
    // only one row of sums.
    let rows = if task.tuning.group.is_some_and(|[x, y]| x * y > 1024) { 1 } else { rows };
    // Long runs suit the prefetcher, but with a large filter a work-item would take too long over
    // one.
    let (run, group) = if task.terms <= 1 << 14 { (8192, [1, 2]) } else { (192, [1, 1]) };
    require_stack(task, group, depth * lanes(limits), 1, limits)?;
    on_stored_pixels(task, "rows.cl", group, [run, rows, depth], limits)
}

pub(crate) fn separable_cpu(task: &Task, limits: &Limits) -> Result<Shape> {
    task.require_one_pass()?;
    // A row of sums has 3 vectors, so the sums and a row of input take 27 of AVX-512's 32
    // registers, or 15 of AVX2's 16.
    let [rows, depth] = if has_many_registers(limits) { [8, 3] } else { [4, 3] };
    // Eight lines of this run take 33 to 48 KiB, which is about a first-level cache.
    let (run, rows_in_group) = (960, 32);
    let group = [1, rows_in_group / rows];
    require_stack(task, group, run, rows, limits)?;
    on_stored_pixels(task, "separable_cpu.cl", group, [run, rows, depth], limits)
}

/// Refuses a work-group whose private memory would not fit a thread's stack. Each work-item holds
/// `lines` lines of floats, and each line holds the input that `outputs` output values need.
fn require_stack(
    task: &Task,
    group: [usize; 2],
    outputs: usize,
    lines: usize,
    limits: &Limits,
) -> Result<()> {
    let [x, y] = task.group(group, limits);
    let line = task.filter[0].saturating_mul(task.storage.channels).saturating_add(outputs);
    match line.saturating_mul(size_of::<f32>() * lines * x * y) <= MOST_LINE_BYTES_IN_GROUP {
        true => Ok(()),
        false => refuse(format!("a group of {x} x {y} needs too much private memory")),
    }
}

/// AVX-512 has 32 registers for a work-item's sums, weights and input, where AVX2 has 16.
fn has_many_registers(limits: &Limits) -> bool {
    lanes(limits) == 16
}

fn lanes(limits: &Limits) -> usize {
    limits.float_lanes.next_power_of_two().clamp(4, 16)
}

fn on_stored_pixels(
    task: &Task,
    file: &'static str,
    group: [usize; 2],
    [run, rows, depth]: [usize; 3],
    limits: &Limits,
) -> Result<Shape> {
    let (channels, divisor) = (task.storage.channels, task.storage.divisor);
    if channels > 1 && task.filter[0].saturating_mul(channels) > MOST_REACH {
        return refuse(format!("a row of the filter spans at most {MOST_REACH} values"));
    }
    Ok(task
        .tuned_shape(file, task.group(group, limits), [run, rows], limits)
        .with(&format!("-D RUN={run} -D ROWS={rows} -D DEPTH={depth} -D LANES={}", lanes(limits)))
        .with(&type_options(task.storage))
        .with(&format!("-D CHANNELS={channels} -D DIVISOR={divisor:e}f")))
}
