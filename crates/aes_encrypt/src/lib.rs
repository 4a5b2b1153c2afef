//! AES in ECB and CTR modes on OpenCL devices.
//!
//! [`Engine`] streams a reader or a slice through any number of devices. [`AesProgram`] and
//! [`AesKernel`] work on buffers that are already on one.
//!
//! ```
//! use aes_encrypt::{Cipher, Engine, KERNELS, Mode, Settings};
//!
//! let compiler = sdk_common::Compiler::new(KERNELS);
//! let devices = [sdk_common::default_device()?];
//! let cipher = Cipher::encrypt(&[7; 16], Mode::Ctr { iv: [9; 16] })?;
//! let mut engine = Engine::new(&compiler, &devices, &cipher, Settings::default())?;
//!
//! let secret = engine.process(b"attack at dawn")?;
//! assert_eq!(engine.process(&secret)?, b"attack at dawn"); // CTR is its own inverse
//! # Ok::<(), sdk_common::Error>(())
//! ```
//!
//! Neither mode authenticates, an IV must never be used twice with one key, and the table
//! kernels do not run in constant time.

mod cipher;
mod engine;
mod kernel;
mod known_answer;
mod padding;
pub mod reference;
mod relay;
mod rung;
mod schedule;
mod tuning;

pub use cipher::{BLOCK, Cipher, Mode};
pub use engine::{Engine, Settings};
pub use kernel::{AesKernel, AesProgram, mirror};
pub use rung::Rung;

/// The kernel sources, for a [`sdk_common::Compiler`].
pub const KERNELS: sdk_common::Sources = sdk_common::embed![
    "aes.h",
    "modes.h",
    "textbook.cl",
    "table_rounds.h",
    "tables.cl",
    "banked.cl",
    "skewed.cl",
    "skewed_ctr.h",
    "nvidia.cl",
    "x86.cl",
    "x86.h",
    "probe.cl",
];
