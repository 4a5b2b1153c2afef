//! The ladder: each rung's name and kernel file.

use std::fmt;

use sdk_common::{Error, Result};

use crate::Values;

/// A kernel of the ladder. Each is explained at the top of its file in `kernels/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rung {
    name: &'static str,
    pub(crate) kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// A work-item for each output, with the filter's size fixed at build time or not.
    Loops {
        file: &'static str,
        fixed: bool,
    },
    Image,
    Tiled,
    Registers,
    Blocked,
    Paired,
    Tensor,
    Rows,
    Careful,
    Fft,
    FftCpu,
    Double,
}

const fn loops(name: &'static str, file: &'static str, fixed: bool) -> Rung {
    Rung { name, kind: Kind::Loops { file, fixed } }
}

impl Rung {
    /// The plain double loop with the filter's size fixed at build time. Every device runs it.
    pub const PLAIN_FIXED: Self = loops("plain-fixed", "plain_fixed.cl", true);
    /// The input as an OpenCL image, read through a sampler.
    pub const IMAGE: Self = Self { name: "image", kind: Kind::Image };
    /// A local-memory tile.
    pub const TILED: Self = Self { name: "tiled", kind: Kind::Tiled };
    /// A tile, with a column of outputs in registers.
    pub const REGISTERS: Self = Self { name: "registers", kind: Kind::Registers };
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
        loops("plain", "plain.cl", false),
        loops("unrolled", "unrolled.cl", false),
        loops("unrolled-if", "unrolled_if.cl", false),
        loops("float4", "float4.cl", false),
        loops("float4-if", "float4_if.cl", false),
        Self::PLAIN_FIXED,
        loops("unrolled-fixed", "unrolled_fixed.cl", true),
        loops("unrolled-if-fixed", "unrolled_if_fixed.cl", true),
        loops("float4-fixed", "float4_fixed.cl", true),
        loops("float4-if-fixed", "float4_if_fixed.cl", true),
        Self::IMAGE,
        Self::TILED,
        Self::REGISTERS,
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

    /// Whether the rung's kernel reads past the edge by itself, and so needs no padded copy.
    pub(crate) fn knows_borders(self) -> bool {
        !matches!(self.kind, Kind::Loops { .. } | Kind::Image | Kind::Tiled | Kind::Registers)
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
