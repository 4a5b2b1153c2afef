//! Where kernels are built and run.

use engine_common::Recipe;
use ocl::builders::KernelBuilder;
use ocl::{Kernel, Program, Queue};
use sdk_common::{Compiler, DeviceInfo, Kind, Limits, Result};

/// A compiler, a device, and a queue on that device.
#[derive(Clone)]
pub(crate) struct Executor {
    pub compiler: Compiler,
    pub device: DeviceInfo,
    pub queue: Queue,
}

impl Executor {
    pub fn new(compiler: &Compiler, device: &DeviceInfo, queue: &Queue) -> Self {
        Self { compiler: compiler.clone(), device: device.clone(), queue: queue.clone() }
    }

    /// Whether the kernels and launch shapes for CPUs suit the device. llvmpipe may report a CPU, but it
    /// runs work-items in SIMD lanes as a GPU does, and is ten times as fast with a GPU's kernels.
    pub fn is_cpu(&self) -> bool {
        self.device.kind == Kind::Cpu && !self.is_llvmpipe()
    }

    /// Whether the device is Mesa's software GPU.
    pub fn is_llvmpipe(&self) -> bool {
        self.device.name.starts_with("llvmpipe")
    }

    pub fn build<Shape: AsRef<Recipe>>(
        &self,
        shape: impl Fn(&Limits) -> Result<Shape>,
    ) -> Result<(Program, Shape)> {
        engine_common::build_to_fit(
            &self.compiler,
            &self.device.context_of(&self.queue)?,
            &self.device,
            shape,
        )
    }

    pub fn kernel<'a>(&self, program: &'a Program, name: &str) -> KernelBuilder<'a> {
        let mut builder = Kernel::builder();
        builder.program(program).name(name).queue(self.queue.clone());
        // SAFETY: a buffer that is set once is held beside its kernel, and the others are set before
        // each launch. A kernel's own clone of a `Borrowed` buffer would outlive the caller's slice.
        unsafe { builder.disable_mem_arg_retention() };
        builder
    }
}
