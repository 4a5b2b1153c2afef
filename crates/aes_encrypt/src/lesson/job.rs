//! The lesson's data: a random key and input, the right answer, and the input's division into
//! chunks.

use std::ops::Range;

use aes_encrypt::{BLOCK, Cipher, Mode, reference};
use rand::{Rng, RngExt};
use sdk_common::memory::{self, Pinned};
use sdk_common::timing::Timing;
use sdk_common::verify::{self, Check};
use sdk_common::{Meter, Options, Result, Row};

use super::{Lesson, ReadyDevice};
use crate::mode::ModeName;

pub struct Job<'a> {
    lesson: &'a Lesson,
    pub cipher: Cipher,
    pub meter: Meter,
    /// `--size` random bytes, rounded up to whole blocks.
    pub input: Pinned,
    pub chunks: Vec<Range<usize>>,
    /// The right answer, from the host reference. It is empty without `-e`.
    expected: Vec<u8>,
}

impl<'a> Job<'a> {
    pub fn cipher(lesson: &Lesson, options: &Options) -> Result<Cipher> {
        let mut random = sdk_common::seeded(!options.seed());
        let key = &random.random::<[u8; 32]>()[..lesson.key_bits / 8];
        let mode = match lesson.mode {
            ModeName::Ctr => Mode::Ctr { iv: random.random() },
            ModeName::Ecb => Mode::Ecb { pad: false },
        };
        if lesson.decrypt { Cipher::decrypt(key, mode) } else { Cipher::encrypt(key, mode) }
    }

    pub fn new(
        lesson: &'a Lesson,
        options: &Options,
        meter: Meter,
        cipher: Cipher,
        team: &[ReadyDevice],
    ) -> Result<Self> {
        let bytes = lesson.size.next_multiple_of(BLOCK);
        for ready in team {
            // The host needs room for three copies: the input, the output and the right answer.
            memory::require_room(&ready.device, &[bytes; 3], bytes.saturating_mul(3))?;
        }
        // GPUs come first in `team`, so if there is a GPU, its driver pins the memory.
        let mut input = Pinned::new(&team[0].queue, bytes)?;
        sdk_common::seeded(options.seed()).fill_bytes(&mut input);
        let mut expected = if options.verify { input.to_vec() } else { Vec::new() };
        reference::apply(&cipher, 0, &mut expected);
        let alignments = team.iter().map(|ready| ready.device.limits.alignment_bytes);
        let chunks = cut(bytes, lesson.chunks, alignments.fold(BLOCK, usize::max));
        Ok(Self { lesson, cipher, meter, input, chunks, expected })
    }

    /// Compares `output` with the right answer.
    pub fn check(&self, output: &[u8]) -> Check {
        verify::exact(output, &self.expected)
    }

    /// A row for a run in which `team` went over the input `passes` times.
    pub fn row(
        &self,
        name: impl ToString,
        team: &[ReadyDevice],
        timing: Timing,
        passes: usize,
    ) -> Row {
        let names: Vec<_> = team.iter().map(|ready| &*ready.device.name).collect();
        let mut rungs: Vec<_> = team.iter().map(|w| w.program.rung().to_string()).collect();
        rungs.dedup();
        Row::new(name, &names.join(" + "), timing, (self.lesson.size * passes) as u64)
            .param("size", self.lesson.size)
            .param("mode", self.lesson.mode.to_string())
            .param("key_bits", self.lesson.key_bits)
            .param("direction", if self.lesson.decrypt { "decrypt" } else { "encrypt" })
            .param("kernel", rungs.join(" + "))
            .param("chunks", self.chunks.len())
    }
}

/// Cuts `bytes` into up to `count` nearly equal ranges. Each range starts at a multiple of
/// `alignment`, as a sub-buffer must.
fn cut(bytes: usize, count: usize, alignment: usize) -> Vec<Range<usize>> {
    let units = bytes.div_ceil(alignment);
    let count = count.min(units);
    let edge =
        |i: usize| ((units as u64 * i as u64 / count as u64) as usize * alignment).min(bytes);
    (0..count).map(|i| edge(i)..edge(i + 1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_are_aligned_and_cover_everything() {
        assert_eq!(cut(1040, 3, 128), [0..384, 384..768, 768..1040]);
        assert_eq!(cut(144, 64, 128), [0..128, 128..144]);
    }
}
