//! The host reference: RustCrypto's AES, which shares no code or table with the kernels.

use aes::cipher::consts::U16;
use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit, KeyIvInit, StreamCipher};
use aes::{Aes128, Aes192, Aes256, Block};

use crate::{Cipher, Mode};

/// Transforms `data` in place, as the part of a stream that starts at block `first_block`.
/// It adds and removes no padding: in ECB, a partial block at the end is left as it is.
pub fn apply(cipher: &Cipher, first_block: u64, data: &mut [u8]) {
    match cipher.key.len() {
        16 => apply_with::<Aes128>(cipher, first_block, data),
        24 => apply_with::<Aes192>(cipher, first_block, data),
        _ => apply_with::<Aes256>(cipher, first_block, data),
    }
}

fn apply_with<Aes>(cipher: &Cipher, first_block: u64, data: &mut [u8])
where
    Aes: KeyInit + BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt,
{
    const SIZED: &str = "the key's length chose the cipher";
    match cipher.mode {
        Mode::Ctr { iv } => {
            let iv = u128::from_be_bytes(iv).wrapping_add(first_block.into()).to_be_bytes();
            let mut ctr = ctr::Ctr128BE::<Aes>::new_from_slices(&cipher.key, &iv).expect(SIZED);
            ctr.apply_keystream(data);
        }
        Mode::Ecb { .. } => {
            let aes = Aes::new_from_slice(&cipher.key).expect(SIZED);
            let (blocks, _) = Block::slice_as_chunks_mut(data);
            if cipher.decrypt { aes.decrypt_blocks(blocks) } else { aes.encrypt_blocks(blocks) }
        }
    }
}
