//! Finding out what a kernel's type is, through its typedefs, and comparing it with the host's.

use std::ffi::CString;
use std::sync::LazyLock;

use ocl::enums::{KernelInfo, KernelInfoResult, ProgramBuildInfo, ProgramInfo};
use ocl::{Buffer, Context, Program, Queue, core};

use super::argument::Given;
use crate::program::cache::Cache;
use crate::timeline::OWN_KERNELS;

/// Each scalar type's name in OpenCL C, its name in Rust, and its size. Rust has no `half`.
const SCALARS: [(&str, &str, usize); 11] = [
    ("char", "i8", 1),
    ("uchar", "u8", 1),
    ("short", "i16", 2),
    ("ushort", "u16", 2),
    ("int", "i32", 4),
    ("uint", "u32", 4),
    ("long", "i64", 8),
    ("ulong", "u64", 8),
    ("float", "f32", 4),
    ("double", "f64", 8),
    ("half", "u16", 2),
];

/// A scalar or a vector.
#[derive(Clone, Copy)]
pub(super) struct Number {
    scalar: (&'static str, &'static str, usize),
    pub lanes: usize,
}

impl Number {
    fn all() -> impl Iterator<Item = Self> {
        SCALARS
            .into_iter()
            .flat_map(|scalar| [1, 2, 3, 4, 8, 16].map(|lanes| Self { scalar, lanes }))
    }

    fn in_opencl(self) -> String {
        let lanes = Some(self.lanes).filter(|&lanes| lanes > 1).map(|lanes| lanes.to_string());
        format!("{}{}", self.scalar.0, lanes.unwrap_or_default())
    }

    /// Such as `f32`, or `ocl`'s `Float4`.
    pub fn in_rust(self) -> String {
        let vector = self.in_opencl().replace("half", "ushort");
        match self.lanes {
            1 => self.scalar.1.into(),
            _ => vector[..1].to_uppercase() + &vector[1..],
        }
    }

    fn of(given: &Given) -> Option<Self> {
        let name = given.element().replace("size", &usize::BITS.to_string());
        let is_built_in = !given.path.contains("::") || given.path.starts_with("ocl");
        let is_it =
            |number: &Self| number.in_rust() == name || number.in_opencl() == name.to_lowercase();
        Self::all().find(is_it).filter(|_| is_built_in)
    }

    fn bytes(self) -> usize {
        self.scalar.2 * self.lanes.next_power_of_two()
    }
}

/// A type in a kernel.
#[derive(Clone, Copy)]
pub(super) struct Type {
    pub bytes: usize,
    /// `None` for a struct.
    pub number: Option<Number>,
    /// Whether the host's type is a shared struct that the program declares, and this is not it.
    is_another_struct: bool,
}

impl Type {
    /// Whether the host's value or element means the same as this. A pointer may group the same
    /// scalars into other vectors, unless the padding of a vector of 3 would move them.
    pub fn accepts(self, given: &Given, is_pointer: bool) -> bool {
        match self.number.zip(Number::of(given)) {
            Some((own, hosts)) if own.scalar.1 != hosts.scalar.1 => false,
            Some((own, hosts)) if is_pointer && own.lanes != 3 && hosts.lanes != 3 => true,
            _ => self.bytes == given.bytes && !self.is_another_struct,
        }
    }
}

/// The type that each name stands for in `kernel`'s program. A typedef or a struct stays unknown in a
/// program that was not built from source.
pub(super) fn resolve(
    kernel: &core::Kernel,
    questions: &[(Option<String>, &Given)],
) -> Vec<Option<Type>> {
    let built_in = |name: &str| Number::all().find(|number| number.in_opencl() == name);
    let (mut types, mut unknown, mut probe) = (Vec::new(), Vec::new(), String::new());
    for (name, given) in questions {
        let number = name.as_deref().and_then(built_in);
        if let (Some(name), None) = (name, number) {
            probe += &probe_lines(name, given);
            unknown.push(types.len());
        }
        types.push(number.map(|one| Type { bytes: one.bytes(), number, is_another_struct: false }));
    }
    let answers =
        if unknown.is_empty() { None } else { run_probe(kernel, &probe, 3 * unknown.len()) };
    for (index, answer) in unknown.into_iter().zip(answers.unwrap_or_default().chunks(3)) {
        let number = (answer[1] as usize).checked_sub(1).and_then(|at| Number::all().nth(at));
        types[index] =
            Some(Type { bytes: answer[0] as usize, number, is_another_struct: answer[2] != 0 });
    }
    types
}

/// OpenCL C that writes three answers about the type `name`: its size, its place among the numbers
/// counted from 1, and `is_another_struct`.
fn probe_lines(name: &str, given: &Given) -> String {
    let is = |other: &str| format!("__builtin_types_compatible_p({name}, {other})");
    let places_of = |is_double: bool| -> String {
        let numbers = Number::all().zip(1..).filter(|(number, _)| number.scalar.0 != "half");
        let numbers = numbers.filter(|(number, _)| (number.scalar.0 == "double") == is_double);
        numbers.map(|(number, place)| format!(" + {place} * {}", is(&number.in_opencl()))).collect()
    };
    let (others, doubles) = (places_of(false), places_of(true));
    let host = given.element().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!(
        "*sdk_answer++ = sizeof({name});\n\
         *sdk_answer++ = 0 {others}\n#ifdef cl_khr_fp64\n{doubles}\n#endif\n;\n\
         *sdk_answer++ = 0\n#ifdef SHARED_STRUCT_{host}\n+ !{}\n#endif\n;\n",
        is(&host)
    )
}

/// Builds `kernel`'s source again with one more kernel, whose body is `lines`, and runs that.
fn run_probe(kernel: &core::Kernel, lines: &str, count: usize) -> Option<Vec<u32>> {
    static ANSWERS: LazyLock<Cache<Option<Vec<u32>>>> = LazyLock::new(Cache::default);

    let ask = |query| core::get_kernel_info(kernel, query).ok();
    let (KernelInfoResult::Program(built), KernelInfoResult::Context(context)) =
        (ask(KernelInfo::Program)?, ask(KernelInfo::Context)?)
    else {
        return None;
    };
    let (context, device) = (Context::from(context), *built.devices().ok()?.first()?);
    let options = core::get_program_build_info(&built, device, ProgramBuildInfo::BuildOptions)
        .ok()?
        .to_string();
    let source = core::get_program_info(&built, ProgramInfo::Source).ok()?.to_string();
    if source.is_empty() {
        return None;
    }
    let name = format!("{OWN_KERNELS}types");
    let source = format!("{source}\nkernel void {name}(global uint *sdk_answer)\n{{\n{lines}}}\n");

    let run = || {
        let program =
            core::create_program_with_source(&context, &[CString::new(&*source).ok()?]).ok()?;
        let options = CString::new(format!("{options} -w")).ok()?;
        core::build_program(&program, Some(&[device]), &options, None, None).ok()?;
        // This has a queue of its own, so that it does not wait for the caller's commands.
        let (program, queue) =
            (Program::from(program), Queue::new(&context, device.into(), None).ok()?);
        let mut answers = vec![0; count];
        let buffer = Buffer::builder().queue(queue.clone()).len(count).build().ok()?;
        buffer.write(&answers).enq().ok()?;
        let probe =
            ocl::Kernel::builder().program(&program).name(&name).arg(&buffer).build().ok()?;
        // SAFETY: one work-item writes `count` answers.
        unsafe { probe.cmd().queue(&queue).global_work_size(1).local_work_size(1).enq().ok()? };
        buffer.read(&mut answers).enq().ok().map(|()| answers)
    };
    ANSWERS.get_or_make(format!("{device:?} {options} {source}"), || Ok(run())).ok()?
}
