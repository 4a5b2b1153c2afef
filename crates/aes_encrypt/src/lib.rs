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
//! let key = [7; 16];
//! let for_message = |number: u128| Cipher::encrypt(&key, Mode::Ctr { iv: (number << 64).to_be_bytes() });
//! let mut engine = Engine::new(&compiler, &devices, &for_message(0)?, Settings::default())?;
//!
//! // Each message has an IV of its own: its number, above 64 bits that count its blocks.
//! let first = engine.process_with(&for_message(1)?, b"attack at dawn")?;
//! let second = engine.process_with(&for_message(2)?, b"attack at dawn")?;
//! assert_ne!(first, second);
//! assert_eq!(engine.process_with(&for_message(2)?, &second)?, b"attack at dawn"); // CTR undoes itself
//! # Ok::<(), sdk_common::Error>(())
//! ```
//!
//! Neither mode authenticates, and no counter value may ever be used twice with one key. Unless you
//! name another [`Rung`], the kernel is [`Rung::Bitsliced`] or [`Rung::X86`]. These two are
//! constant-time: no address and no branch in them depends on the key or the data.

mod engine;
pub mod reference;

pub use engine::cipher::{BLOCK, Cipher, Mode};
pub use engine::kernel::{AesKernel, AesProgram};
pub use engine::rung::Rung;
pub use engine::{Engine, Settings};

/// The kernel sources, for a [`sdk_common::Compiler`].
pub const KERNELS: sdk_common::Sources = sdk_common::embed![
    "textbook.cl",
    "tables.cl",
    "banked.cl",
    "tuned/aes.h",
    "tuned/skewed.cl",
    "tuned/skewed_ctr.h",
    "tuned/nvidia.cl",
    "tuned/bitsliced.cl",
    "tuned/bitsliced.h",
    "tuned/sbox_circuit.h",
    "tuned/x86.cl",
    "tuned/x86.h",
    "tuned/probe.cl",
];
