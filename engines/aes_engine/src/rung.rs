//! The ladder of kernels.

use std::fmt;

/// A tuned kernel. Each is explained at the top of its file in `kernels/`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rung {
    /// Four tables with no bank conflicts, and CTR's first rounds worked out once.
    Skewed,
    /// The `Skewed` rung, with each table address computed by NVIDIA's `dp4a` instruction.
    Nvidia,
    /// The processor's AES instructions.
    X86,
    /// Logic gates on many blocks at once, with no table.
    Bitsliced,
}

impl fmt::Display for Rung {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Rung {
    /// Every rung, from the plainest up.
    pub const ALL: &[Self] = &[Self::Skewed, Self::Nvidia, Self::Bitsliced, Self::X86];
}
