//! Giving a kernel its arguments, each checked against its parameter.
//!
//! OpenCL checks only an argument's size, so a `float` passed for a `uint` gives garbage. `ocl` has
//! its own type check, but that rejects some correct types and does not name the kernel.

use std::any::type_name;
use std::ffi::CString;

use ocl::builders::KernelBuilder;
use ocl::core::{self, KernelArgAddressQualifier as Space};
use ocl::enums::{KernelArgInfo, KernelArgInfoResult, KernelInfo, KernelInfoResult};
use ocl::{Buffer, Image, Kernel, OclPrm, Program, Queue};

use crate::{Error, Result};

/// Each number type's name in OpenCL C, and in Rust.
const NUMBERS: [(&str, &str); 10] = [
    ("char", "i8"),
    ("uchar", "u8"),
    ("short", "i16"),
    ("ushort", "u16"),
    ("int", "i32"),
    ("uint", "u32"),
    ("long", "i64"),
    ("ulong", "u64"),
    ("float", "f32"),
    ("double", "f64"),
];

/// Starts setting up the kernel `name` of `program`, to be launched on `queue`. Give it its
/// arguments in the order of its parameters, and then [`build`](Arguments::build) it.
///
/// The arguments' types are checked if the program came from
/// [`Compiler::build_on`](crate::Compiler::build_on).
pub fn kernel<'a>(program: &'a Program, name: &'a str, queue: &Queue) -> Arguments<'a> {
    let mut builder = Kernel::builder();
    builder.program(program).name(name).queue(queue.clone());
    Arguments { builder, program, name, given: Vec::new() }
}

/// A kernel's arguments so far. [`kernel`] makes one.
#[must_use]
pub struct Arguments<'a> {
    builder: KernelBuilder<'a>,
    program: &'a Program,
    name: &'a str,
    given: Vec<Given>,
}

impl std::fmt::Debug for Arguments<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Arguments").field("kernel", &self.name).finish_non_exhaustive()
    }
}

/// What [`Arguments::arg`] takes: a number, a vector, a struct, a `&Buffer` or an `&Image`. The
/// compiler infers `Marker`, which only keeps those cases apart.
pub trait Argument<'a, Marker> {
    #[doc(hidden)]
    fn add_to(self, arguments: &mut Arguments<'a>);
}

impl<'a, T: OclPrm> Argument<'a, ()> for T {
    fn add_to(self, arguments: &mut Arguments<'a>) {
        arguments.builder.arg(self);
        arguments.given.push(Given::of::<T>(Form::Value));
    }
}

impl<'a, T: OclPrm> Argument<'a, Buffer<T>> for &'a Buffer<T> {
    fn add_to(self, arguments: &mut Arguments<'a>) {
        arguments.builder.arg(self);
        arguments.given.push(Given::of::<T>(Form::Buffer));
    }
}

impl<'a, T: OclPrm> Argument<'a, Image<T>> for &'a Image<T> {
    fn add_to(self, arguments: &mut Arguments<'a>) {
        arguments.builder.arg(self);
        arguments.given.push(Given::of::<T>(Form::Image));
    }
}

impl<'a> Arguments<'a> {
    /// Gives the next parameter its argument.
    pub fn arg<Marker>(mut self, argument: impl Argument<'a, Marker>) -> Self {
        argument.add_to(&mut self);
        self
    }

    /// Allocates `len` elements per work-group for the next parameter, which is a `local` pointer.
    pub fn arg_local<T: OclPrm>(mut self, len: usize) -> Self {
        self.builder.arg_local::<T>(len);
        self.given.push(Given::of::<T>(Form::Local));
        self
    }

    /// The kernel, or an error that names the first argument that does not suit its parameter.
    ///
    /// # Errors
    ///
    /// If the program has no such kernel, or an argument does not suit its parameter.
    pub fn build(mut self) -> Result<Kernel> {
        let refuse = |fault| Error::of_driver(format!("the kernel {}: {fault}", self.name));
        let kernel = core::create_kernel(self.program, self.name).map_err(|error| {
            let names = self.program.info(ocl::enums::ProgramInfo::KernelNames);
            let names = names.map(|names| names.to_string().replace(';', ", ")).unwrap_or_default();
            refuse(format!("{}; the program has {names}", Error::from(error)))
        })?;
        check(&kernel, &self.given).map_err(refuse)?;
        // SAFETY: this turns off `ocl`'s type check, but `check` has already compared the types.
        unsafe { self.builder.disable_arg_type_check() };
        Ok(self.builder.build()?)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Value,
    Buffer,
    Local,
    Image,
}

/// An argument as the host has it.
struct Given {
    form: Form,
    /// The Rust type of the value or of each element, without its module.
    element: &'static str,
    bytes: usize,
}

impl Given {
    fn of<T>(form: Form) -> Self {
        let name = type_name::<T>();
        let module =
            name.split('<').next().and_then(|path| path.rfind("::")).map_or(0, |at| at + 2);
        Self { form, element: &name[module..], bytes: size_of::<T>() }
    }

    fn describe(&self) -> String {
        match self.form {
            Form::Value => format!("`{}`", self.element),
            Form::Buffer => format!("`Buffer<{}>`", self.element),
            Form::Local => format!("local memory of `{}`", self.element),
            Form::Image => format!("`Image<{}>`", self.element),
        }
    }

    /// The element's name in OpenCL C, if it is a number or a vector such as `Float4`.
    fn in_opencl(&self) -> Option<String> {
        let number = NUMBERS.iter().find(|(_, rust)| *rust == self.element);
        let name = number.map_or(self.element.to_lowercase(), |(opencl, _)| opencl.to_string());
        number_in(&name).is_some().then_some(name)
    }
}

/// The number type that the OpenCL C type `name` is, or is a vector of. A typedef gives `None`.
fn number_in(name: &str) -> Option<(&'static str, &'static str)> {
    let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
    NUMBERS.into_iter().find(|(opencl, _)| *opencl == scalar)
}

/// A parameter as the kernel declares it.
struct Parameter {
    name: String,
    form: Form,
    /// Its type, such as `float*`.
    declared: String,
}

impl Parameter {
    /// `None` where the driver does not say.
    fn of(kernel: &core::Kernel, index: u32) -> Option<Self> {
        use KernelArgInfoResult::{AddressQualifier, Name, TypeName};
        let ask = |query| core::get_kernel_arg_info(kernel, index, query, None).ok();
        let (Name(name), TypeName(declared), AddressQualifier(space)) = (
            ask(KernelArgInfo::Name)?,
            ask(KernelArgInfo::TypeName)?,
            ask(KernelArgInfo::AddressQualifier)?,
        ) else {
            return None;
        };
        // A typedef can hide the `*`, but not the address space.
        let form = match space {
            _ if declared.contains("image") && declared.ends_with("_t") => Form::Image,
            Space::Private => Form::Value,
            Space::Local => Form::Local,
            _ => Form::Buffer,
        };
        Some(Self { name, form, declared: declared.replace("unsigned ", "u") })
    }

    /// Describes what to pass instead, or returns `None` if `given` matches this parameter.
    fn wanted_for(&self, given: &Given) -> Option<String> {
        let element = self.declared.trim_end_matches(['*', ' ']);
        let (number, given_type) = (number_in(element), given.in_opencl());
        let rust = match number {
            Some((opencl, rust)) if opencl == element => rust.to_owned(),
            Some(_) => format!("{}{}", element[..1].to_uppercase(), &element[1..]),
            None => element.to_owned(),
        };
        let is_float = |name: &str| name.starts_with("float") || name.starts_with("double");
        let suits = match given_type.filter(|_| number.is_some()) {
            _ if self.form != given.form => false,
            // A struct or a typedef is checked later, by its size.
            None => {
                number.is_none()
                    || self.form != Form::Value
                    || given.element.contains(char::is_uppercase)
            }
            Some(name) if self.form == Form::Value => name == element,
            // A kernel may read a byte buffer as any type, and integers or floats as wider types of
            // the same kind.
            Some(name) if is_float(&name) || is_float(element) => {
                given.bytes == 1 || number_in(&name) == number
            }
            Some(_) => true,
        };
        (!suits).then(|| match self.form {
            Form::Value => format!("`{rust}`"),
            Form::Buffer => format!("`&Buffer<{rust}>`"),
            Form::Local => format!("`arg_local::<{rust}>(len)`"),
            Form::Image => "`&Image`".into(),
        })
    }
}

/// Says what is wrong with the first argument that does not suit its parameter.
fn check(kernel: &core::Kernel, given: &[Given]) -> Result<(), String> {
    let Ok(KernelInfoResult::NumArgs(count)) = core::get_kernel_info(kernel, KernelInfo::NumArgs)
    else {
        return Ok(());
    };
    let parameters: Vec<_> = (0..count).map_while(|index| Parameter::of(kernel, index)).collect();
    if count as usize != given.len() {
        let wanted = parameters.iter().map(|one| format!("{} {}", one.declared, one.name));
        let [wanted, got] = [wanted.collect(), Vec::from_iter(given.iter().map(Given::describe))];
        return Err(format!(
            "it has {count} parameter(s), but was given {} argument(s)\n  parameters: {}\n  arguments:  {}",
            given.len(),
            wanted.join(", "),
            got.join(", ").replace('`', "")
        ));
    }
    for (index, (parameter, given)) in (0..).zip(parameters.iter().zip(given)) {
        let Parameter { name, declared, .. } = parameter;
        let fault =
            format!("its parameter `{name}` is `{declared}`, but was given {}", given.describe());
        if let Some(wanted) = parameter.wanted_for(given) {
            return Err(format!("{fault}; pass {wanted}"));
        }
        if given.form == Form::Value
            && number_in(declared).is_none()
            && !has_size(kernel, index, declared, given.bytes)
        {
            return Err(format!("{fault}, whose {} bytes are another size", given.bytes));
        }
    }
    Ok(())
}

/// Whether the parameter `index`, which is the struct or typedef `declared`, has this many `bytes`.
fn has_size(kernel: &core::Kernel, index: u32, declared: &str, bytes: usize) -> bool {
    let driver_takes = |bytes: usize| {
        let zeros = vec![0_u8; bytes];
        // SAFETY: the pointer is to `bytes` bytes, which the driver copies.
        let value = unsafe { core::ArgVal::from_raw(bytes, zeros.as_ptr().cast(), false) };
        core::set_kernel_arg(kernel, index, value).is_ok()
    };
    // PoCL accepts an argument of any size, so there the size is checked with its compiler.
    // Oclgrind is not given a wrong size as a test, since it would report that as a program error.
    let is_oclgrind = |device: &core::DeviceId| {
        ocl::Device::from(*device).name().is_ok_and(|name| name.contains("Oclgrind"))
    };
    let is_simulated = kernel.devices().is_ok_and(|devices| devices.iter().any(is_oclgrind));
    let takes_any_size = || !is_simulated && driver_takes(bytes + 1);
    driver_takes(bytes)
        && !(takes_any_size() && size_differs(kernel, declared, bytes) == Some(true))
}

/// Compiles the kernel's source again, with a line that is an error unless the sizes agree.
fn size_differs(kernel: &core::Kernel, declared: &str, bytes: usize) -> Option<bool> {
    use ocl::enums::{ProgramBuildInfo, ProgramInfo};
    let ask = |query| core::get_kernel_info(kernel, query).ok();
    let (KernelInfoResult::Program(built), KernelInfoResult::Context(context)) =
        (ask(KernelInfo::Program)?, ask(KernelInfo::Context)?)
    else {
        return None;
    };
    let device = *built.devices().ok()?.first()?;
    let about = |program, query| {
        Some(core::get_program_build_info(program, device, query).ok()?.to_string())
    };
    let source = core::get_program_info(&built, ProgramInfo::Source).ok()?.to_string();
    let test = format!("\ntypedef char sizes_agree[sizeof({declared}) == {bytes} ? 1 : -1];\n");
    let trial =
        core::create_program_with_source(&context, &[CString::new(source + &test).ok()?]).ok()?;
    let options = CString::new(about(&built, ProgramBuildInfo::BuildOptions)?).ok()?;
    let _ = core::build_program(&trial, Some(&[device]), &options, None, None);
    Some(about(&trial, ProgramBuildInfo::BuildLog)?.contains("negative size"))
}
