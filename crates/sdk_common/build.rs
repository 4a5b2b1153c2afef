//! Lets a program link to OpenCL where only a driver is installed.
//!
//! A driver brings the loader, `libOpenCL.so.1` or `OpenCL.dll`. The linker asks for another file,
//! which comes with a development package. This script makes that file.

#[allow(dead_code, reason = "the library and xtask use the rest")]
#[path = "src/setup.rs"]
mod setup;

use std::path::{Path, PathBuf};
use std::{env, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/setup.rs");
    println!("cargo::rerun-if-changed=OpenCL.def");
    let folder = PathBuf::from(variable("OUT_DIR"));
    match &*variable("CARGO_CFG_TARGET_OS") {
        // The names in a 32-bit import library hold each function's argument size, which the list lacks.
        "windows" if variable("CARGO_CFG_TARGET_POINTER_WIDTH") == "64" => import_library(&folder)?,
        #[cfg(target_os = "linux")]
        "linux" if variable("HOST") == variable("TARGET") => link_name(&folder)?,
        _ => return Ok(()),
    }
    println!("cargo::rustc-link-search=native={}", folder.display());
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).expect("cargo sets it")
}

/// Makes `libOpenCL.so`, as a link to the loader.
#[cfg(target_os = "linux")]
fn link_name(folder: &Path) -> io::Result<()> {
    let link = folder.join("libOpenCL.so");
    let _ = std::fs::remove_file(&link);
    let Some(loader) = setup::find_loader() else {
        if setup::linker_finds_loader(folder) {
            return Ok(());
        }
        let fix = setup::advice(&[setup::Part::Loader, setup::Part::CpuDriver]);
        println!("cargo::warning=the OpenCL loader is missing, so linking will fail; {fix}");
        // A path that never exists makes cargo look again at the next build.
        println!("cargo::rerun-if-changed=look-again");
        return Ok(());
    };
    println!("cargo::rerun-if-changed={}", loader.display());
    std::os::unix::fs::symlink(loader, link)
}

/// Makes the import library, which tells the linker what `OpenCL.dll` exports.
#[cfg(windows)]
fn import_library(folder: &Path) -> io::Result<()> {
    use implib::{Flavor, ImportLibrary, MachineType};
    let (flavor, name) = match &*variable("CARGO_CFG_TARGET_ENV") {
        "msvc" => (Flavor::Msvc, "OpenCL.lib"),
        _ => (Flavor::Gnu, "libOpenCL.a"),
    };
    let machine = match &*variable("CARGO_CFG_TARGET_ARCH") {
        "aarch64" => MachineType::ARM64,
        _ => MachineType::AMD64,
    };
    let library = ImportLibrary::new(include_str!("OpenCL.def"), machine, flavor)?;
    library.write_to(&mut std::fs::File::create(folder.join(name))?)
}

/// Makes the import library in a cross build with MinGW, whose `dlltool` rustc needs anyway. Taking
/// `implib` here too would lengthen the first build of everyone who is not on Windows.
#[cfg(not(windows))]
fn import_library(folder: &Path) -> io::Result<()> {
    if variable("TARGET") != "x86_64-pc-windows-gnu" {
        return Ok(());
    }
    let mut dlltool = std::process::Command::new("x86_64-w64-mingw32-dlltool");
    dlltool.args(["--input-def", "OpenCL.def", "--temp-prefix"]).arg(folder.join("import"));
    match dlltool.arg("--output-lib").arg(folder.join("libOpenCL.a")).status() {
        Ok(status) if status.success() => {}
        _ => println!("cargo::warning=MinGW's dlltool made no import library for OpenCL.dll"),
    }
    Ok(())
}
