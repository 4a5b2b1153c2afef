//! Finds out why a registered driver provides no device. The OpenCL loader skips such a driver
//! silently, so this module opens each driver's library itself.

use std::ffi::{c_char, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::{env, fs};

use libloading::Library;

use super::discover::PlatformInfo;
use crate::setup;

/// A sentence for each driver that does not load, or loads and shows no device.
pub(crate) fn problems(platforms: &[PlatformInfo]) -> Vec<String> {
    let mut problems = Vec::new();
    for (file, library) in setup::registered_drivers() {
        match count_platforms(&library) {
            Err(cause) => problems.push(format!(
                "the driver {library} is registered, but it does not load ({cause}); {} names it, \
                 so reinstall the driver or remove that entry",
                file.display()
            )),
            Ok(0) => problems.push(shows_no_device(&library, None)),
            Ok(_) => {}
        }
    }
    let empty = platforms.iter().filter(|platform| platform.devices.is_empty());
    problems.extend(empty.map(|empty| shows_no_device(&empty.name, empty.fault.as_deref())));
    problems
}

/// Asks a driver for its platforms as the loader does, through `cl_khr_icd`.
fn count_platforms(library: &str) -> Result<usize, String> {
    type FindFunction = unsafe extern "system" fn(*const c_char) -> Option<ListPlatforms>;
    type ListPlatforms = unsafe extern "system" fn(u32, *mut *mut c_void, *mut u32) -> i32;

    let with_cause = |error: libloading::Error| error.to_string();
    // SAFETY: the loader has already opened this library, or tried to. The two signatures are the
    // specification's. A driver may have started threads, so it is never unloaded.
    let list_platforms = unsafe {
        let library = Box::leak(Box::new(Library::new(library).map_err(with_cause)?));
        let find = library.get::<FindFunction>(b"clGetExtensionFunctionAddress\0");
        find.map_err(with_cause)?(c"clIcdGetPlatformIDsKHR".as_ptr())
    };
    let list_platforms = list_platforms.ok_or("it is not an OpenCL driver")?;
    let mut count = 0;
    // SAFETY: with a list of length 0, the call writes only the count.
    let status = unsafe { list_platforms(0, null_mut(), &mut count) };
    Ok(if status == ocl::ffi::CL_SUCCESS { count as usize } else { 0 })
}

/// `driver` is a platform's name or a library's.
fn shows_no_device(driver: &str, fault: Option<&str>) -> String {
    let is = |word| driver.to_lowercase().contains(word);
    let cause = if is("pocl") || is("portable computing") {
        pocl_cause()
    } else if is("rusticl") {
        "name your card's Mesa driver in RUSTICL_ENABLE, such as radeonsi or iris".into()
    } else if is("nvidia") {
        "check that `nvidia-smi` sees the card, and that CUDA_VISIBLE_DEVICES does not hide it"
            .into()
    } else {
        "its card may be absent, or you may lack access to it (on Linux, the `render` group)".into()
    };
    let fault = fault.map(|fault| format!(" ({fault})")).unwrap_or_default();
    format!("the driver {driver} loads, but shows no device{fault}; {cause}")
}

fn pocl_cause() -> String {
    let folder = |variable| env::var_os(variable).filter(|v| !v.is_empty()).map(PathBuf::from);
    let cache = folder("POCL_CACHE_DIR")
        .or_else(|| Some(folder("XDG_CACHE_HOME")?.join("pocl")))
        .or_else(|| Some(folder("HOME")?.join(".cache/pocl")));
    match (cache, env::var("POCL_DEVICES")) {
        (Some(cache), _) if !is_writable(&cache) => format!(
            "it cannot write its cache in {}, so set POCL_CACHE_DIR to a folder that you can write",
            cache.display()
        ),
        (_, Ok(names)) => format!("POCL_DEVICES is `{names}`, so unset it"),
        _ => "run with POCL_DEBUG=error to see why".into(),
    }
}

fn is_writable(folder: &Path) -> bool {
    let trial = folder.join(format!("trial-{}", std::process::id()));
    fs::create_dir_all(&trial).and_then(|()| fs::remove_dir(&trial)).is_ok()
}
