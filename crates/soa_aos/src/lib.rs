//! Sums over an array of structures and over a structure of arrays, and conversion between them.
//!
//! A [`Summer`] and a [`Transposer`] are built for one shape, and work on slices and on device
//! buffers. A [`StreamTransposer`] takes matrices that are larger than the device. A [`Splitter`]
//! converts records whose fields differ in size.
//!
//! ```
//! use soa_aos::{KERNELS, Layout, Orchard, Rung, Summer, Transposer};
//!
//! let device = sdk_common::default_device()?;
//! let (compiler, queue) = (sdk_common::Compiler::new(KERNELS), device.open()?);
//! let (orchard, rung) = (Orchard { trees: 2, apples: 3 }, Rung::best(&device));
//!
//! let mut to_soa = Transposer::build(&compiler, &device, &queue, orchard.shape(Layout::Aos), rung)?;
//! let soa = to_soa.transpose(&[1_u32, 2, 3, 10, 20, 30])?;
//! assert_eq!(soa, [1, 10, 2, 20, 3, 30]);
//!
//! let mut summer = Summer::build(&compiler, &device, &queue, orchard, Layout::Soa, rung)?;
//! assert_eq!(summer.sum(&soa)?, [6, 60]);
//! # Ok::<(), sdk_common::Error>(())
//! ```

mod engine;
pub mod reference;

use std::fmt;

pub use engine::launch::Copier;
pub use engine::records::{Record, Splitter};
pub use engine::stream::StreamTransposer;
pub use engine::sum::Summer;
pub use engine::transpose::{Element, Transposer};
use sdk_common::{DeviceInfo, Kind};

/// The kernel sources, for a [`sdk_common::Compiler`].
pub const KERNELS: sdk_common::Sources = sdk_common::embed![
    "copy.cl",
    "sum_plain.cl",
    "transpose_plain.cl",
    "transpose_tiled.cl",
    "transpose_padded.cl",
    "tuned/cpu.h",
    "tuned/gpu.h",
    "tuned/sum_gpu.cl",
    "tuned/sum_cpu.cl",
    "tuned/transpose_gpu.cl",
    "tuned/transpose_cpu.cl",
    "tuned/records.h",
    "tuned/records_gpu.cl",
    "tuned/records_cpu.cl",
];

/// A matrix's rows, then its columns. It lies in memory row by row.
pub type Shape = [usize; 2];

/// Records of equal size: trees, each with the same number of 32-bit apple counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Orchard {
    /// The records.
    pub trees: usize,
    /// The fields of a record.
    pub apples: usize,
}

impl Orchard {
    /// The orchard as a matrix. Converting it to the other layout is transposing that.
    pub fn shape(self, layout: Layout) -> Shape {
        match layout {
            Layout::Aos => [self.trees, self.apples],
            Layout::Soa => [self.apples, self.trees],
        }
    }
}

/// How an orchard lies in memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// An array of structures: tree by tree.
    Aos,
    /// A structure of arrays: apple by apple.
    Soa,
}

impl Layout {
    /// The layout that this one converts to.
    pub fn other(self) -> Self {
        if self == Self::Aos { Self::Soa } else { Self::Aos }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Aos { "aos" } else { "soa" })
    }
}

/// A set of kernels. Every set runs on every device.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rung {
    /// One work-item a tree, or an element.
    Plain,
    /// Tuned for GPUs.
    Gpu,
    /// Tuned for CPUs.
    Cpu,
    /// The plain sums, and a conversion through a square tile in local memory.
    Tiled,
    /// The same, with the tile padded so that its columns are free of bank conflicts.
    Padded,
}

impl Rung {
    /// Every rung, from the plainest up.
    pub const ALL: &[Self] = &[Self::Plain, Self::Tiled, Self::Padded, Self::Gpu, Self::Cpu];

    /// The rung that is tuned for this kind of device.
    pub fn best(device: &DeviceInfo) -> Self {
        if device.kind == Kind::Cpu { Self::Cpu } else { Self::Gpu }
    }
}

impl fmt::Display for Rung {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
