//! A C++ class template in an OpenCL kernel, and the routes that get it onto a device.
//!
//! ```
//! use static_cpp::{Areas, KERNELS, Rect};
//!
//! let (device, compiler) = (sdk_common::default_device()?, sdk_common::Compiler::new(KERNELS));
//! let queue = device.open()?;
//! let (program, route) = static_cpp::build(&compiler, &queue.context(), &device, None)?;
//! println!("built by way of {route}");
//!
//! let areas = Areas::new(&program, &device, &queue, &[Rect::new(2, 3), Rect::new(4, 5)])?;
//! areas.enqueue()?.wait_for()?;
//! assert_eq!(areas.download()?, [6, 20]);
//! # Ok::<(), sdk_common::Error>(())
//! ```

mod areas;
mod clang;
mod images;
mod load;
mod route;
mod tuning;

pub use areas::{Areas, Rect, Side};
pub use images::regenerate;
pub use load::build;
pub use route::Route;

const SOURCE: &str = "rect.clcpp";

/// The kernel sources, for a [`sdk_common::Compiler`].
pub const KERNELS: sdk_common::Sources = sdk_common::embed!["rect.clcpp"];
