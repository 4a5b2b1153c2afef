//! What OpenCL needs from the system, and how to install it. The build script and `xtask`
//! include this file too, so it uses nothing but `std`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Where drivers register themselves on Linux.
pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

/// Something that can be installed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// The library that programs link to, and which finds the drivers.
    Loader,
    /// PoCL.
    CpuDriver,
}

/// Each package manager's command, with its packages for the loader and for PoCL.
const MANAGERS: [(&str, &str, &str); 5] = [
    ("apt-get install -y", "ocl-icd-opencl-dev", "pocl-opencl-icd"),
    ("dnf install -y", "ocl-icd-devel", "pocl"),
    ("pacman -S --needed --noconfirm", "ocl-icd", "pocl"),
    ("zypper install -y", "ocl-icd-devel", "pocl"),
    ("apk add", "opencl-icd-loader-dev", "pocl"),
];

/// Whether `program` is on the `PATH`.
pub fn on_path(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

/// The command that installs `parts`, where this system has a package manager that we know.
pub fn install_command(parts: &[Part]) -> Option<Vec<&'static str>> {
    MANAGERS.iter().find_map(|&(command, loader, driver)| {
        let mut words: Vec<_> = command.split(' ').collect();
        words.extend(parts.iter().map(|part| match part {
            Part::Loader => loader,
            Part::CpuDriver => driver,
        }));
        on_path(words[0]).then_some(words)
    })
}

/// How to install `parts` on this system, as the end of a sentence.
pub fn advice(parts: &[Part]) -> String {
    match install_command(parts) {
        Some(words) => format!("run `sudo {}`", words.join(" ")),
        None if cfg!(windows) => "install your GPU's driver, run `vcpkg install opencl`, and add \
                                  vcpkg's installed\\x64-windows\\lib folder to LIB"
            .into(),
        None if cfg!(target_os = "macos") => {
            "run `xcode-select --install`; OpenCL and its drivers are part of macOS".into()
        }
        None => "install an OpenCL loader with its development files, and PoCL".into(),
    }
}

/// Whether the linker will find the OpenCL library.
pub fn can_link() -> bool {
    if cfg!(target_os = "macos") {
        return true;
    }
    if cfg!(windows) {
        // `ocl` adds the vendor SDKs' folders to those in LIB.
        let sdks = ["CUDA_PATH", "INTELOCLSDKROOT", "AMDAPPSDKROOT"];
        let lib = env::var_os("LIB").unwrap_or_default();
        return sdks.iter().any(|name| env::var_os(name).is_some())
            || env::split_paths(&lib).any(|folder| folder.join("OpenCL.lib").is_file());
    }
    // The compiler answers with a full path if it finds the file, and the bare name if not.
    let answer = Command::new("cc").arg("-print-file-name=libOpenCL.so").output();
    answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_file())
}

/// Where the loader on Linux looks for drivers.
pub fn vendors() -> PathBuf {
    let named = env::var_os("OCL_ICD_VENDORS").filter(|path| !path.is_empty());
    named.map_or(SYSTEM_VENDORS.into(), PathBuf::from)
}

/// Each driver that the loader on Linux is told of: by which file, and its library.
pub fn registered_drivers() -> Vec<(PathBuf, String)> {
    if !cfg!(target_os = "linux") {
        return Vec::new();
    }
    let named = env::var("OCL_ICD_FILENAMES").unwrap_or_default();
    let named = named.split(':').filter(|name| !name.is_empty());
    let named = named.map(|library| ("OCL_ICD_FILENAMES".into(), library.into()));
    drivers_in(vendors()).into_iter().chain(named).collect()
}

/// Whether PoCL is installed, even if `OCL_ICD_VENDORS` hides it.
pub fn has_pocl() -> bool {
    let mut drivers = registered_drivers().into_iter().chain(drivers_in(SYSTEM_VENDORS.into()));
    drivers.any(|(_, library)| library.contains("pocl"))
}

fn drivers_in(place: PathBuf) -> Vec<(PathBuf, String)> {
    let mut files: Vec<_> = match place.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![place],
    };
    files.retain(|file| file.extension() == Some(OsStr::new("icd")));
    files.sort();
    let with_library = |file: PathBuf| {
        let library = fs::read_to_string(&file).ok()?.trim().to_owned();
        Some((file, library))
    };
    files.into_iter().filter_map(with_library).collect()
}
