//! 2-D correlation and convolution of images on an OpenCL device.
//!
//! A [`Convolver`] holds a built filter and gives `scipy.ndimage.correlate`'s results, for slices
//! of `u8`, `u16`, `f32` or `f64` of any size, and for [`Plane`]s on the device. A [`Plan`] is a filter that is
//! built on one kernel.
//!
//! ```
//! use convolution_engine::{Border, Convolver, Filter, KERNELS, Layout};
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

// From the outside in: a `convolver` takes slices through the device (`pixels`), and runs a `plan` for
// each filter. `auto` picks the plan's rung, and `tuning` gives the rung its launch shape. `direct`,
// `careful`, `fft` and `sparse` launch the kernels, and `checked_fft` decides from a `survey` how the
// last two share an image.
mod auto;
mod benchmark;
mod border;
mod careful;
mod checked_fft;
mod cli;
mod convolver;
mod direct;
mod executor;
mod fft;
mod filter;
mod launch;
mod layout;
mod pixels;
mod plan;
mod plane;
mod precision;
pub mod reference;
mod rung;
mod scratch;
mod sparse;
mod survey;
mod tiling;
#[cfg(feature = "tool")]
mod tool;
mod tuning;
mod values;

pub use benchmark::{Benchmark, Workload};
pub use border::Border;
pub use cli::Cli;
pub use convolver::Convolver;
pub use filter::Filter;
pub use layout::{Layout, Sample};
pub use pixels::Applied;
pub use plan::Plan;
pub use plane::Plane;
pub use rung::Rung;
#[cfg(feature = "tool")]
pub use tool::Tool;
pub use tuning::Tuning;
pub use values::Values;

/// Width, then height.
pub type Size = [usize; 2];

/// The kernel sources, for a [`sdk_common::Compiler`].
pub const KERNELS: sdk_common::Sources = sdk_common::embed![in "kernels":
    "common.h",
    "border.h",
    "quads.h",
    "block.h",
    "blocked.cl",
    "paired.cl",
    "mma.h",
    "tensor.cl",
    "separable.cl",
    "vectors.h",
    "rows.cl",
    "separable_cpu.cl",
    "stored.h",
    "careful.cl",
    "tiles.h",
    "fft16.h",
    "fft.cl",
    "lines.h",
    "fft_cpu.cl",
    "sparse.cl",
    "convert.cl",
    "finite.cl",
    "double.cl",
];
