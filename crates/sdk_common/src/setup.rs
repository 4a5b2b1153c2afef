//! What OpenCL needs from the system, and how to install it. The build script and `xtask`
//! include this file too, so it uses nothing but `std`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Where drivers register themselves on Linux.
pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

/// The start of the message of a run or a test that is skipped for lack of the simulator.
pub const NO_SIMULATOR: &str = "--explain and --sanitize need the simulator Oclgrind";

/// Something that can be installed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// The library that programs link to, and which finds the drivers.
    Loader,
    /// PoCL.
    CpuDriver,
    /// Oclgrind.
    Simulator,
    /// What building a plugin for Oclgrind needs.
    SimulatorHeaders,
}

/// Each package manager's command, with its packages for the loader and for PoCL.
const MANAGERS: [(&str, &str, &str); 4] = [
    ("apt-get install -y", "ocl-icd-libopencl1", "pocl-opencl-icd"),
    ("dnf install -y", "ocl-icd", "pocl"),
    ("pacman -S --needed --noconfirm", "ocl-icd", "pocl"),
    ("zypper install -y", "libOpenCL1", "pocl"),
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
        for part in parts {
            words.extend(match part {
                Part::Loader => vec![loader],
                Part::CpuDriver => vec![driver],
                // Of these systems, only Debian's family is known to package Oclgrind, and not every release.
                _ if words[0] != "apt-get" || !apt_has("oclgrind") => return None,
                Part::Simulator => vec!["oclgrind"],
                Part::SimulatorHeaders => vec!["liboclgrind-dev", "opencl-c-headers", "g++"],
            });
        }
        on_path(words[0]).then_some(words)
    })
}

fn apt_has(package: &str) -> bool {
    let answer = Command::new("apt-cache").args(["show", package]).output();
    answer.is_ok_and(|answer| answer.stdout.starts_with(b"Package:"))
}

/// How to install `parts` on this system, as the end of a sentence.
pub fn advice(parts: &[Part]) -> String {
    match install_command(parts) {
        Some(words) => format!("run `sudo {}`", words.join(" ")),
        None if matches!(parts, [Part::Simulator | Part::SimulatorHeaders, ..]) => {
            let apt = "apt's current lists have no package of it (Debian 13 has none, and Debian 12 has one), so ";
            let apt = if on_path("apt-get") { apt } else { "" };
            format!(
                "{apt}get it from Homebrew or Nix, or build it from https://github.com/jrprice/Oclgrind"
            )
        }
        None if cfg!(windows) => {
            "install your GPU's driver, or Intel's CPU Runtime for OpenCL".into()
        }
        None if cfg!(target_os = "macos") => {
            "run `xcode-select --install`; OpenCL and its drivers are part of macOS".into()
        }
        None => "install an OpenCL loader, and PoCL".into(),
    }
}

/// Whether a Rust program links to OpenCL with no help from us. On NixOS, for example, only the linker
/// knows where the loader is. The trial's files go in `folder`.
pub fn linker_finds_loader(folder: &Path) -> bool {
    let source = folder.join("trial.rs");
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    match env::var("CARGO_ENCODED_RUSTFLAGS") {
        Ok(flags) => rustc.args(flags.split_terminator('\x1f')),
        Err(_) => rustc.args(env::var("RUSTFLAGS").unwrap_or_default().split_whitespace()),
    };
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(["-lOpenCL", "--cap-lints=allow", "--out-dir"]).arg(folder).arg(&source);
    fs::write(source, "fn main() {}").is_ok()
        && rustc.output().is_ok_and(|done| done.status.success())
}

/// The OpenCL loader's file, on Windows and Linux.
pub fn find_loader() -> Option<PathBuf> {
    if cfg!(windows) {
        let loader = Path::new(&env::var_os("SystemRoot")?).join("System32/OpenCL.dll");
        return loader.is_file().then_some(loader);
    }
    find_library("libOpenCL.so.1").or_else(|| find_library("libOpenCL.so"))
}

/// A shared library on Linux, from where the C compiler or the dynamic linker would look.
pub fn find_library(name: &str) -> Option<PathBuf> {
    let output_of = |program: &str, option: &str| {
        let output = Command::new(program).arg(option).output().map(|output| output.stdout);
        String::from_utf8_lossy(&output.unwrap_or_default()).into_owned()
    };
    // The compiler answers with a full path if it finds the file, and with the bare name if not.
    let by_compiler = PathBuf::from(output_of("cc", &format!("-print-file-name={name}")).trim());
    // The linker's cache lists only each library's main name, so its folders are searched.
    // It also lists 32-bit libraries, which a 64-bit program cannot use.
    let cache = output_of("/sbin/ldconfig", "-p");
    let is_our_width = |line: &&str| cfg!(target_pointer_width = "32") || !line.contains("(libc6)");
    let cached = cache.lines().filter(is_our_width).filter_map(|line| line.split_once("=> "));
    let cached = cached.filter_map(|(_, path)| Some(Path::new(path).parent()?.to_path_buf()));
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(cached);
    let mut files = [by_compiler].into_iter().chain(folders.map(|folder| folder.join(name)));
    files.find(|file| file.is_absolute() && file.is_file())
}

/// Where the loader on Linux usually looks for drivers. This only helps to explain a missing device:
/// whether there is one is for the loader itself to say.
pub fn vendors() -> PathBuf {
    let variables = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().filter_map(env::var_os);
    let named = variables.into_iter().find(|path| !path.is_empty());
    named.map_or(SYSTEM_VENDORS.into(), PathBuf::from)
}

/// Each driver that is registered with the loader on Linux: the registering file and the library.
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
