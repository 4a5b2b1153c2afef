//! 2-D correlation and convolution of `f32` images on an OpenCL device.
//!
//! A [`Convolver`] holds a built filter and gives `scipy.ndimage.correlate`'s results, for
//! slices of any size and for [`Plane`]s on the device. A [`Plan`] is one rung of the ladder,
//! with no border.
//!
//! ```
//! use convolution::{Border, Convolver, Filter, KERNELS};
//!
//! let device = sdk_common::default_device()?;
//! let compiler = sdk_common::Compiler::new(KERNELS);
//! let slope = Filter::new(3, 1, &[-1.0, 0.0, 1.0])?;
//! let mut convolver = Convolver::new(&compiler, &device, &device.open()?, slope, Border::Nearest);
//!
//! assert_eq!(convolver.apply(&[1.0, 2.0, 4.0, 8.0], [4, 1])?, [1.0, 3.0, 6.0, 4.0]);
//! # Ok::<(), sdk_common::Error>(())
//! ```

mod border;
mod convolver;
mod direct;
mod fft;
mod filter;
mod pad;
mod plan;
mod plane;
pub mod reference;
mod rung;
mod values;

pub use border::Border;
pub use convolver::Convolver;
pub use filter::Filter;
pub use plan::{Plan, Tuning};
pub use plane::Plane;
pub use rung::Rung;
pub use values::Values;

/// Width, then height.
pub type Size = [usize; 2];

/// The kernel sources, for a [`sdk_common::Compiler`].
pub const KERNELS: sdk_common::Sources = sdk_common::embed![
    "common.h",
    "loops.cl",
    "tiled.cl",
    "block.h",
    "blocked.cl",
    "paired.cl",
    "rows.cl",
    "fft16.h",
    "fft.cl",
    "fft_cpu.cl",
    "pad.cl",
];
