//! The routine code that every OpenCL program needs. Buffers, queues and events are
//! `ocl`'s own types.
//!
//! The crate has two layers:
//!
//! - The plain library finds devices, builds programs, checks a kernel's arguments, launches, moves
//!   memory, times and compares. It never prints, exits, installs a handler or reads the command line.
//! - The harness, behind the default feature `harness`, turns a sample into a program. `start` parses
//!   the shared `Options`, and prints the `Report` that the sample fills. A program that is not a
//!   benchmark takes the few `AppOptions` instead. `testing` runs a test under a simulator.
//!
//! This example needs only the plain library:
//!
//! ```
//! use sdk_common::{Compiler, memory, verify};
//!
//! const KERNELS: sdk_common::Sources =
//!     &[("square.cl", "kernel void square(global uint *x) { size_t i = get_global_id(0); x[i] = i * i; }")];
//!
//! let device = sdk_common::default_device()?;
//! let queue = device.open()?;
//! let program = Compiler::new(KERNELS).build_on(&device, "square.cl", "")?;
//! let squares = memory::buffer::<u32>(&queue, 4)?;
//! let kernel = sdk_common::kernel(&program, "square", &queue).arg(&squares).build()?;
//!
//! // SAFETY: four work-items, in groups of one, write the buffer's four elements.
//! unsafe { sdk_common::launch(&kernel, [4], [1])? }.wait_for()?;
//! verify::exact(&memory::download(&squares)?, &[0, 1, 4, 9]).require("squares")?;
//! # Ok::<(), sdk_common::Error>(())
//! ```
// Some of the plain library's private items are there for the harness alone.
#![cfg_attr(not(feature = "harness"), allow(dead_code))]

mod arguments;
mod choice;
mod device;
mod error;
#[cfg(feature = "harness")]
mod harness;
mod launch;
pub mod memory;
mod program;
mod ranking;
#[allow(dead_code, reason = "the build script and xtask use the rest")]
mod setup;
mod shared_struct;
mod tally;
pub mod timeline;
pub mod timing;
pub mod tune;
pub mod verify;

pub use arguments::{Argument, Arguments, Kernel, Reinterpreted, kernel, reinterpret};
pub use choice::{Choice, Problem};
pub use device::{DeviceInfo, Kind, Limits, context, default_device, devices};
pub use error::{Error, Result};
#[cfg(feature = "harness")]
pub use harness::*;
pub use launch::{enqueue_after, launch};
pub use program::{Compiler, Image, Sources};
pub use shared_struct::{Field, SharedStruct};

#[doc(hidden)]
pub mod for_macros {
    pub use bytemuck::{AnyBitPattern, Zeroable};
    pub use ocl::OclPrm;
}

/// A random generator that gives the same values for the same seed on every machine.
pub fn seeded(seed: u64) -> impl rand::Rng {
    <rand::rngs::Xoshiro256PlusPlus as rand::SeedableRng>::seed_from_u64(seed)
}

/// Calls `work` on all items in parallel, and waits for them all. The first item runs on the
/// calling thread and each other item on a new thread, so a single item starts no thread.
///
/// # Errors
///
/// The first error of `work`, in the order of the items.
pub fn on_threads<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (mut items, work) = (items.into_iter(), &work);
    std::thread::scope(|scope| {
        let first = items.next();
        let threads: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let join = |thread: std::thread::ScopedJoinHandle<_>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        first.map(work).into_iter().chain(threads.into_iter().map(join)).collect()
    })
}
