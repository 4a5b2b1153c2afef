//! Compiling C++ for OpenCL with the clang on this machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sdk_common::{Compiler, Error, Result};

use crate::{Route, SOURCE};

/// The clang versions to look for, starting at the first that supports C++ for OpenCL 2021.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=40;

/// Where systems put libclc, which has OpenCL's built-in functions for PTX.
const LIBCLC_FOLDERS: [&str; 4] =
    ["/usr/lib/clc", "/usr/lib64/clc", "/usr/share/clc", "/usr/local/share/clc"];

pub fn arguments(route: Route) -> &'static str {
    match route {
        Route::Ptx => "-cl-std=clc++1.0 -target nvptx64-nvidia-nvcl -march=sm_50 -nogpulib -O2 -S",
        _ => "-cl-std=clc++2021 -target spir64 -O2 -emit-llvm -c",
    }
}

/// The image of `source` for `route`. [`Error::Unavailable`] names a tool that is missing.
pub fn compile(route: Route, source: &str, flags: &str, compiler: &Compiler) -> Result<Vec<u8>> {
    let missing = |what: &str| Error::Unavailable(format!("needs {what} for edited source"));
    // A driver cannot read bitcode from an LLVM newer than its own, so the oldest clang is safest.
    let mut suffixes: Vec<_> =
        VERSIONS.map(|version| format!("-{version}")).chain([String::new()]).collect();
    let clang = match env::var_os("CLANG") {
        Some(path) => PathBuf::from(path),
        None => find("clang", &mut suffixes)
            .ok_or_else(|| missing("clang 14 or later (Debian: clang)"))?,
    };

    let folder = tempfile::tempdir().map_err(Error::io("make a temporary folder"))?;
    let [input, mut output] = [SOURCE, "clang.out"].map(|name| folder.path().join(name));
    fs::write(&input, source).map_err(Error::io("write a temporary file"))?;
    let mut command = Command::new(clang);
    command.args(arguments(route).split(' ')).args(flags.split_whitespace());
    if route == Route::Ptx {
        let folders = env::var_os("LIBCLC")
            .map(PathBuf::from)
            .into_iter()
            .chain(LIBCLC_FOLDERS.map(PathBuf::from));
        let libclc =
            folders.map(|folder| folder.join("nvptx64--nvidiacl.bc")).find(|file| file.is_file());
        command.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]);
        command
            .arg(libclc.ok_or_else(|| missing("libclc (Debian: libclc-15, or clang's version)"))?);
    }
    // The source goes to standard input, so that the image does not contain the temporary path.
    let text = fs::File::open(&input).map_err(Error::io("read a temporary file"))?;
    run(command.args(["-x", "clcpp", "-", "-o"]).arg(&output).stdin(text), compiler)?;

    if route == Route::Spirv {
        let translator = find("llvm-spirv", &mut suffixes)
            .ok_or_else(|| missing("llvm-spirv (Debian: llvm-spirv-15, or clang's version)"))?;
        let bitcode = std::mem::replace(&mut output, folder.path().join("image.spv"));
        run(
            Command::new(translator)
                .arg("--spirv-max-version=1.0")
                .arg(bitcode)
                .arg("-o")
                .arg(&output),
            compiler,
        )?;
    }
    fs::read(output).map_err(Error::io("read the compiled kernel"))
}

/// The first of `name` with each suffix that is on the `PATH`. Earlier suffixes are dropped, so
/// that a later tool is not older than this one.
fn find(name: &str, suffixes: &mut Vec<String>) -> Option<PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH")?).collect();
    let (index, path) = suffixes.iter().enumerate().find_map(|(index, suffix)| {
        let file = format!("{name}{suffix}{}", env::consts::EXE_SUFFIX);
        Some((index, folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file())?))
    })?;
    if !suffixes[index].is_empty() {
        suffixes.drain(..index);
    }
    Some(path)
}

fn run(command: &mut Command, compiler: &Compiler) -> Result<()> {
    let tool = Path::new(command.get_program()).display().to_string();
    let done = command
        .output()
        .map_err(|error| Error::Unavailable(format!("cannot run {tool}: {error}")))?;
    let log = String::from_utf8_lossy(&done.stderr).trim().to_owned();
    if !done.status.success() {
        return Err(Error::Build { file: SOURCE.into(), device: tool, log });
    }
    compiler.show_log(&format!("{SOURCE} by {tool}"), &log);
    Ok(())
}
