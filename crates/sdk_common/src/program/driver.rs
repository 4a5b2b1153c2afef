//! The OpenCL calls of a build. They go through `ocl::core`, because `ocl`'s own builder shifts
//! line numbers, shows only one device's log, and treats a failure with an empty log as success.

use std::ffi::{CString, c_void};

use ocl::core::{self, ProgramBuildStatus, Status};
use ocl::enums::{ProgramBuildInfo, ProgramBuildInfoResult, ProgramInfo, ProgramInfoResult};
use ocl::{Context, Program, ffi};

use crate::{DeviceInfo, Error, Result};

/// What a driver can make a program from.
#[derive(Debug)]
pub enum Image {
    /// Text for the driver's own compiler.
    Source(String),
    /// One binary for each device, in the driver's own format.
    Binaries(Vec<Vec<u8>>),
    /// An intermediate language: SPIR-V.
    Il(Vec<u8>),
}

/// Builds `image`, and returns the program with each device's log.
pub(crate) fn build(
    context: &Context,
    devices: &[&DeviceInfo],
    file: &str,
    image: &Image,
    options: &str,
) -> Result<(Program, Vec<String>)> {
    let ids: Vec<_> = devices.iter().map(|device| device.id).collect();
    let program = Program::from(match image {
        Image::Source(text) => core::create_program_with_source(context, &[c_text(text, file)?])?,
        Image::Binaries(binaries) => {
            let binaries: Vec<_> = binaries.iter().map(Vec::as_slice).collect();
            core::create_program_with_binary(context, &ids, &binaries)?
        }
        Image::Il(bytes) => create_with_il(context, devices[0], bytes)?,
    });
    let c_options = c_text(options, "--flags")?;
    let outcome = core::build_program(&program, Some(&ids), &c_options, None, None);

    let mut logs = Vec::new();
    for device in devices {
        let log = match program.build_info(device.id, ProgramBuildInfo::BuildLog) {
            Ok(ProgramBuildInfoResult::BuildLog(log)) => log.trim().to_owned(),
            _ => String::new(),
        };
        let log = if let Image::Source(text) = image { with_true_places(&log, text) } else { log };
        let status = outcome.as_ref().err().and_then(|error| error.api_status());
        if status == Some(Status::CL_INVALID_BUILD_OPTIONS) {
            let message = format!("{} refuses the build options `{}`", device.name, options.trim());
            return Err(Error::Input(format!("{message}\n{log}").trim_end().into()));
        }
        let state = program.build_info(device.id, ProgramBuildInfo::BuildStatus)?;
        if !matches!(state, ProgramBuildInfoResult::BuildStatus(ProgramBuildStatus::Success)) {
            let log = if log.is_empty() { "the driver gave no log".into() } else { log };
            return Err(Error::Build { file: file.into(), device: device.name.clone(), log });
        }
        logs.push(log);
    }
    outcome?;
    Ok((program, logs))
}

/// NVIDIA's compiler ignores `#line` in its messages, and calls the whole `source` `<kernel>`. This puts
/// the file and the line of the nearest `#line` mark in place of each `<kernel>:LINE`.
fn with_true_places(log: &str, source: &str) -> String {
    let true_place = |part: &str| {
        let (number, rest) = part.split_once(':')?;
        let earlier =
            Vec::from_iter(source.lines().take(number.parse::<usize>().ok()?.checked_sub(1)?));
        let mut marks = earlier.iter().rev().enumerate();
        let (distance, mark) =
            marks.find_map(|(distance, line)| Some((distance, line.strip_prefix("#line ")?)))?;
        let (first, file) = mark.split_once(' ')?;
        Some(format!(
            "{}:{}:{rest}",
            file.trim_matches('"'),
            first.parse::<usize>().ok()? + distance
        ))
    };
    let mut parts = log.split("<kernel>:");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |all, part| all + &true_place(part).unwrap_or(format!("<kernel>:{part}")))
}

/// The binary of a program that was built for one device.
pub(crate) fn binary(program: &Program) -> Result<Vec<u8>> {
    match program.info(ProgramInfo::Binaries)? {
        ProgramInfoResult::Binaries(binaries) => binaries.into_iter().find(|b| !b.is_empty()),
        _ => None,
    }
    .ok_or_else(|| Error::Unavailable("this driver gives out no program binaries".into()))
}

fn c_text(text: &str, subject: &str) -> Result<CString> {
    CString::new(text)
        .map_err(|_| Error::Input(format!("{subject} is not text: it has a NUL byte")))
}

/// Looks the entry point up at run time. Linking to it would fail where the loader is older
/// than OpenCL 2.1, as on macOS.
fn create_with_il(context: &Context, device: &DeviceInfo, il: &[u8]) -> Result<core::Program> {
    type Create =
        unsafe extern "system" fn(ffi::cl_context, *const u8, usize, *mut i32) -> ffi::cl_program;
    const NAME: &str = "clCreateProgramWithILKHR";

    // SAFETY: the platform is valid.
    let address =
        unsafe { core::get_extension_function_address_for_platform(&device.platform, NAME, None) }
            .map_err(|_| Error::Unavailable(format!("{} has no {NAME}", device.driver)))?;
    let mut status = 0;
    // SAFETY: `Create` is the signature that cl_khr_il_program gives, and `il` is as long as said.
    let program = unsafe {
        let create = std::mem::transmute::<*mut c_void, Create>(address);
        create(context.as_ptr(), il.as_ptr(), il.len(), &mut status)
    };
    if status != ffi::CL_SUCCESS {
        return Err(Error::of_call(NAME, status));
    }
    // SAFETY: the driver has just made this program, and nothing else owns it.
    Ok(unsafe { core::Program::from_raw_create_ptr(program) })
}

#[test]
fn nvidias_places_become_those_of_the_files() {
    let source = "#line 1 \"a.cl\"\none\n#line 1 \"b.h\"\nb\n#line 3 \"a.cl\"\nthree\nfour\n";
    let log = with_true_places("<kernel>:4:2: error\n<kernel>:7:1: note\n<kernel>:1:1:", source);
    assert_eq!(log, "b.h:1:2: error\na.cl:4:1: note\n<kernel>:1:1:");
}
