//! 2-D correlation and convolution of images on an OpenCL device.
//!
//! A [`Convolver`] holds a built filter and gives `scipy.ndimage.correlate`'s results, for slices
//! of `u8`, `u16`, `f32` or `f64` of any size, and for [`Plane`]s on the device. A [`Plan`] is one rung of
//! the ladder.
//!
//! ```
//! use convolution::{Border, Convolver, Filter, KERNELS, Layout};
//!
//! let device = sdk_common::default_device()?;
//! let compiler = sdk_common::Compiler::new(KERNELS);
//! let slope = Filter::new(3, 1, &[-1.0, 0.0, 1.0])?;
//! let mut convolver = Convolver::new(&compiler, &device, &device.open()?, slope, Border::Nearest);
//!
//! assert_eq!(convolver.apply(&[1.0, 2.0, 4.0, 8.0], [4, 1])?, [1.0, 3.0, 6.0, 4.0]);
//!
//! // Two RGB pixels of 8 bits, into a slice of your own.
//! let mut slopes = [0_u8; 6];
//! convolver.apply_into(&[10_u8, 20, 30, 15, 40, 90], Layout::new([2, 1], 3), &mut slopes)?;
//! assert_eq!(slopes, [5, 20, 60, 5, 20, 60]);
//! # Ok::<(), sdk_common::Error>(())
//! ```

mod engine;
pub mod reference;

pub use engine::border::Border;
pub use engine::convolver::Convolver;
pub use engine::filter::Filter;
pub use engine::layout::{Layout, Sample};
pub use engine::pixels::Applied;
pub use engine::plan::Plan;
pub use engine::plane::Plane;
pub use engine::rung::Rung;
pub use engine::tuning::Tuning;
pub use engine::values::Values;

/// Width, then height.
pub type Size = [usize; 2];

/// The kernel sources, for a [`sdk_common::Compiler`].
pub const KERNELS: sdk_common::Sources = sdk_common::embed![
    "plain.cl",
    "unrolled.cl",
    "unrolled_if.cl",
    "float4.cl",
    "float4_if.cl",
    "plain_fixed.cl",
    "unrolled_fixed.cl",
    "unrolled_if_fixed.cl",
    "float4_fixed.cl",
    "float4_if_fixed.cl",
    "image.cl",
    "tiled.cl",
    "registers.cl",
    "tuned/common.h",
    "tuned/border.h",
    "tuned/pad.cl",
    "tuned/quads.h",
    "tuned/block.h",
    "tuned/blocked.cl",
    "tuned/paired.cl",
    "tuned/mma.h",
    "tuned/tensor.cl",
    "tuned/separable.cl",
    "tuned/vectors.h",
    "tuned/rows.cl",
    "tuned/separable_cpu.cl",
    "tuned/stored.h",
    "tuned/careful.cl",
    "tuned/tiles.h",
    "tuned/fft16.h",
    "tuned/fft.cl",
    "tuned/fft_cpu.cl",
    "tuned/sparse.cl",
    "tuned/convert.cl",
    "tuned/double.cl",
];
