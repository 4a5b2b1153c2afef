//! The chores that every OpenCL sample shares: finding devices, building programs, timing,
//! checking results and reporting them. Buffers, queues, kernels and events stay `ocl`'s own.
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

mod arguments;
mod choice;
mod cli;
mod clock;
mod device;
mod error;
pub mod files;
mod invocation;
mod launch;
pub mod memory;
mod meter;
#[cfg(feature = "npy")]
pub mod npy;
mod options;
mod program;
mod report;
mod running;
#[allow(dead_code, reason = "the build script and xtask use the rest")]
mod setup;
mod simulator;
mod soak;
mod stdout;
mod tally;
pub mod timeline;
pub mod timing;
pub mod tune;
pub mod verify;

pub use arguments::{Argument, Arguments, kernel};
pub use cli::{start, start_redacted};
pub use device::{DeviceInfo, Kind, Limits, context, default_device, devices};
pub use error::{Error, Result};
pub use launch::launch;
pub use meter::Meter;
pub use options::{Options, Pick, count_up_to};
pub use program::{Compiler, Image, Recipe, Sources};
pub use report::{Report, Row};
pub use simulator::default_size;

/// A random generator that gives the same values for the same seed on every machine.
pub fn seeded(seed: u64) -> impl rand::Rng {
    <rand::rngs::Xoshiro256PlusPlus as rand::SeedableRng>::seed_from_u64(seed)
}

/// Calls `work` on every item at once, and waits for them all. The first item gets the calling
/// thread and each other one a new thread, so a lone item needs none.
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
