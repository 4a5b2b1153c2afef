//! The shape of the `tensor` rung, which devices have it, and its cost and error.

use sdk_common::{Limits, Result};

use super::{Shape, Task, refuse};
use crate::Size;
use crate::executor::Executor;

/// The work-items that compute one matrix product together.
pub(crate) const WARP: usize = 32;

/// The size of `Operands` in `mma.h`, which the emulation keeps for each work-item.
const OPERAND_WORDS: usize = 9;

/// The largest filter. The kernel is unrolled, and the FFT is faster long before this size.
const LARGEST_FILTER: Size = [32, 64];

/// The cost of one matrix product for each output, counted in multiply-adds of `blocked.cl`.
const PRODUCT_COST: f64 = 2.4;
/// The cost of one weight of an extra column, whose pixels must be put together again.
const EXTRA_COLUMN_COST: f64 = 1.8;
/// The cost of a small filter, which is bound by memory and by splitting the pixels.
const LEAST_COST: f64 = 75.0;

/// What a device has for the rung's matrix product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cores {
    /// The portable form in `mma.h`, which `-D EMULATE_MMA` in `--flags` asks for.
    Emulated,
    Real {
        capability: [u32; 2],
        knows_ordered_metadata: bool,
    },
}

impl Cores {
    pub fn of(Executor { compiler, device, .. }: &Executor) -> Option<Self> {
        if compiler.flags().contains("EMULATE_MMA") {
            return Some(Self::Emulated);
        }
        let capability = device.nvidia_capability().filter(|&capability| capability >= [8, 0])?;
        let is_new = |word: &str| {
            word.split_once('.')
                .is_some_and(|(major, _)| major.parse().is_ok_and(|n: u32| n >= 555))
        };
        Some(Self::Real {
            capability,
            knows_ordered_metadata: device.driver.split(' ').any(is_new),
        })
    }

    /// Whether `auto` should use the cores without a measurement. At capability 8.0, 9.0 and 10.0
    /// they do about 15 times as many multiply-adds as the ordinary cores. Elsewhere they may do
    /// only twice as many, which does not pay for three terms and a band's zeros.
    pub fn are_fast(self) -> bool {
        matches!(self, Self::Emulated | Self::Real { capability: [8..=10, 0], .. })
    }
}

/// The size of the band matrix that one row of a filter becomes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Band {
    /// The distance between two pixels that share a place in the sparse matrix.
    pub period: usize,
    /// The matrix products for all three terms. A product covers 16 places.
    pub products: usize,
    /// Whether the filter is one column wider than the period.
    has_extra_column: bool,
    filter_height: usize,
}

impl Band {
    pub fn for_filter([width, height]: Size) -> Result<Self> {
        let [widest, tallest] = LARGEST_FILTER;
        if width > widest || height > tallest {
            return refuse(format!("takes filters of at most {widest} x {tallest}"));
        }
        // Width 17 just overflows three products, and ordinary multiply-adds do its last column
        // in less time than a fourth product takes.
        let has_extra_column = width == 17;
        let period = if has_extra_column { width - 1 } else { width.next_multiple_of(4).max(16) };
        let products = (3 * period).div_ceil(16);
        Ok(Self { period, products, has_extra_column, filter_height: height })
    }

    /// The time for one output, counted in multiply-adds of `blocked.cl`.
    pub fn cost(self) -> f64 {
        let extra = if self.has_extra_column { EXTRA_COLUMN_COST } else { 0.0 };
        ((PRODUCT_COST * self.products as f64 + extra) * self.filter_height as f64).max(LEAST_COST)
    }

    /// The most error, as a fraction of the sum of the products' magnitudes. Splitting costs 1,030
    /// roundings of an `f32`, and each matrix product 36. `docs/images.md` derives both.
    pub fn error(self) -> f64 {
        let for_each_row = 36 * self.products + usize::from(self.has_extra_column);
        (1030 + for_each_row * self.filter_height) as f64 * f64::from(f32::EPSILON) / 2.0
    }
}

pub(crate) fn shape(task: &Task, band: Band, cores: Cores, limits: &Limits) -> Result<Shape> {
    let [_, height] = task.filter;
    let (warps, rows, blocks) = (4, 4, if height > 32 { 1 } else { 2 });
    let group @ [items, lines] = task.tuning.group.unwrap_or([warps * WARP, 1]);
    if lines > 1 || !items.is_multiple_of(WARP) {
        return refuse(format!("needs one row of whole warps of {WARP}, and not {group:?}"));
    }
    let (warps, rows) = (items / WARP, task.tuning.rows.unwrap_or(rows));

    // The tile's sizes are in words of two pixels. Lanes read `load` words at once, and the eight
    // rows that a warp reads together must start 4 loads apart to lie in different banks.
    let tile_width = 16 * (warps * blocks - 1) + 2 * band.period;
    let pitch = (tile_width / 2).next_multiple_of(4);
    let load = 1 << (band.period / 4).trailing_zeros().min(2);
    let skew = (4 * load as isize - (rows * pitch) as isize).rem_euclid(8 * load as isize) as usize;
    let tile_height = 8 * rows + height - 1;
    let plane = (tile_height * pitch + tile_height / rows * skew).next_multiple_of(4);
    let emulation = if cores == Cores::Emulated { OPERAND_WORDS * items } else { 0 };
    limits.require_group(&group, size_of::<u32>() * (2 * plane + emulation))?;

    let Band { period, products, .. } = band;
    let shape = task
        .tuned_shape("tensor.cl", group, [1, 1], limits)
        .with(&format!("-D FILTER_HEIGHT={height} -D PERIOD={period} -D PRODUCTS={products}"))
        .with(&format!("-D HAS_EXTRA_COLUMN={}", u8::from(band.has_extra_column)))
        .with(&format!("-D WARPS={warps} -D ROWS={rows} -D BLOCKS={blocks}"))
        .with(&format!("-D TILE_WIDTH={tile_width} -D PITCH={pitch} -D SKEW={skew}"));
    let is_ordered = matches!(cores, Cores::Real { knows_ordered_metadata: true, .. });
    let shape = shape.with(if is_ordered { "-D ORDERED_METADATA" } else { "" });
    Ok(Shape { outputs: [16 * warps * blocks, 8 * rows], ..shape })
}
