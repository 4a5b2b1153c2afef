//! How the FFT cuts up an image, and what that costs.

use sdk_common::{Error, Limits, Result};

use crate::tuning::{self, FFT_COSTS_ON_CPU, FFT_COSTS_ON_GPU};
use crate::{Border, Size};

/// A side of the filter is cut into at most this many parts.
const MAX_PARTS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling {
    /// The side of a tile.
    pub side: usize,
    /// A filter that is too large for a tile is cut into parts of this size, whose results add up.
    pub part: Size,
    /// The estimated time for the whole output, counted in multiply-adds of a direct rung.
    pub cost: f64,
}

impl Tiling {
    /// The cheapest way to make an output of `size` that the device's limits allow.
    pub fn best(filter: Size, size: Size, for_cpu: bool, limits: &Limits) -> Result<Self> {
        let require = |side: usize| {
            if 4 * pair_floats(side, for_cpu) > limits.buffer_bytes.min(limits.memory_bytes / 8) {
                return Err(Error::Unavailable("the device's buffers cannot hold a tile".into()));
            }
            if for_cpu { Ok(()) } else { tuning::fft(side, Border::Valid, limits).map(drop) }
        };
        let costs = if for_cpu { FFT_COSTS_ON_CPU } else { FFT_COSTS_ON_GPU };
        let (smallest, point_cost) = costs[0];
        require(smallest)?;
        let mut best = Self::with_side(smallest, point_cost, filter, size);
        for &(side, point_cost) in costs.iter().filter(|(side, _)| require(*side).is_ok()) {
            let other = Self::with_side(side, point_cost, filter, size);
            if other.cost < best.cost {
                best = other;
            }
        }
        Ok(best)
    }

    fn with_side(side: usize, point_cost: f64, filter: Size, size: Size) -> Self {
        // Smaller parts leave more outputs in each tile, but each part takes a pass of its own.
        let part = [0, 1].map(|axis| {
            let lengths = (1..=MAX_PARTS).map(|parts| filter[axis].div_ceil(parts));
            let tiles_for_all_parts =
                |len: &usize| filter[axis].div_ceil(*len) * size[axis].div_ceil(side + 1 - len);
            lengths.filter(|&len| len <= side).min_by_key(tiles_for_all_parts).unwrap_or(side / 2)
        });
        let mut tiling = Self { side, part, cost: 0.0 };
        let parts = filter[0].div_ceil(part[0]) * filter[1].div_ceil(part[1]);
        // Only one part's spectrum is kept. With several parts, each spectrum is therefore made
        // again on every run, which costs about as much as one more pair of tiles.
        let pairs = tiling.pairs(size) + usize::from(parts > 1);
        tiling.cost = parts as f64 * pairs as f64 * (2 * side * side) as f64 * point_cost;
        tiling
    }

    /// The outputs that one tile yields across and down, which is also the step between tiles.
    pub fn step(&self) -> Size {
        self.part.map(|len| self.side + 1 - len)
    }

    /// The number of pairs of tiles that cover an output of `size`. Two real tiles share one
    /// complex transform.
    pub fn pairs(&self, size: Size) -> usize {
        let [across, down] = [0, 1].map(|axis| size[axis].div_ceil(self.step()[axis]));
        (across * down).div_ceil(2)
    }
}

/// The floats of scratch for a pair of tiles. `fft_cpu.cl` has a spare row, and up to 16 more columns.
pub(crate) fn pair_floats(side: usize, for_cpu: bool) -> usize {
    if for_cpu { 2 * (side + 16) * (side + 1) } else { 2 * side * side }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_filter_of_few_terms_is_cheaper_through_the_fft() {
        let fewest = tuning::FEWEST_TERMS_AUTO_FFT;
        for (width, height) in (1..fewest).map(|width| (width, (fewest - 1) / width)) {
            let cost = Tiling::best([width, height], [8192; 2], true, &Limits::default());
            assert!(cost.unwrap().cost >= (width * height * 8192 * 8192) as f64, "{width}");
        }
    }

    #[test]
    fn the_cost_has_no_cliff_at_any_width() {
        for for_cpu in [false, true] {
            let cost = |side| Tiling::best([side; 2], [8192; 2], for_cpu, &Limits::default());
            for side in 1..crate::Filter::MAX_SIDE {
                assert!(cost(side + 1).unwrap().cost < 1.5 * cost(side).unwrap().cost, "{side}");
            }
        }
    }
}
