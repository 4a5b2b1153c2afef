//! Asking the OpenCL loader what it finds, without building anything.

use std::ffi::c_void;
use std::process::Command;
use std::ptr::null_mut;

use anyhow::{Result, bail};
use libloading::Library;
use serde::{Deserialize, Serialize};

use crate::process::print_line;
use crate::workspace::Extra;

/// The hidden command that prints the [`Found`] of this machine.
pub const COMMAND: &str = "ask-loader";

const LIBRARY: &str = if cfg!(windows) {
    "OpenCL.dll"
} else if cfg!(target_os = "macos") {
    "/System/Library/Frameworks/OpenCL.framework/OpenCL"
} else {
    "libOpenCL.so.1"
};

const CL_DEVICE_TYPE_GPU: u64 = 4;
const CL_PLATFORM_NAME: u32 = 0x902;

#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    /// The name of each platform.
    pub platforms: Vec<String>,
    gpus: u32,
}

/// `None` if the loader cannot be opened, or a driver crashes. The question is asked in a process of its own.
pub fn ask() -> Option<Found> {
    let answer = Command::new(std::env::current_exe().ok()?).arg(COMMAND).output().ok()?;
    answer.stdout.split(|&byte| byte == b'\n').find_map(|line| serde_json::from_slice(line).ok())
}

/// Fails if the samples are told to use a GPU and there is none. Their build would take minutes to say so.
pub fn require_wanted_gpu(extra: &Extra) -> Result<()> {
    let line = Vec::from_iter(extra.args.iter().map(|arg| arg.to_string_lossy())).join("=");
    let wants_gpu = line.rsplit_once("--device=").is_some_and(|(_, kind)| kind.starts_with("gpu"));
    if wants_gpu && ask().is_some_and(|found| found.gpus == 0) {
        bail!(
            "no OpenCL GPU was found; install its vendor's OpenCL driver, or run `cargo xtask doctor`"
        );
    }
    Ok(())
}

pub fn answer() -> Result<()> {
    type Handle = *mut c_void;
    type GetPlatforms = unsafe extern "system" fn(u32, *mut Handle, *mut u32) -> i32;
    type GetInfo = unsafe extern "system" fn(Handle, u32, usize, *mut u8, *mut usize) -> i32;
    type GetDevices = unsafe extern "system" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32;

    let (mut found, mut platforms, mut count) = (Found::default(), [null_mut(); 64], 0);
    // SAFETY: the signatures are the specification's, and each list has the length that is given. A
    // driver may have started threads, so the loader is never unloaded.
    unsafe {
        let loader = Box::leak(Box::new(Library::new(LIBRARY)?));
        loader.get::<GetPlatforms>(b"clGetPlatformIDs")?(64, platforms.as_mut_ptr(), &mut count);
        for &platform in platforms.iter().take(count as usize) {
            let (mut name, mut gpus) = ([0; 256], 0);
            loader.get::<GetInfo>(b"clGetPlatformInfo")?(
                platform,
                CL_PLATFORM_NAME,
                256,
                name.as_mut_ptr(),
                null_mut(),
            );
            loader.get::<GetDevices>(b"clGetDeviceIDs")?(
                platform,
                CL_DEVICE_TYPE_GPU,
                0,
                null_mut(),
                &mut gpus,
            );
            found.platforms.push(String::from_utf8_lossy(&name).trim_end_matches('\0').into());
            found.gpus += gpus;
        }
    }
    print_line(serde_json::to_string(&found)?);
    Ok(())
}
