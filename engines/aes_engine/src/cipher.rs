//! What to compute: a key, a mode and a direction.

use std::fmt;

use sdk_common::{Error, Result};
use zeroize::Zeroizing;

/// The bytes in an AES block.
pub const BLOCK: usize = 16;

/// A mode of operation, from NIST SP 800-38A.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Each block is encrypted by itself, so equal blocks give equal ciphertext.
    Ecb {
        /// Whether a stream gets PKCS#7 padding. A stream without padding must be whole blocks.
        pad: bool,
    },
    /// XOR with an encrypted 128-bit big-endian counter, which carries and wraps.
    Ctr {
        /// The first counter block.
        iv: [u8; BLOCK],
    },
}

/// A key, a mode and a direction. Its `Debug` form leaves out the key, so that the key cannot reach a log.
#[derive(Clone)]
pub struct Cipher {
    pub(crate) key: Zeroizing<Vec<u8>>,
    pub(crate) mode: Mode,
    pub(crate) decrypt: bool,
}

impl fmt::Debug for Cipher {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Cipher")
            .field("mode", &self.mode)
            .field("decrypt", &self.decrypt)
            .finish_non_exhaustive()
    }
}

impl Cipher {
    /// Encryption under a key of 16, 24 or 32 bytes.
    ///
    /// # Errors
    ///
    /// If the key has another length.
    pub fn encrypt(key: &[u8], mode: Mode) -> Result<Self> {
        if ![16, 24, 32].contains(&key.len()) {
            return Err(Error::Input(format!("a key has 16, 24 or 32 bytes, not {}", key.len())));
        }
        Ok(Self { key: key.to_vec().into(), mode, decrypt: false })
    }

    /// Decryption under a key of 16, 24 or 32 bytes.
    ///
    /// # Errors
    ///
    /// If the key has another length.
    pub fn decrypt(key: &[u8], mode: Mode) -> Result<Self> {
        Ok(Self { decrypt: true, ..Self::encrypt(key, mode)? })
    }

    /// Refuses a stream of `bytes` that this cipher cannot take.
    ///
    /// # Errors
    ///
    /// If ECB needs whole blocks, and the stream has none or ends in a part of one.
    pub fn check_length(&self, bytes: u64) -> Result<()> {
        let spare = bytes % BLOCK as u64;
        let is_padded = match self.mode {
            Mode::Ctr { .. } => return Ok(()),
            Mode::Ecb { pad } => pad,
        };
        let fault = match (self.decrypt, is_padded) {
            (true, true) if bytes == 0 => {
                return Err(Error::Input(
                    "the input is empty; padded ECB has 16 bytes or more".into(),
                ));
            }
            _ if spare == 0 => return Ok(()),
            (true, _) => "it is cut short, or is not ECB ciphertext",
            (false, false) => "ECB without padding needs whole blocks",
            (false, true) => return Ok(()),
        };
        Err(Error::Input(format!(
            "the input ends in a partial block, {spare} of 16 bytes: {fault}"
        )))
    }

    pub(crate) fn rounds(&self) -> usize {
        self.key.len() / 4 + 6
    }

    /// Whether the kernel runs the inverse cipher. Only ECB decryption does: CTR runs the block
    /// cipher forwards in both directions.
    pub(crate) fn is_inverse(&self) -> bool {
        match self.mode {
            Mode::Ecb { .. } => self.decrypt,
            Mode::Ctr { .. } => false,
        }
    }

    pub(crate) fn is_padded(&self) -> bool {
        match self.mode {
            Mode::Ecb { pad } => pad,
            Mode::Ctr { .. } => false,
        }
    }

    /// The kernel's `counter` argument for a stream's first block.
    pub(crate) fn first_counter(&self) -> u128 {
        match self.mode {
            Mode::Ctr { iv } => u128::from_be_bytes(iv),
            Mode::Ecb { .. } => 0,
        }
    }
}
