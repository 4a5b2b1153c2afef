//! The host's part of AES, after FIPS-197: the S-box and the round keys for the kernels, and the
//! right answer to check them against.

use std::array;

use aes::cipher::consts::U16;
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit, KeyIvInit, StreamCipher};

/// The bytes in an AES block.
pub const BLOCK: usize = 16;

pub struct Cipher {
    /// 16, 24 or 32 bytes.
    pub key: Vec<u8>,
    /// In CTR mode, the counter of the first block. `None` is ECB mode.
    pub first_counter: Option<u128>,
    pub decrypt: bool,
}

impl Cipher {
    /// The build options that describe the cipher to a kernel.
    pub fn defines(&self) -> String {
        let [ctr, inverse] = [self.first_counter.is_some(), self.is_inverse()].map(u8::from);
        format!("-D ROUNDS={} -D CTR={ctr} -D INVERSE={inverse}", self.rounds())
    }

    fn rounds(&self) -> usize {
        self.key.len() / 4 + 6
    }

    /// CTR encrypts its counters in both directions, so only ECB needs the inverse cipher.
    fn is_inverse(&self) -> bool {
        self.decrypt && self.first_counter.is_none()
    }

    pub fn sbox(&self) -> [u8; 256] {
        let mut sbox = [0; 256];
        for byte in 0..=255 {
            let (from, to) =
                if self.is_inverse() { (substitute(byte), byte) } else { (byte, substitute(byte)) };
            sbox[usize::from(from)] = to;
        }
        sbox
    }

    /// Every block needs the same round keys, so the host expands the key into them once. Each is
    /// four columns, with row 0 in the low byte.
    pub fn round_keys(&self) -> Vec<u32> {
        let substitute_word = |word: u32| u32::from_le_bytes(word.to_le_bytes().map(substitute));
        let mut words =
            Vec::from_iter(self.key.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
        let (key_words, all_words) = (words.len(), 4 * (self.rounds() + 1));
        let mut round_constant = 1;
        for i in key_words..all_words {
            let mut word = words[i - 1];
            if i % key_words == 0 {
                word = substitute_word(word.rotate_right(8)) ^ u32::from(round_constant);
                round_constant = multiply(round_constant, 2);
            } else if key_words == 8 && i % key_words == 4 {
                word = substitute_word(word);
            }
            words.push(word ^ words[i - key_words]);
        }
        // The "equivalent inverse cipher" takes the round keys in reverse order, with InvMixColumns
        // applied to all but the first and the last.
        if self.is_inverse() {
            words.as_chunks_mut::<4>().0.reverse();
            words[4..all_words - 4].iter_mut().for_each(|word| *word = unmix_column(*word));
        }
        words
    }

    /// The right answer, from RustCrypto's AES, which shares no code or table with ours.
    pub fn reference(&self, message: &[u8]) -> Vec<u8> {
        let mut data = message.to_vec();
        match self.key.len() {
            16 => self.apply::<aes::Aes128>(&mut data),
            24 => self.apply::<aes::Aes192>(&mut data),
            _ => self.apply::<aes::Aes256>(&mut data),
        }
        data
    }

    fn apply<Aes: KeyInit + BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt>(
        &self,
        data: &mut [u8],
    ) {
        const SIZED: &str = "the key's length chose the cipher";
        if let Some(counter) = self.first_counter {
            let ctr = ctr::Ctr128BE::<Aes>::new_from_slices(&self.key, &counter.to_be_bytes());
            return ctr.expect(SIZED).apply_keystream(data);
        }
        let (aes, (blocks, _)) =
            (Aes::new_from_slice(&self.key).expect(SIZED), aes::Block::slice_as_chunks_mut(data));
        if self.decrypt { aes.decrypt_blocks(blocks) } else { aes.encrypt_blocks(blocks) }
    }
}

/// A byte's entry in the S-box: its inverse in GF(2^8), put through a fixed affine map.
fn substitute(byte: u8) -> u8 {
    let inverse = (1..=255).find(|&other| multiply(byte, other) == 1).unwrap_or(0);
    (0..5).fold(0x63, |sum, turns| sum ^ inverse.rotate_left(turns))
}

/// InvMixColumns, for one column.
fn unmix_column(column: u32) -> u32 {
    let bytes = column.to_le_bytes();
    let row =
        |r: usize| (0..4).fold(0, |sum, n| sum ^ multiply(bytes[(r + n) % 4], [14, 11, 13, 9][n]));
    u32::from_le_bytes(array::from_fn(row))
}

/// The product in GF(2^8), modulo x^8 + x^4 + x^3 + x + 1.
fn multiply(mut a: u8, b: u8) -> u8 {
    let mut product = 0;
    for bit in 0..8 {
        product ^= a * ((b >> bit) & 1);
        a = (a << 1) ^ (0x1b * (a >> 7));
    }
    product
}
