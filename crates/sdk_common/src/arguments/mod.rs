//! Giving a kernel its arguments, each checked against its parameter.
//!
//! OpenCL checks only an argument's size, so a `float` passed for a `uint` gives garbage. `ocl` has
//! its own type check, but that rejects some correct types, and accepts any type for a typedef.

mod argument;
mod parameter;
mod types;

use std::fmt;
use std::ops::{Deref, DerefMut};

use ocl::builders::KernelBuilder;
use ocl::{OclPrm, Program, Queue};

use crate::device::contexts::{self, MIXED};
use crate::error::{Error, Result};
use crate::launch::lack_of_local_memory;
pub use argument::{Argument, Reinterpreted, reinterpret};
use argument::{Form, Given};
use parameter::Parameter;
pub(crate) use parameter::takes_an_image;

/// Starts setting up the kernel `name` of `program`, to be launched on `queue`. Give it its
/// arguments in the order of its parameters, and then [`build`](Arguments::build) it.
///
/// The arguments' types are checked if a [`Compiler`](crate::Compiler) built the program from source.
pub fn kernel<'a>(program: &'a Program, name: &'a str, queue: &Queue) -> Arguments<'a> {
    let mut builder = ocl::Kernel::builder();
    builder.program(program).name(name).queue(queue.clone());
    Arguments { builder, program, name, queue: queue.clone(), given: Vec::new(), local_bytes: 0 }
}

/// A kernel's arguments so far. [`kernel`] makes one.
#[must_use]
pub struct Arguments<'a> {
    builder: KernelBuilder<'a>,
    program: &'a Program,
    name: &'a str,
    queue: Queue,
    given: Vec<Given>,
    /// The bytes of all its `local` arguments.
    local_bytes: usize,
}

impl fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Arguments").field("kernel", &self.name).finish_non_exhaustive()
    }
}

impl<'a> Arguments<'a> {
    /// Gives the next parameter its argument.
    pub fn arg<Marker>(mut self, argument: impl Argument<'a, Marker>) -> Self {
        self.given.push(argument.describe());
        argument.add_to(&mut self.builder);
        self
    }

    /// Allocates `len` elements per work-group for the next parameter, which is a `local` pointer.
    pub fn arg_local<T: OclPrm>(mut self, len: usize) -> Self {
        self.builder.arg_local::<T>(len);
        self.local_bytes = self.local_bytes.saturating_add(len.saturating_mul(size_of::<T>()));
        self.given.push(Given::of::<T>(Form::Local));
        self
    }

    /// The kernel, or an error that names the first argument that does not suit its parameter.
    ///
    /// # Errors
    ///
    /// If the program has no such kernel, an argument does not suit its parameter, or the program,
    /// the queue and the buffers are not all in one context. [`Error::Unavailable`] if the `local` arguments do not fit the device.
    pub fn build(mut self) -> Result<Kernel> {
        let refuse = |fault| refusal(self.name, fault);
        let trial = ocl::core::create_kernel(self.program, self.name).map_err(|error| {
            let names = self.program.info(ocl::enums::ProgramInfo::KernelNames);
            let names = names.map(|names| names.to_string().replace(';', ", ")).unwrap_or_default();
            refuse(format!("{}; the program has {names}", Error::from(error)))
        })?;
        let context = contexts::of_queue(&self.queue);
        if contexts::of_kernel(&trial) != context {
            let fix = "build the program with `Compiler::build_for(&queue, …)`";
            return Err(refuse(format!("its program and its queue {MIXED}; {fix}")));
        }
        let parameters = Parameter::all(&trial, &self.given).map_err(refuse)?;
        let pairs = Vec::from_iter(parameters.iter().zip(&self.given));
        parameter::check(&trial, context, &pairs).map_err(refuse)?;
        // `launch` checks this too, but PoCL 6 leaves the arguments out of what it reports there.
        let lack = lack_of_local_memory(&trial, self.queue.device(), self.local_bytes);
        if let Some(lack) = lack.filter(|_| self.local_bytes > 0) {
            return Err(Error::Unavailable(format!("the kernel {}: {lack}", self.name)));
        }
        // SAFETY: this turns off `ocl`'s type check, in place of which ours has run, and will run
        // again in `set_arg`.
        unsafe { self.builder.disable_arg_type_check() };
        Ok(Kernel { inner: self.builder.build()?, context, parameters, first: self.given })
    }
}

/// An `ocl` kernel whose [`set_arg`](Self::set_arg) is checked as its first arguments were. Its other
/// methods are `ocl`'s.
#[derive(Debug)]
pub struct Kernel {
    inner: ocl::Kernel,
    context: usize,
    parameters: Vec<Parameter>,
    /// The arguments that it was built with.
    first: Vec<Given>,
}

impl Kernel {
    /// Changes the argument of the parameter `index`, counted from 0. Launches that are already in
    /// the queue keep the old one.
    ///
    /// # Errors
    ///
    /// If there is no such parameter, or the argument does not suit it.
    pub fn set_arg<'a, Marker>(
        &self,
        index: u32,
        argument: impl Argument<'a, Marker>,
    ) -> Result<()> {
        let refuse = |fault| refusal(&self.inner.name().unwrap_or_default(), fault);
        let (given, count) = (argument.describe(), self.first.len());
        let (parameter, first) = (self.parameters.iter().zip(&self.first).nth(index as usize))
            .ok_or_else(|| {
                refuse(format!("it has {count} parameter(s), and so no index {index}"))
            })?;
        if given != *first {
            parameter.require_form_of(first, &given).map_err(refuse)?;
            parameter::check(&self.inner, self.context, &[(parameter, &given)]).map_err(refuse)?;
        }
        Ok(argument.set_on(&self.inner, index)?)
    }
}

impl Deref for Kernel {
    type Target = ocl::Kernel;

    fn deref(&self) -> &ocl::Kernel {
        &self.inner
    }
}

impl DerefMut for Kernel {
    fn deref_mut(&mut self) -> &mut ocl::Kernel {
        &mut self.inner
    }
}

fn refusal(kernel: &str, fault: String) -> Error {
    Error::of_driver(format!("the kernel {kernel}: {fault}"))
}
