//! The rungs that sum products directly: their shape on a device, and their launch.

use ocl::enums::ArgVal;
use ocl::{Buffer, Event, Kernel, Queue};
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Recipe, Result, memory, timeline};

use crate::filter::Matrix;
use crate::plane::{kernel_builder, set_images};
use crate::rung::Kind;
use crate::{Plane, Size, Tuning, Values};

/// The outputs along a row that one work-item of `rows.cl` makes.
const RUN: usize = 4096;

/// `block.h` unrolls over the filter's height, so its code grows with that.
const MAX_BLOCKED_HEIGHT: usize = 255;

/// Room for the other arguments, beside weights that are passed by value.
const OTHER_ARGUMENT_BYTES: usize = 128;

/// How a rung runs with one filter on one device.
#[derive(Debug)]
struct Shape {
    recipe: Recipe,
    /// The outputs of one work-item.
    block: Size,
    weights_by_value: bool,
}

impl AsRef<Recipe> for Shape {
    fn as_ref(&self) -> &Recipe {
        &self.recipe
    }
}

/// One direct rung, built for one matrix.
pub(crate) struct Direct {
    kernel: Kernel,
    shape: Shape,
    _weights: Buffer<f32>,
}

impl Direct {
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        matrix: &Matrix,
        kind: Kind,
        tuning: Tuning,
    ) -> Result<Self> {
        let [width, height] = matrix.size;
        let floats = lay_out(matrix, kind);
        let weights = memory::upload(queue, &floats)?;
        let skip_zeros = tuning.values == Values::Any && matrix.weights.contains(&0.0);

        let (program, shape) = compiler.build_to_fit(&queue.context(), device, |limits| {
            // Other compilers copy a struct argument into each work-item's private memory.
            let mut limits = limits.clone();
            if !device.has_extension("cl_nv_compiler_options") {
                limits.parameter_bytes = 0;
            }
            let mut shape = shape(kind, matrix.size, &limits, tuning.group)?;
            shape.recipe.options += if skip_zeros { " -D SKIP_ZEROS" } else { "" };
            Ok(shape)
        })?;
        let mut builder = kernel_builder(&program, "convolve", queue);
        if let Kind::Loops { .. } = kind {
            builder.arg(width as u32).arg(height as u32);
        }
        // SAFETY: a typedef hides the weights' type from `ocl`. They are floats throughout.
        unsafe { builder.disable_arg_type_check() };
        let kernel = builder.arg((!shape.weights_by_value).then_some(&weights)).build()?;
        if shape.weights_by_value {
            // SAFETY: `floats` has the size and layout of `Weights`, and the driver copies it.
            unsafe {
                let value = ArgVal::from_raw(4 * floats.len(), floats.as_ptr().cast(), false);
                kernel.set_arg_unchecked(6, value)?;
            }
        }
        Ok(Self { kernel, shape, _weights: weights })
    }

    /// The caller has checked that `input` is larger than `output` by the matrix's size minus 1.
    pub fn enqueue(&mut self, input: &Plane, output: &Plane) -> Result<Vec<Event>> {
        set_images(&self.kernel, input, output)?;
        let (group, block) = (self.shape.recipe.group, self.shape.block);
        let global = [0, 1].map(|i| output.size()[i].div_ceil(block[i]).next_multiple_of(group[i]));
        let mut event = Event::empty();
        let launch = self.kernel.cmd().global_work_size(global).local_work_size(group);
        // SAFETY: the kernels stay within the two planes, whose sizes agree with the filter's.
        unsafe { launch.enew(&mut event).enq()? };
        timeline::kernel("convolve", &event);
        Ok(vec![event])
    }
}

/// The weights as a rung's kernel wants them. `block.h` has its rows padded to whole quads, and
/// `paired.cl` has the sums of each two after them.
fn lay_out(matrix: &Matrix, kind: Kind) -> Vec<f32> {
    if !matches!(kind, Kind::Blocked | Kind::Paired) {
        return matrix.weights.clone();
    }
    let padding = &[0.0; 3][..matrix.size[0].wrapping_neg() % 4];
    let mut rows: Vec<Vec<f32>> = matrix.rows().map(|row| [row, padding].concat()).collect();
    if kind == Kind::Paired {
        let sum = |[u, v]: &[Vec<f32>; 2]| u.iter().zip(v).map(|(u, v)| u + v).collect();
        rows.extend(Vec::from_iter(rows.as_chunks().0.iter().map(sum)));
    }
    rows.concat()
}

/// Plans a rung within `limits`, or says why they bar it.
fn shape(kind: Kind, filter: Size, limits: &Limits, group: Option<Size>) -> Result<Shape> {
    let [width, height] = filter;
    let fit = |wanted| group.unwrap_or_else(|| limits.fit_group(wanted));
    let size = format!("-D FILTER_WIDTH={width} -D FILTER_HEIGHT={height}");
    let with_group = |[x, y]: Size| format!("{size} -D GROUP_X={x} -D GROUP_Y={y}");
    let is_block = matches!(kind, Kind::Blocked | Kind::Paired);
    let weight_rows = if kind == Kind::Paired { height + height / 2 } else { height };
    let padded_bytes = 4 * width.next_multiple_of(4) * weight_rows;
    let weights_by_value =
        is_block && padded_bytes + OTHER_ARGUMENT_BYTES <= limits.parameter_bytes;

    let (file, mut options, group, block, local_bytes) = match kind {
        Kind::Loops { defines, fixed } => {
            let options = if fixed { format!("{size} {defines}") } else { defines.into() };
            ("loops.cl", options, fit([32, 8]), [1, 1], 0)
        }
        Kind::Tiled => {
            let group @ [x, y] = fit([32, 8]);
            ("tiled.cl", with_group(group), group, [1, 1], 4 * (x + width - 1) * (y + height - 1))
        }
        Kind::Blocked | Kind::Paired if height > MAX_BLOCKED_HEIGHT => {
            return Err(Error::Unavailable(format!(
                "takes at most {MAX_BLOCKED_HEIGHT} filter rows"
            )));
        }
        Kind::Blocked | Kind::Paired => {
            let tile_bytes =
                |[x, y]: Size, rows| 16 * (x + (width + 2) / 4) * (y * rows + height - 1);
            let candidates = block_candidates(kind, filter).map(|(wanted, rows)| {
                // With the weights in registers too, taller blocks spill on Intel's GPUs.
                let is_tight = kind == Kind::Paired && !weights_by_value;
                (fit(wanted), if is_tight { 4 } else { rows })
            });
            let fits =
                |&(group, rows): &(Size, usize)| tile_bytes(group, rows) <= limits.local_bytes;
            let (group, rows) = candidates.into_iter().find(fits).unwrap_or(candidates[2]);
            let options = format!("{} -D ROWS={rows}", with_group(group));
            let file = if kind == Kind::Paired { "paired.cl" } else { "blocked.cl" };
            (file, options, group, [4, rows], tile_bytes(group, rows))
        }
        _ => {
            let lanes = limits.float_lanes.next_power_of_two().clamp(4, 16);
            ("rows.cl", format!("{size} -D RUN={RUN} -D LANES={lanes}"), fit([1, 8]), [RUN, 2], 0)
        }
    };
    limits.require_group(&group, local_bytes)?;
    if weights_by_value {
        options += " -D WEIGHTS_BY_VALUE";
    } else if padded_bytes > limits.constant_bytes {
        options += " -D FILTER_SPACE=global";
    }
    let recipe = Recipe { file, kernels: &["convolve"], options, group };
    Ok(Shape { recipe, block, weights_by_value })
}

/// Groups and rows a work-item for `block.h`: the fastest first, then ones with smaller tiles.
fn block_candidates(kind: Kind, [width, height]: Size) -> [(Size, usize); 3] {
    let best = match (width, height) {
        // Bound by memory: small blocks, so that many groups are loading at once.
        (_, 1) | (..=5, ..=5) => ([32, 4], 4),
        // A tall tile has less apron.
        (1, _) => ([16, 16], 8),
        (..=12, ..=12) if kind == Kind::Paired => ([16, 8], 8),
        (..=11, ..=11) => ([32, 4], 8),
        // The unrolled code grows with height times rows, and must fit the instruction cache.
        (_, ..=16) if kind == Kind::Paired => ([16, 8], 6),
        (_, 15) if width % 4 == 3 => ([16, 8], 6),
        (_, ..=18) => ([16, 8], 8),
        _ => ([16, 16], 4),
    };
    [best, ([16, 8], 4), ([8, 8], 4)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_fits_a_small_device_or_is_refused() {
        let plain = Kind::Loops { defines: "", fixed: true };
        for (group_size, group_shape) in
            [(1, [1; 3]), (8, [8; 3]), (64, [64; 3]), (256, [256, 2, 1])]
        {
            let mut limits = Limits::default();
            (limits.group_size, limits.group_shape) = (group_size, group_shape);
            for side in 1..=127 {
                for kind in [plain, Kind::Rows, Kind::Tiled, Kind::Blocked] {
                    match shape(kind, [side; 2], &limits, None) {
                        Ok(shape) => limits.require_group(&shape.recipe.group, 0).unwrap(),
                        // Only a tile of over 32 KiB can bar a rung.
                        Err(_) => assert!(side > 55 && matches!(kind, Kind::Tiled | Kind::Blocked)),
                    }
                }
            }
        }
    }

    #[test]
    fn weights_go_where_they_fit() {
        let options =
            |side| shape(Kind::Rows, [side; 2], &Limits::default(), None).unwrap().recipe.options;
        assert!(!options(127).contains("global") && options(129).contains("global"));
        let by_value = |side| shape(Kind::Blocked, [side; 2], &Limits::default(), None).unwrap();
        assert!(by_value(14).weights_by_value && !by_value(15).weights_by_value);
    }
}
