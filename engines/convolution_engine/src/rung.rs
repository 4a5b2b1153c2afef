//! The tuned kernels, by name.

use std::fmt;

use sdk_common::{Error, Result};

use crate::Values;

/// A tuned kernel. Each is explained at the top of its file in `kernels/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rung {
    name: &'static str,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Blocked,
    Paired,
    Tensor,
    Rows,
    Careful,
    Fft,
    FftCpu,
    Double,
}

impl Rung {
    /// A tile, with a block of outputs, moved four floats at a time, for GPUs.
    pub const BLOCKED: Self = Self { name: "blocked", kind: Kind::Blocked };
    /// `blocked` with three multiplications for every four, by pairing rows.
    pub const PAIRED: Self = Self { name: "paired", kind: Kind::Paired };
    /// Matrix products on the tensor cores of an NVIDIA GPU, from compute capability 8.0.
    pub const TENSOR: Self = Self { name: "tensor", kind: Kind::Tensor };
    /// Long rows in wide vectors, for CPUs.
    pub const ROWS: Self = Self { name: "rows", kind: Kind::Rows };
    /// Sums that do not drift, for any filter on any device.
    pub const CAREFUL: Self = Self { name: "careful", kind: Kind::Careful };
    /// Overlap-save through the Fourier transform, for GPUs.
    pub const FFT: Self = Self { name: "fft", kind: Kind::Fft };
    /// Overlap-save through the Fourier transform, for CPUs.
    pub const FFT_CPU: Self = Self { name: "fft-cpu", kind: Kind::FftCpu };
    /// A plain kernel in double precision, which a [`Convolver`](crate::Convolver) runs on slices
    /// where `f32` is not accurate enough. It takes no planes, and is not among [`ALL`](Self::ALL).
    pub const DOUBLE: Self = Self { name: "double", kind: Kind::Double };

    /// Every rung, from the plainest up.
    pub const ALL: &[Self] = &[
        Self::BLOCKED,
        Self::PAIRED,
        Self::TENSOR,
        Self::ROWS,
        Self::CAREFUL,
        Self::FFT,
        Self::FFT_CPU,
    ];

    /// Whether the rung goes through the Fourier transform, which has an error bound of its own.
    pub fn is_fft(self) -> bool {
        matches!(self.kind, Kind::Fft | Kind::FftCpu)
    }

    /// Whether the rung needs finite values. Such a rung relies on terms that cancel or are
    /// multiplied by zero, and neither removes a NaN or an infinity.
    pub(crate) fn needs_finite_values(self) -> bool {
        self.is_fft() || matches!(self.kind, Kind::Paired | Kind::Tensor)
    }

    pub(crate) fn require_values(self, values: Values) -> Result<()> {
        if self.needs_finite_values() && values == Values::Any {
            return Err(Error::Input(format!(
                "the {self} kernel would spread a NaN or an infinity over the image; use auto"
            )));
        }
        Ok(())
    }

    /// Whether the rung's kernel reads quads (`float4`s), and so needs buffers that start at a
    /// multiple of 16 bytes.
    pub(crate) fn reads_quads(self) -> bool {
        matches!(self.kind, Kind::Blocked | Kind::Paired | Kind::Tensor)
    }
}

impl fmt::Display for Rung {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
