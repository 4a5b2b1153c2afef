//! What the host can pass to a kernel.

use std::any::type_name;
use std::fmt;

use ocl::builders::KernelBuilder;
use ocl::{Buffer, Image, OclPrm, Sampler};

use crate::device::contexts;

/// What a kernel can be given: a number, a vector, a struct, a `&Buffer`, an `Option` of one, an
/// `&Image` or a `&Sampler`. The compiler infers `Marker`, which only keeps those cases apart.
pub trait Argument<'a, Marker> {
    #[doc(hidden)]
    fn describe(&self) -> Given;
    #[doc(hidden)]
    fn add_to(self, builder: &mut KernelBuilder<'a>);
    #[doc(hidden)]
    fn set_on(self, kernel: &ocl::Kernel, index: u32) -> ocl::Result<()>;
}

/// Passes `buffer` to a pointer of any type, for a kernel that reads its bytes as another type on
/// purpose: `.arg(reinterpret(&bytes))`.
pub fn reinterpret<T: OclPrm>(buffer: &Buffer<T>) -> Reinterpreted<'_, T> {
    Reinterpreted(buffer)
}

/// A buffer whose element type is not checked. [`reinterpret`] makes one.
#[derive(Debug)]
pub struct Reinterpreted<'a, T: OclPrm>(&'a Buffer<T>);

/// Implements `Argument` for a type, from its description and from what `ocl` takes for it.
macro_rules! argument {
    ($type:ty, $marker:ty, |$it:ident| $given:expr, $for_ocl:expr) => {
        impl<'a, T: OclPrm> Argument<'a, $marker> for $type {
            fn describe(&self) -> Given {
                let $it = self;
                $given
            }
            fn add_to(self, builder: &mut KernelBuilder<'a>) {
                let $it = self;
                builder.arg::<T, _>($for_ocl);
            }
            fn set_on(self, kernel: &ocl::Kernel, index: u32) -> ocl::Result<()> {
                let $it = self;
                kernel.set_arg::<T, _, _>(index, $for_ocl)
            }
        }
    };
}

argument!(T, (), |_value| Given::of::<T>(Form::Value), _value);
argument!(&'a T, &(), |_value| Given::of::<T>(Form::Value), *_value);
argument!(&'a Buffer<T>, Buffer<T>, |buffer| Given::buffer(Some(buffer)), buffer);
argument!(Option<&'a Buffer<T>>, Buffer<T>, |buffer| Given::buffer(*buffer), buffer);
argument!(
    &'a Image<T>,
    Image<T>,
    |image| Given::of::<T>(Form::Image).held_in(image.as_core()),
    image
);
argument!(
    Reinterpreted<'a, T>,
    Buffer<T>,
    |buffer| Given { is_reinterpreted: true, ..Given::buffer(Some(buffer.0)) },
    buffer.0
);

impl<'a> Argument<'a, Sampler> for &'a Sampler {
    fn describe(&self) -> Given {
        Given::of::<Sampler>(Form::Sampler)
    }
    fn add_to(self, builder: &mut KernelBuilder<'a>) {
        builder.arg_sampler(self);
    }
    fn set_on(self, kernel: &ocl::Kernel, index: u32) -> ocl::Result<()> {
        kernel.set_arg_sampler_named(index, Some(self))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Value,
    Buffer,
    Local,
    Image,
    Sampler,
}

/// An argument as the host has it.
#[derive(Debug, PartialEq)]
pub struct Given {
    pub(super) form: Form,
    /// The Rust type of the value or of each element, with its module.
    pub(super) path: &'static str,
    pub(super) bytes: usize,
    pub(super) is_reinterpreted: bool,
    /// The context of a buffer or an image.
    pub(super) context: Option<usize>,
}

impl Given {
    pub(super) fn of<T>(form: Form) -> Self {
        Self {
            form,
            path: type_name::<T>(),
            bytes: size_of::<T>(),
            is_reinterpreted: false,
            context: None,
        }
    }

    fn buffer<T: OclPrm>(buffer: Option<&Buffer<T>>) -> Self {
        let null = || Self::of::<T>(Form::Buffer);
        buffer.map_or_else(null, |buffer| null().held_in(buffer.as_core()))
    }

    fn held_in(self, memory: &ocl::core::Mem) -> Self {
        Self { context: Some(contexts::of_memory(memory)), ..self }
    }

    /// The Rust type without its module.
    pub(super) fn element(&self) -> &'static str {
        let module = self.path.split('<').next().and_then(|path| path.rfind("::"));
        &self.path[module.map_or(0, |at| at + 2)..]
    }
}

impl fmt::Display for Given {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let element = self.element();
        match self.form {
            Form::Value | Form::Sampler => write!(f, "`{element}`"),
            Form::Buffer => write!(f, "`Buffer<{element}>`"),
            Form::Local => write!(f, "local memory of `{element}`"),
            Form::Image => write!(f, "`Image<{element}>`"),
        }
    }
}
