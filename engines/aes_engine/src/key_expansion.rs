//! What the host works out for the kernels: the S-box and the round keys, after FIPS-197.
//! No address and no branch here depends on the key's bytes.

use std::array;

use zeroize::Zeroizing;

use crate::Cipher;

impl Cipher {
    /// The S-box of the cipher's direction, as the kernels take it.
    pub fn sbox(&self) -> [u8; 256] {
        let forward: [u8; 256] = array::from_fn(|byte| substitute_byte(byte as u8));
        let mut inverse = [0; 256];
        for byte in 0..=255 {
            inverse[usize::from(forward[usize::from(byte)])] = byte;
        }
        if self.is_inverse() { inverse } else { forward }
    }

    /// The round keys in the order that the kernels use them: four columns each, with row 0 in the
    /// low byte. They are as secret as the key.
    pub fn round_keys(&self) -> Zeroizing<Vec<u32>> {
        let substitute = |word: u32| u32::from_le_bytes(word.to_le_bytes().map(substitute_byte));
        let (key_words, all_words) = (self.key.len() / 4, 4 * (self.rounds() + 1));

        let mut words = Zeroizing::new(Vec::with_capacity(all_words));
        words.extend(self.key.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
        let mut round_constant = 1;
        for i in key_words..all_words {
            let mut word = words[i - 1];
            if i % key_words == 0 {
                word = substitute(word.rotate_right(8)) ^ u32::from(round_constant);
                round_constant = multiply(round_constant, 2);
            } else if key_words == 8 && i % key_words == 4 {
                word = substitute(word);
            }
            word ^= words[i - key_words];
            words.push(word);
        }

        // FIPS-197's equivalent inverse cipher takes the round keys in reverse order, with
        // InvMixColumns applied to all but the first and the last.
        if self.is_inverse() {
            words.as_chunks_mut::<4>().0.reverse();
            for word in &mut words[4..all_words - 4] {
                *word = unmix_column(*word);
            }
        }
        words
    }
}

/// The S-box's value for `byte`: the byte's inverse in GF(2^8), followed by an affine map.
fn substitute_byte(byte: u8) -> u8 {
    // The inverse is the 254th power, and 254 = 2 + 4 + ... + 128.
    let (mut square, mut inverse) = (byte, 1);
    for _ in 0..7 {
        square = multiply(square, square);
        inverse = multiply(inverse, square);
    }
    (0..5).fold(0x63, |sum, n| sum ^ inverse.rotate_left(n))
}

fn unmix_column(column: u32) -> u32 {
    let a = column.to_le_bytes();
    let row =
        |r: usize| (0..4).fold(0, |sum, n| sum ^ multiply(a[(r + n) % 4], [14, 11, 13, 9][n]));
    u32::from_le_bytes(array::from_fn(row))
}

/// The product in GF(2^8), modulo x^8 + x^4 + x^3 + x + 1.
fn multiply(mut a: u8, b: u8) -> u8 {
    // A mask is all ones or all zeros. `black_box` keeps the compiler from turning the masking into
    // a branch, whose timing would depend on the key.
    let mask = |bit: u8| std::hint::black_box((bit & 1).wrapping_neg());
    let mut product = 0;
    for bit in 0..8 {
        product ^= a & mask(b >> bit);
        a = (a << 1) ^ (0x1b & mask(a >> 7));
    }
    product
}
