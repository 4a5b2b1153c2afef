//! PKCS#7: a stream ends with 1 to 16 bytes, each of which holds their number.

use sdk_common::{Error, Result};

use crate::BLOCK;

/// Pads the first `len` bytes of `buffer`, and returns the new length.
pub fn add(buffer: &mut [u8], len: usize) -> usize {
    let count = BLOCK - len % BLOCK;
    buffer[len..len + count].fill(count as u8);
    len + count
}

/// `data` without its padding.
pub fn remove(data: &[u8]) -> Result<&[u8]> {
    let count = data.last().copied().unwrap_or(0);
    let parts = data.len().checked_sub(count.into()).map(|end| data.split_at(end));
    match parts {
        Some((text, padding)) if matches!(count, 1..=16) && padding.iter().all(|&b| b == count) => {
            Ok(text)
        }
        _ => Err(Error::Input(
            "bad padding: the key is wrong, or the input is damaged or was never padded".into(),
        )),
    }
}
