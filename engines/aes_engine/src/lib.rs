//! AES in ECB and CTR modes on OpenCL devices.
//!
//! [`Engine`] streams a reader or a slice through any number of devices. [`AesProgram`] and
//! [`AesKernel`] work on buffers that are already on one.
//!
//! ```
//! use aes_engine::{Cipher, Engine, KERNELS, Mode, Settings};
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

mod benchmark;
mod cipher;
mod cli;
mod engine;
mod kernel;
mod key_expansion;
mod known_answer;
mod padding;
mod pipe;
mod redact;
pub mod reference;
mod rung;
mod scheduler;
#[cfg(feature = "tool")]
mod tool;
mod tuning;
mod worker;

pub use benchmark::{Benchmark, Workload};
pub use cipher::{BLOCK, Cipher, Mode};
pub use cli::Cli;
pub use engine::{Engine, Settings};
pub use kernel::{AesKernel, AesProgram, KERNELS};
pub use redact::hide_keys;
pub use rung::Rung;
#[cfg(feature = "tool")]
pub use tool::Tool;
