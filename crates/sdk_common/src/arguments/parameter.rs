//! A kernel's parameters, and which arguments suit them.

use ocl::core::{self, KernelArgAddressQualifier as Space};
use ocl::enums::{KernelArgInfo, KernelArgInfoResult, KernelInfo, KernelInfoResult};
use ocl::ffi;

use super::argument::{Form, Given};
use super::types::{self, Number, Type};
use crate::device::contexts::MIXED;

/// A parameter as the kernel declares it.
#[derive(Debug)]
pub(super) struct Parameter {
    name: String,
    /// Its form and its type, such as `float*`. A driver may not know them for a binary.
    declared: Option<(Form, String)>,
}

fn count(kernel: &core::Kernel) -> Option<u32> {
    match core::get_kernel_info(kernel, KernelInfo::NumArgs) {
        Ok(KernelInfoResult::NumArgs(count)) => Some(count),
        _ => None,
    }
}

/// Whether one of the kernel's parameters is an image.
pub(crate) fn takes_an_image(kernel: &core::Kernel) -> bool {
    let mut parameters = (0..count(kernel).unwrap_or(0)).map(|index| Parameter::of(kernel, index));
    parameters.any(|parameter| matches!(parameter.declared, Some((Form::Image, _))))
}

impl Parameter {
    /// The kernel's parameters, if there is one for each of the `given` arguments.
    pub fn all(kernel: &core::Kernel, given: &[Given]) -> Result<Vec<Self>, String> {
        let count = count(kernel).ok_or("the driver does not say how many parameters it has")?;
        let parameters = Vec::from_iter((0..count).map(|index| Self::of(kernel, index)));
        if parameters.len() == given.len() {
            return Ok(parameters);
        }
        let declare = |one: &Self| Some(format!("{} {}", one.declared.as_ref()?.1, one.name));
        Err(format!(
            "it has {count} parameter(s), but was given {} argument(s)\n  parameters: {}\n  arguments:  {}",
            given.len(),
            Vec::from_iter(parameters.iter().filter_map(declare)).join(", "),
            Vec::from_iter(given.iter().map(Given::to_string)).join(", ").replace('`', "")
        ))
    }

    fn of(kernel: &core::Kernel, index: u32) -> Self {
        use KernelArgInfoResult::{AccessQualifier, AddressQualifier, Name, TypeName};
        let ask = |query| core::get_kernel_arg_info(kernel, index, query, None).ok();
        let (Some(Name(name)), Some(TypeName(declared)), Some(AddressQualifier(space))) = (
            ask(KernelArgInfo::Name),
            ask(KernelArgInfo::TypeName),
            ask(KernelArgInfo::AddressQualifier),
        ) else {
            return Self { name: format!("number {index}"), declared: None };
        };
        // A typedef can hide a `*` or an image's type, but not an address space or `read_only`.
        let is_image = matches!(ask(KernelArgInfo::AccessQualifier),
            Some(AccessQualifier(access)) if access as u32 != ffi::CL_KERNEL_ARG_ACCESS_NONE);
        let form = match space {
            _ if is_image && !declared.ends_with('*') => Form::Image,
            _ if declared == "sampler_t" => Form::Sampler,
            Space::Private => Form::Value,
            Space::Local => Form::Local,
            _ => Form::Buffer,
        };
        Self { name, declared: Some((form, declared.replace("unsigned ", "u"))) }
    }

    /// Where the driver does not describe the parameter, a new argument must be like the `first`.
    pub fn require_form_of(&self, first: &Given, given: &Given) -> Result<(), String> {
        let is_alike =
            given.form == first.form && (given.path == first.path || given.is_reinterpreted);
        match self.declared.is_some() || is_alike {
            true => Ok(()),
            false => {
                Err(format!("its parameter {} was first given {first}, and now {given}", self.name))
            }
        }
    }

    /// The OpenCL C type to compare with the element of `given`, if that is to be compared.
    fn element_for(&self, given: &Given) -> Option<String> {
        let (form, declared) = self.declared.as_ref()?;
        match declared.strip_suffix('*').map(str::trim_end) {
            _ if given.is_reinterpreted || matches!(form, Form::Image | Form::Sampler) => None,
            Some("void") => None,
            Some(element) => Some(element.into()),
            None if *form == Form::Value => Some(declared.clone()),
            None => Some(format!("__typeof__(*({declared})0)")),
        }
    }

    /// Says what is wrong with `given`. `element` is the type of the value or of what it points to.
    fn fault(&self, given: &Given, element: Option<Type>) -> Option<String> {
        let (form, declared) = self.declared.as_ref()?;
        let suits = |element: Type| element.accepts(given, *form != Form::Value);
        if *form == given.form && element.is_none_or(suits) {
            return None;
        }
        let mut fault =
            format!("its parameter `{}` is `{declared}`, but was given {given}", self.name);
        let rust = element.and_then(|element| element.number).map(Number::in_rust);
        fault.extend(match (form, rust) {
            (Form::Image, _) => Some("; pass `&Image`".into()),
            (Form::Sampler, _) => Some("; pass `&Sampler`".into()),
            (Form::Value, rust) => rust.map(|rust| format!("; pass `{rust}`")),
            (Form::Buffer, rust) => rust.map(|rust| format!("; pass `&Buffer<{rust}>`")),
            (Form::Local, rust) => {
                Some(format!("; pass `arg_local::<{}>(len)`", rust.unwrap_or("T".into())))
            }
        });
        let Some(element) = element.filter(|_| *form == given.form) else { return Some(fault) };
        if element.bytes != given.bytes {
            let (device, host) = (element.bytes, given.bytes);
            fault +=
                &format!("\n  The type has {device} bytes in the kernel, and {host} on the host.");
        }
        if element.number.is_some_and(|number| number.lanes == 3) {
            fault += "\n  A vector of 3 is padded to the size of a vector of 4. For packed triples, take a \
                      pointer to single numbers, and use `vload3` and `vstore3`.";
        } else if element.number.is_none() {
            fault +=
                "\n  `shared_struct!` declares a struct once, for both the host and the kernel.";
        }
        if *form == Form::Buffer {
            fault += "\n  If the kernel is meant to read the bytes as another type, pass `reinterpret(&buffer)`.";
        }
        Some(fault)
    }
}

/// Says what is wrong with the first argument that does not suit its parameter, or is not in `context`.
pub(super) fn check(
    kernel: &core::Kernel,
    context: usize,
    pairs: &[(&Parameter, &Given)],
) -> Result<(), String> {
    let questions = pairs.iter().map(|&(parameter, given)| (parameter.element_for(given), given));
    let elements = types::resolve(kernel, &Vec::from_iter(questions));
    for (&(parameter, given), element) in pairs.iter().zip(elements) {
        if given.context.is_some_and(|own| own != context) {
            let fix = "make it with the kernel's queue";
            return Err(format!("it and the {given} for `{}` {MIXED}; {fix}", parameter.name));
        }
        parameter.fault(given, element).map_or(Ok(()), Err)?;
    }
    Ok(())
}
