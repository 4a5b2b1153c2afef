//! The test that a device must pass before it is trusted with a file.

use sdk_common::verify::{self, Check};

use crate::{BLOCK, Cipher, Mode, reference};

/// FIPS-197, appendix C: one plaintext under the keys 00 01 02 ... of each size.
const PLAINTEXT: u128 = 0x00112233_44556677_8899aabb_ccddeeff;
const CIPHERTEXTS: [u128; 3] = [
    0x69c4e0d8_6a7b0430_d8cdb780_70b4c55a,
    0xdda97ca4_864cdfe0_6eaf70a0_ec0d7191,
    0x8ea2b7ca_516745bf_eafc4990_4b496089,
];

/// A published answer in the first block. One block would leave most work-items untested, so
/// random blocks follow, whose answers come from the host reference.
pub struct KnownAnswer {
    /// Of the same kind as the real one, so it runs on the same program.
    pub cipher: Cipher,
    pub input: Vec<u8>,
    expected: Vec<u8>,
}

impl KnownAnswer {
    pub fn like(real: &Cipher, bytes: usize) -> Self {
        let key_bytes = real.key.len();
        let ciphertext = CIPHERTEXTS[key_bytes / 8 - 2];
        let (mode, first_in, first_out) = match real.mode {
            Mode::Ctr { .. } => (Mode::Ctr { iv: PLAINTEXT.to_be_bytes() }, 0, ciphertext),
            ecb if real.decrypt => (ecb, ciphertext, PLAINTEXT),
            ecb => (ecb, PLAINTEXT, ciphertext),
        };
        let key = Vec::from_iter(0..key_bytes as u8).into();
        let cipher = Cipher { key, mode, decrypt: real.decrypt };

        let mut input = vec![0; bytes];
        rand::Rng::fill_bytes(&mut sdk_common::seeded(0), &mut input);
        let mut expected = input.clone();
        reference::apply(&cipher, 0, &mut expected);
        input[..BLOCK].copy_from_slice(&first_in.to_be_bytes());
        expected[..BLOCK].copy_from_slice(&first_out.to_be_bytes());
        Self { cipher, input, expected }
    }

    pub fn check(&self, output: &[u8]) -> Check {
        verify::exact(output, &self.expected)
    }
}
