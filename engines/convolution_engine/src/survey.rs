//! The largest magnitude in each block of an image, and which pixels that shows to be outliers.
//!
//! Magnitudes are kept as their bits, which sort in the same order with NaN above all.

use crate::Size;

const SIGN: u32 = 1 << 31;

/// Pixels up to this many times the typical peak leave the FFT accurate enough for typical outputs.
const TOLERATED_RATIO: f32 = 64.0;

pub(crate) struct Survey {
    /// How many blocks there are, across and down.
    pub blocks: Size,
    /// Each block's largest magnitude, with [`SIGN`] set if any of its pixels has a minus.
    pub peaks: Vec<u32>,
}

impl Survey {
    pub fn has_negatives(&self) -> bool {
        self.peaks.iter().any(|peak| peak & SIGN != 0)
    }

    pub fn has_any_above(&self, cutoff: u32) -> bool {
        self.magnitudes().any(|magnitude| magnitude > cutoff)
    }

    /// The magnitude above which pixels should be left out of the FFT, and summed directly.
    ///
    /// Pixels above `most` must be left out. Lesser outliers are left out too, from the largest
    /// down, as long as they lie in at most `affordable` blocks. The result is 0 if that is enough
    /// for every pixel that is not zero.
    pub fn cutoff(&self, most: f32, affordable: usize) -> u32 {
        let is_candidate = |magnitude: &u32| (1..=most.to_bits()).contains(magnitude);
        let mut peaks: Vec<u32> = self.magnitudes().filter(is_candidate).collect();
        let count = peaks.len();
        if count <= affordable {
            return 0;
        }
        let mut ranked = |rank: usize| f32::from_bits(*peaks.select_nth_unstable(rank).1);
        let (median, lowest_affordable) = (ranked(count / 2), ranked(count - 1 - affordable));
        (TOLERATED_RATIO * median).max(lowest_affordable).min(most).to_bits()
    }

    /// The words of a map, across and down.
    pub fn map_size(&self) -> Size {
        [self.blocks[0].div_ceil(32), self.blocks[1]]
    }

    /// A map with a bit for each block, which is set if the block has a magnitude above `floor`.
    pub fn map_above(&self, floor: u32) -> impl Iterator<Item = u32> {
        let word = move |peaks: &[u32]| {
            let bit = |(index, peak): (usize, &u32)| u32::from(peak & !SIGN > floor) << index;
            peaks.iter().enumerate().map(bit).sum::<u32>()
        };
        self.peaks.chunks(self.blocks[0]).flat_map(move |row| row.chunks(32).map(word))
    }

    fn magnitudes(&self) -> impl Iterator<Item = u32> {
        self.peaks.iter().map(|peak| peak & !SIGN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cutoff_leaves_out_as_many_outliers_as_are_affordable() {
        let peaks = [0.0, 1.0, -1.0, 1.0, 1.0, 1e3, 1e6, f32::NAN].map(f32::to_bits).to_vec();
        let survey = Survey { blocks: [8, 1], peaks };
        let cutoffs = [0, 1, 2, 6].map(|blocks| f32::from_bits(survey.cutoff(1e18, blocks)));
        assert_eq!(cutoffs, [1e6, 1e3, 64.0, 0.0]);
        assert_eq!(Vec::from_iter(survey.map_above(64_f32.to_bits())), [0b1110_0000]);
    }
}
