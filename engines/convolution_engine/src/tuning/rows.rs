//! The shapes of the `rows` rung, whose two kernels read and write pixels as they are stored.

use sdk_common::{Limits, Result};

use super::{MAX_ONE_PASS_SIDE, Shape, Task, refuse, type_options};

/// The most values that a row of the filter may span in an image of several channels. There is a
/// limit because a work-item keeps the input under that row in private memory.
const MOST_REACH: usize = 512;

/// The most private memory for the lines of input that a work-group holds. PoCL keeps the lines of
/// a whole group on one thread's stack, which has 8 MiB.
const MOST_LINE_BYTES_IN_GROUP: usize = 4 << 20;

/// The most filter rows that `rows.cl` unrolls, and the most floats of input that they should cover.
const MOST_SLAB: usize = 16;
const CACHED_LINE_FLOATS: usize = 4096;

/// An output with more values than this would not stay in the cache, so AVX-512 writes past it.
const CACHED_VALUES: usize = 1 << 22;

pub(crate) fn rows(task: &Task, limits: &Limits) -> Result<Shape> {
    // The sums, a row of input and the rows' weights take 26 of AVX-512's 32 registers, or 14 of
    // AVX2's 16. With larger blocks, compilers spill.
    let [rows, depth] = if has_many_registers(limits) { [8, 2] } else { [4, 2] };
    // Long runs suit the prefetcher, but with a large filter a work-item would take too long over
    // one.
    let (run, group) = if task.terms <= 1 << 14 { (8192, [1, 2]) } else { (192, [1, 1]) };
    // Wide filters get lower slabs, so that the lines under a slab fit the first-level cache.
    let ([width, height], span) = (task.filter, depth * lanes(limits));
    let line = width.saturating_mul(task.storage.channels).saturating_add(span);
    let most_slab = (CACHED_LINE_FLOATS / line).clamp(1, MOST_SLAB);
    // The lines and sums of a whole group may end up on the stack, once for each of the kernel's two
    // calls of `add_slab`. So in a huge group each work-item takes only one row of each.
    let is_roomy =
        require_stack(task, group, line.saturating_mul(2 * (rows + most_slab)), limits).is_ok();
    let [rows, most_slab] = if is_roomy { [rows, most_slab] } else { [1, 1] };
    require_stack(task, group, line, limits)?;
    let slab = height.div_ceil(height.div_ceil(most_slab));
    let shape = on_stored_pixels(task, "rows.cl", group, [run, rows, depth], limits)?;
    Ok(shape.with_filter_size(task).with(&format!("-D SLAB={slab}")))
}

pub(crate) fn separable_cpu(task: &Task, limits: &Limits) -> Result<Shape> {
    task.require_one_pass()?;
    // A row of sums has 3 vectors, so the sums and a row of input take 27 of AVX-512's 32
    // registers, or 15 of AVX2's 16.
    let [rows, depth] = if has_many_registers(limits) { [8, 3] } else { [4, 3] };
    // Eight lines of this run take 33 to 48 KiB, which is about a first-level cache.
    let (run, rows_in_group) = (960, 32);
    let group = [1, rows_in_group / rows];
    let reach = MAX_ONE_PASS_SIDE.saturating_mul(task.storage.channels).min(MOST_REACH);
    require_stack(task, group, rows * (run + reach), limits)?;
    let shape = on_stored_pixels(task, "separable_cpu.cl", group, [run, rows, depth], limits)?;
    Ok(shape.with(&format!("-D MOST_HEIGHT={MAX_ONE_PASS_SIDE} -D MOST_REACH={reach}")))
}

/// Refuses a work-group that would not fit a thread's stack, if each work-item holds `floats` floats.
fn require_stack(task: &Task, group: [usize; 2], floats: usize, limits: &Limits) -> Result<()> {
    let [x, y] = task.group(group, limits);
    match floats.saturating_mul(size_of::<f32>() * x * y) <= MOST_LINE_BYTES_IN_GROUP {
        true => Ok(()),
        false => refuse(format!("a group of {x} x {y} needs too much private memory")),
    }
}

/// AVX-512 has 32 registers for a work-item's sums, weights and input, where AVX2 has 16.
pub(super) fn has_many_registers(limits: &Limits) -> bool {
    lanes(limits) == 16
}

pub(super) fn lanes(limits: &Limits) -> usize {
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
        .with(if task.counts_non_finite { "-D COUNT_NON_FINITE" } else { "" })
        .with(&format!("-D CACHED_VALUES={CACHED_VALUES}"))
        .with(&format!("-D CHANNELS={channels} -D DIVISOR={divisor:e}f")))
}
