//! The test that a device must pass before it is trusted with a file.

use std::time::Instant;

use sdk_common::memory::Pinned;
use sdk_common::{Result, verify};

use crate::worker::{Chunk, Worker};
use crate::{BLOCK, Cipher, Mode, reference};

/// FIPS-197, appendix C: one plaintext under the keys 00 01 02 ... of each size.
const PLAINTEXT: u128 = 0x00112233_44556677_8899aabb_ccddeeff;
const CIPHERTEXTS: [u128; 3] = [
    0x69c4e0d8_6a7b0430_d8cdb780_70b4c55a,
    0xdda97ca4_864cdfe0_6eaf70a0_ec0d7191,
    0x8ea2b7ca_516745bf_eafc4990_4b496089,
];

/// The most bytes in the test: enough to give every work-item of a large GPU a block or so.
const MOST_BYTES: usize = 2 << 20;

/// A test message whose first block has a published answer. One block would leave most work-items
/// untested, so random blocks follow, whose answers come from the host reference.
pub struct KnownAnswer {
    /// The test's cipher. It has the key size, mode and direction of the user's cipher, so both run
    /// on the same program.
    cipher: Cipher,
    input: Vec<u8>,
    expected: Vec<u8>,
}

impl KnownAnswer {
    pub fn like(real: &Cipher, bytes: usize) -> Self {
        let key_bytes = real.key.len();
        let ciphertext = CIPHERTEXTS[key_bytes / 8 - 2];
        let (mode, first_in, first_out) = match real.mode {
            Mode::Ctr { .. } => (Mode::Ctr { iv: PLAINTEXT.to_be_bytes() }, 0, ciphertext),
            Mode::Ecb { .. } if real.decrypt => (real.mode, ciphertext, PLAINTEXT),
            Mode::Ecb { .. } => (real.mode, PLAINTEXT, ciphertext),
        };
        let key = Vec::from_iter(0..key_bytes as u8).into();
        let cipher = Cipher { key, mode, decrypt: real.decrypt };

        let mut input = vec![0; bytes.min(MOST_BYTES)];
        rand::Rng::fill_bytes(&mut sdk_common::seeded(0), &mut input);
        let mut expected = input.clone();
        reference::apply(&cipher, 0, &mut expected);
        input[..BLOCK].copy_from_slice(&first_in.to_be_bytes());
        expected[..BLOCK].copy_from_slice(&first_out.to_be_bytes());
        Self { cipher, input, expected }
    }

    /// Tests `worker`, and returns its bytes per second. The test runs twice and the second run's
    /// speed is returned, since a driver may finish compiling the kernel during the first.
    pub fn run(&self, worker: &mut Worker) -> Result<f64> {
        let (len, mut seconds) = (self.input.len(), 0.0);
        let mut memory = Pinned::new(&worker.queue, 2 * len)?;
        let (source, destination) = memory.split_at_mut(len);
        source.copy_from_slice(&self.input);
        for _ in 0..2 {
            destination.fill(0xff);
            let (start, mut chunk) =
                (Instant::now(), Some(Chunk { position: 0, source, destination }));
            worker.run(&self.cipher, false, |_| chunk.take())?;
            seconds = start.elapsed().as_secs_f64();
            let check = verify::exact(destination, &self.expected);
            check.require(format!("{} failed its known-answer test", worker.subject))?;
        }
        Ok(len as f64 / seconds.max(1e-9))
    }
}
