//! The benchmark's data: a random key and message, and the right answer.

use ocl::Queue;
use rand::{Rng, RngExt};
use sdk_common::memory::{self, Pinned};
use sdk_common::timing::Timing;
use sdk_common::verify::{self, Check};
use sdk_common::{DeviceInfo, Result, Row};

use crate::cipher::{BLOCK, Cipher, Mode};
use crate::reference;

/// What the benchmark encrypts.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// The bytes of the message.
    pub size: usize,
    /// The pieces that it is cut into, where devices share it.
    pub chunks: usize,
    /// Whether the mode is CTR, and not ECB.
    pub is_ctr: bool,
    /// 128, 192 or 256.
    pub key_bits: usize,
    /// Whether to decrypt instead.
    pub decrypt: bool,
}

impl Workload {
    pub(super) fn cipher(self, seed: u64) -> Result<Cipher> {
        let mut random = sdk_common::seeded(!seed);
        let mut key = random.random::<[u8; 32]>().to_vec();
        key.truncate(self.key_bits / 8);
        let mode =
            if self.is_ctr { Mode::Ctr { iv: random.random() } } else { Mode::Ecb { pad: false } };
        if self.decrypt { Cipher::decrypt(&key, mode) } else { Cipher::encrypt(&key, mode) }
    }

    pub(super) fn row(self, name: impl ToString, device: &str, timing: Timing) -> Row {
        Row::new(name, device, timing, self.size as u64)
            .param("size", self.size)
            .param("mode", if self.is_ctr { "ctr" } else { "ecb" })
            .param("key_bits", self.key_bits)
            .param("direction", if self.decrypt { "decrypt" } else { "encrypt" })
    }
}

pub struct Message {
    /// Random bytes, in whole blocks.
    pub input: Pinned,
    expected: Vec<u8>,
}

impl Message {
    /// The driver of `queue` pins the memory.
    pub fn random(
        size: usize,
        seed: u64,
        cipher: &Cipher,
        devices: &[DeviceInfo],
        queue: &Queue,
    ) -> Result<Self> {
        let bytes = size.next_multiple_of(BLOCK);
        for device in devices {
            // The host needs room for three copies: the input, the output and the right answer.
            memory::require_room(device, &[bytes; 2], bytes.saturating_mul(3))?;
        }
        let mut input = Pinned::new(queue, bytes)?;
        sdk_common::seeded(seed).fill_bytes(&mut input);
        let mut expected = input.to_vec();
        reference::apply(cipher, 0, &mut expected);
        Ok(Self { input, expected })
    }

    pub fn check(&self, output: &[u8]) -> Check {
        verify::exact(output, &self.expected)
    }
}
