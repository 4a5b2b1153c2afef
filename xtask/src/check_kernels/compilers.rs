//! Compiling the kernels for devices that this machine does not have. Nothing is run.
//!
//! Oclgrind simulates each device's limits, to find the build options that a sample would use.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::Tally;
use super::oclgrind::builds_for;
use super::sample::{Build, Sample};
use crate::setup::on_path;

/// Where systems put AMD's built-in functions. Without them, every call would need a stack.
const ROCM_FOLDERS: [&str; 3] = [
    "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode",
    "/usr/lib/llvm-17/lib/clang/17/amdgcn/bitcode",
    "/opt/rocm/amdgcn/bitcode",
];

/// Each kind of device's limits, as Oclgrind's options.
const SMALL: &str = "--compute-units 4 --max-wgsize 256 --local-mem-size 32768";
const AMD: &str = "--compute-units 60 --max-wgsize 256 --local-mem-size 65536";
const INTEL: &str = "--compute-units 96 --max-wgsize 512 --local-mem-size 65536";

pub struct Target {
    name: &'static str,
    limits: &'static str,
    /// The compiler, or what to install.
    compiler: Result<Compiler, &'static str>,
}

enum Compiler {
    Spir {
        clang: String,
    },
    /// Some drivers default to OpenCL C 2.0 or later, where an unqualified pointer is in the
    /// generic address space.
    Generic {
        clang: String,
    },
    Amd {
        clang: String,
        chip: &'static str,
        library: PathBuf,
    },
    Intel,
}

/// The newest clang, which is the one that can read AMD's library, or else what to install.
pub fn find_clang() -> Result<String, &'static str> {
    let versions = (14..=40).rev().map(|version| format!("clang-{version}"));
    versions.chain(["clang".into()]).find(|name| on_path(name)).ok_or("install clang")
}

pub fn find() -> Vec<Target> {
    let clang = find_clang();
    let library = ROCM_FOLDERS.map(PathBuf::from).into_iter().find(|folder| folder.is_dir());
    let amd = |chip| {
        let library = library.clone().ok_or("install rocm-device-libs")?;
        Ok(Compiler::Amd { clang: clang.clone()?, chip, library })
    };
    let spir = clang.clone().map(|clang| Compiler::Spir { clang });
    let generic = clang.clone().map(|clang| Compiler::Generic { clang });
    let intel = on_path("ocloc").then_some(Compiler::Intel);
    let intel = intel.ok_or("install ocloc, from intel-opencl-icd");
    vec![
        Target { name: "32-bit SPIR", limits: SMALL, compiler: spir },
        Target { name: "OpenCL C 2.0", limits: SMALL, compiler: generic },
        Target { name: "AMD gfx906, wave64", limits: AMD, compiler: amd("gfx906") },
        Target { name: "AMD gfx1030, wave32", limits: AMD, compiler: amd("gfx1030") },
        Target { name: "Intel tgllp", limits: INTEL, compiler: intel },
    ]
}

pub fn check(sample: &Sample, targets: &[Target], tally: &mut Tally) -> Result<()> {
    // C++ reaches a driver as an image that was compiled in advance.
    if !sample.files()?.iter().any(|file| file.ends_with(".cl")) {
        return Ok(());
    }
    for alike in targets.chunk_by(|a, b| a.limits == b.limits) {
        let selection = Selection::of(sample, alike[0].limits)?;
        for target in alike {
            let subject = format!("{}: {}", target.name, sample.name);
            match &target.compiler {
                Ok(compiler) => check_target(sample, &selection, compiler, &subject, tally)?,
                Err(fix) => tally.skip(&subject, fix),
            }
        }
    }
    Ok(())
}

/// What a sample builds for one kind of device.
struct Selection {
    /// First all that `auto` picks, and then one build of each other file.
    builds: Vec<Build>,
    /// How many of the builds `auto` picks.
    picked: usize,
}

impl Selection {
    fn of(sample: &Sample, limits: &str) -> Result<Self> {
        let mut builds = Vec::<Build>::new();
        for args in &sample.listed.check_auto {
            for build in builds_for(sample, args, limits)? {
                builds.extend((!builds.contains(&build)).then_some(build));
            }
        }
        let picked = builds.len();
        for args in sample.listed.check_kernels.iter().chain(&sample.listed.check_kernels_long) {
            for build in builds_for(sample, args, limits)? {
                builds.extend(builds.iter().all(|other| other.file != build.file).then_some(build));
            }
        }
        Ok(Self { builds, picked })
    }
}

fn check_target(
    sample: &Sample,
    Selection { builds, picked }: &Selection,
    compiler: &Compiler,
    subject: &str,
    tally: &mut Tally,
) -> Result<()> {
    let mut faults = Vec::from_iter(sample.unreached(builds)?);
    for (index, build) in builds.iter().enumerate() {
        let Build { file, options } = build;
        match compiler.compile(&sample.folder_of(file), build)? {
            Outcome::Refused(log) => {
                faults.push(format!("{file} {options} does not build:\n{log}"))
            }
            Outcome::UsesScratch if index < *picked => {
                faults.push(format!("{file} {options} spills, or keeps arrays in scratch memory"));
            }
            _ => {}
        }
    }
    let subject = format!("{subject}, {} programs compiled", builds.len());
    tally.record(&subject, (!faults.is_empty()).then(|| faults.join("\n")));
    Ok(())
}

#[derive(Debug, PartialEq)]
enum Outcome {
    Refused(String),
    /// Some private values do not fit in registers, and spill to slow scratch memory.
    UsesScratch,
    Fine,
}

impl Compiler {
    fn compile(&self, kernels: &Path, build: &Build) -> Result<Outcome> {
        let folder = tempfile::tempdir()?;
        let mut command = self.command(build, folder.path());
        let done = command.current_dir(kernels).output()?;
        if !done.status.success() {
            let log = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
            return Ok(Outcome::Refused(log));
        }
        for file in folder.path().read_dir()? {
            if mentions_scratch(&String::from_utf8_lossy(&fs::read(file?.path())?)) {
                return Ok(Outcome::UsesScratch);
            }
        }
        Ok(Outcome::Fine)
    }

    fn command(&self, Build { file, options }: &Build, out: &Path) -> Command {
        let clang = |name: &str| {
            let mut command = Command::new(name);
            command.args(["-x", "cl", "-cl-std=CL1.2", "-O3", "-S", file]);
            command.args(options.split_whitespace()).arg("-o").arg(out.join("kernel.s"));
            command
        };
        let mut command;
        match self {
            Self::Spir { clang: name } => {
                command = clang(name);
                command.args(["-target", "spir", "-emit-llvm"]);
            }
            Self::Generic { clang: name } => {
                command = clang(name);
                command.args(["-target", "spir64", "-cl-std=CL2.0", "-fsyntax-only"]);
            }
            Self::Amd { clang: name, chip, library } => {
                command = clang(name);
                command.args(["-target", "amdgcn-amd-amdhsa", &format!("-mcpu={chip}")]);
                command.arg(format!("--rocm-device-lib-path={}", library.display()));
            }
            Self::Intel => {
                command = Command::new("ocloc");
                command.args(["compile", "-file", file, "-device", "tgllp", "--format", "zebin"]);
                command.args(["-options", &format!("-I . {options}"), "-out_dir"]).arg(out);
            }
        }
        command
    }
}

/// AMD's assembly states each kernel's scratch size. Intel's binary lists its scratch buffers.
fn mentions_scratch(compiled: &str) -> bool {
    let mut sizes = compiled.lines().filter_map(|line| line.strip_prefix("; ScratchSize: "));
    sizes.any(|size| size != "0") || compiled.contains("per_thread_memory_buffers")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scratch_is_read_from_both_vendors_output() {
        assert!(!mentions_scratch("; NumVgprs: 162\n; ScratchSize: 0\n"));
        assert!(mentions_scratch("; ScratchSize: 0\n; ScratchSize: 784\n"));
        assert!(mentions_scratch("\0    per_thread_memory_buffers:\n      - type: scratch"));
    }
}
