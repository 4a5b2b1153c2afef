//! Sums over an array of structures and over a structure of arrays, and conversion between them.
//!
//! A [`Summer`] and a [`Transposer`] are built for one shape, and work on slices and on device
//! buffers. A [`StreamTransposer`] takes matrices that are larger than the device. A [`Splitter`]
//! converts records whose fields differ in size.
//!
//! ```
//! use layout_engine::{KERNELS, Layout, Orchard, Rung, Summer, Transposer};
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

mod benchmark;
mod cli;
mod element;
mod launch;
mod orchard;
mod records;
pub mod reference;
mod rung;
mod stream;
mod sum;
#[cfg(feature = "tool")]
mod tool;
mod transpose;
mod tuning;

pub use benchmark::{Benchmark, Workload};
pub use cli::Cli;
pub use element::Element;
pub use launch::{Copier, KERNELS};
pub use orchard::{Layout, Orchard, Shape};
pub use records::{Record, Splitter};
pub use rung::Rung;
pub use stream::StreamTransposer;
pub use sum::Summer;
#[cfg(feature = "tool")]
pub use tool::Tool;
pub use transpose::Transposer;
