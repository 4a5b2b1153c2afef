//! The `tensor` rung: each row of weights as a band matrix, laid out as `mma.h` takes its operands.

use sdk_common::{Error, Result};

use super::{Direct, ExtraParameters};
use crate::executor::Executor;
use crate::filter::Matrix;
use crate::tuning::Task;
use crate::tuning::tensor::{self, Band, WARP};

pub fn build(executor: &Executor, task: &Task, matrix: &Matrix) -> Result<Direct> {
    let Some(cores) = tensor::Cores::of(executor) else {
        return Err(Error::Unavailable(format!(
            "{} has no tensor cores, which need an NVIDIA GPU of compute capability 8.0",
            executor.device.name
        )));
    };
    let band = Band::for_filter(matrix.size)?;
    let lanes =
        || (0..band.products).flat_map(|product| (0..WARP).map(move |lane| (product, lane)));
    let mut words: Vec<u32> = lanes().map(|(product, lane)| places(band, product, lane)).collect();
    for row in matrix.rows() {
        words.extend(lanes().flat_map(|(product, lane)| values(band, row, product, lane)));
    }
    // Any weights past the period are the extra column.
    words.extend(
        matrix.rows().filter_map(|row| row.get(band.period)).map(|weight| weight.to_bits()),
    );
    let weights: &[f32] = bytemuck::cast_slice(&words);
    Direct::build(executor, task, weights, ExtraParameters::Place, |limits| {
        tensor::shape(task, band, cores, limits)
    })
}

/// One of the two values that the sparse matrix stores for a chunk of four columns.
struct Entry {
    /// The entry's column within the chunk, from 0 to 3.
    place: u32,
    /// The filter column whose weight the entry holds.
    tap: usize,
    /// Which of the three terms the entry belongs to. Any higher number is padding.
    term: usize,
}

/// The two entries of `chunk` in `row` of a product's matrix, in the order of their places.
///
/// A chunk's columns are two neighbouring pixels, and then their partners one period further on.
/// An output weighs a pixel that lies under or after it, and otherwise that pixel's partner.
fn entries(band: Band, product: usize, row: usize, chunk: usize) -> [Entry; 2] {
    // This order of the rows gives each lane the sums of two neighbouring outputs.
    let output = 2 * (row % 8) + row / 8;
    // The chunk meets this word of the list that `pixels_for` in `tensor.cl` goes through.
    let (word, share_words) = (4 * product + chunk / 2, band.period / 4);
    let first_pixel = 2 * (chunk % 2 * share_words + word % share_words);

    let term = word / share_words;
    let mut entries = [0, 1].map(|place: u32| match first_pixel + place as usize {
        pixel if pixel >= output => Entry { place, tap: pixel - output, term },
        pixel => Entry { place: place + 2, tap: pixel + band.period - output, term },
    });
    entries.sort_by_key(|entry| entry.place);
    entries
}

/// A lane's `places` operand.
fn places(band: Band, product: usize, lane: usize) -> u32 {
    let four_bits = |index: usize| {
        let (row, chunk) = (lane / 4 + 8 * (index / 4), 4 * (lane % 2) + index % 4);
        let [first, second] = entries(band, product, row, chunk);
        (first.place | second.place << 2) << (4 * index)
    };
    (0..8).map(four_bits).sum()
}

/// A lane's `a` operand, for one row of `weights`.
fn values(band: Band, weights: &[f32], product: usize, lane: usize) -> [u32; 4] {
    let value = |Entry { tap, term, .. }: Entry| {
        let [high, low] = split(weights.get(tap).copied().unwrap_or(0.0));
        // The terms' pixels are the high parts, the low parts, and the high parts again.
        [high, high, low].get(term).copied().unwrap_or(0)
    };
    [0, 1, 2, 3].map(|word: usize| {
        let (row, chunk) = (lane / 4 + 8 * (word % 2), lane % 4 + 4 * (word / 2));
        let [first, second] = entries(band, product, row, chunk).map(value);
        first | second << 16
    })
}

/// The bits of two bf16 values whose sum is `weight`, to within 2^-16 of it.
fn split(weight: f32) -> [u32; 2] {
    let nearest = |value: f32| {
        // The largest floats are rounded down, since they would otherwise become infinity.
        let rounded = (value.to_bits() + 0x8000) >> 16;
        if rounded & 0x7fff == 0x7f80 { rounded - 1 } else { rounded }
    };
    let high = nearest(weight);
    [high, nearest(weight - f32::from_bits(high << 16))]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_halves_keep_sixteen_bits_of_any_weight() {
        for weight in [0.0, 1.0, -1.0 / 3.0, 1.003_906_1, 1e-30, f32::MAX, f32::MIN] {
            let sum: f64 =
                split(weight).map(|half| f64::from(f32::from_bits(half << 16))).iter().sum();
            let weight = f64::from(weight);
            assert!((sum - weight).abs() <= weight.abs() / 65_536.0, "{weight}: {sum}");
        }
    }
}
