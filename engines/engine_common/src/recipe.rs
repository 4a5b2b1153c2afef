//! Building a kernel whose work-group size is one of its build options.

use ocl::{Context, Program, core};
use sdk_common::{Compiler, DeviceInfo, Limits, Result};

/// What to build, and the work-group that it will run in.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    /// The source file.
    pub file: &'static str,
    /// The kernels in it that will be launched.
    pub kernels: &'static [&'static str],
    /// The build options, such as `-D GROUP=256`.
    pub options: String,
    /// The work-items in a group, along x and y.
    pub group: [usize; 2],
}

impl AsRef<Recipe> for Recipe {
    fn as_ref(&self) -> &Recipe {
        self
    }
}

/// Builds the [`Recipe`] that `shape_for` makes for the device's limits, and returns the program
/// with that shape.
///
/// A kernel that needs many registers may have a lower work-group limit than its device. That limit
/// is known only after the build, so `shape_for` is then called again with the lower limit.
///
/// # Errors
///
/// [`Unavailable`](sdk_common::Error::Unavailable) if the work-group still does not fit, and any
/// error from the build.
pub fn build_to_fit<Shape: AsRef<Recipe>>(
    compiler: &Compiler,
    context: &Context,
    device: &DeviceInfo,
    shape_for: impl Fn(&Limits) -> Result<Shape>,
) -> Result<(Program, Shape)> {
    let mut limits = device.limits.clone();
    loop {
        let shape = shape_for(&limits)?;
        let recipe = shape.as_ref();
        limits.require_group(&recipe.group, 0)?;
        let program = compiler.build(context, &[device], recipe.file, &recipe.options)?;
        for name in recipe.kernels {
            let kernel = core::create_kernel(&program, name)?;
            limits.group_size = limits.group_size.min(device.group_limit(&kernel)?);
        }
        if limits.require_group(&recipe.group, 0).is_ok() {
            return Ok((program, shape));
        }
    }
}
