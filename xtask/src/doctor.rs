//! `doctor`: checks each link from a program to a device, and names the fix for a broken one.

use std::env;
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Result, ensure};
use serde_json::Value;
use structopt::StructOpt;

use crate::process::{cargo, say};
use crate::setup::{self, Part, SYSTEM_VENDORS, registered_drivers, vendors};
use crate::workspace::{CEILINGS, COMMON, Source};

const NVIDIA_LIBRARY: &str = "libnvidia-opencl.so.1";

#[derive(StructOpt)]
pub struct Doctor {
    #[structopt(flatten)]
    source: Source,
}

#[derive(Default)]
struct Findings {
    problems: usize,
}

impl Findings {
    fn check(&mut self, subject: &str, is_fine: bool, fix: impl FnOnce() -> String) -> bool {
        match is_fine {
            true => say(format!("ok       {subject}")),
            false => say(format!("PROBLEM  {subject}: {}", fix())),
        }
        self.problems += usize::from(!is_fine);
        is_fine
    }
}

impl Doctor {
    pub fn run(&self) -> Result<()> {
        let mut findings = Findings::default();
        let install_loader = || format!("not found; {}", setup::advice(&[Part::Loader]));
        let can_run = self.source.is_prebuilt()
            || findings.check("link library", setup::can_link(), install_loader);
        if cfg!(target_os = "linux") {
            findings.check("loader, libOpenCL.so.1", has_library("libOpenCL.so.1"), install_loader);
            check_drivers(&mut findings);
        } else if cfg!(windows) {
            let loader = Path::new(&env::var_os("SystemRoot").unwrap_or_default())
                .join("System32/OpenCL.dll");
            findings.check("loader, OpenCL.dll", loader.is_file(), || {
                "not found; install your GPU's driver, or Intel's CPU Runtime for OpenCL".into()
            });
        } else {
            say(
                "note     macOS has its own loader and drivers, for OpenCL 1.2; Apple silicon has no CPU device",
            );
        }
        if can_run {
            self.check_devices(&mut findings)?;
        }
        ensure!(
            findings.problems == 0,
            "{} problem(s) found; docs/drivers.md has more",
            findings.problems
        );
        Ok(())
    }

    fn check_devices(&self, findings: &mut Findings) -> Result<()> {
        let list = |options: &[&str]| -> Result<Output> {
            let mut command = cargo();
            command.args(["run", "--quiet", "--package", COMMON, "--bin", CEILINGS, "--"]);
            if self.source.is_prebuilt() {
                command = Command::new(self.source.programs(&[CEILINGS])?.path(CEILINGS)?);
            }
            Ok(command.arg("--list").args(options).output()?)
        };
        let answer = list(&["--json"])?;
        let found: Value = serde_json::from_slice(&answer.stdout).unwrap_or_default();
        let mut devices = found["devices"].as_array().into_iter().flatten();
        findings.check("devices", devices.any(|device| device["unusable"].is_null()), || {
            if answer.status.success() {
                return "none of those below can be used".into();
            }
            let text = String::from_utf8_lossy(&answer.stderr).replace("skipped: ", "");
            let lines = text.lines().filter(|line| !line.contains("xtask doctor"));
            lines.collect::<Vec<_>>().join("\n         ")
        });
        // Distributions install drivers for cards that are not there, so only one that does not
        // load is a problem. The list has a note on the others.
        let problems = found["problems"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for problem in problems.filter(|problem| problem.contains("does not load")) {
            findings.check("drivers", false, || problem.into());
        }
        say(format!("\n{}", String::from_utf8_lossy(&list(&[])?.stdout).trim_end()));
        Ok(())
    }
}

fn check_drivers(findings: &mut Findings) {
    let (drivers, place) = (registered_drivers(), vendors());
    findings.check(&format!("drivers in {}", place.display()), !drivers.is_empty(), || {
        match place == Path::new(SYSTEM_VENDORS) {
            true => format!(
                "none; install your GPU's, or for a CPU {}",
                setup::advice(&[Part::CpuDriver])
            ),
            false => "none; unset OCL_ICD_VENDORS, or point it at a folder of .icd files".into(),
        }
    });
    // Containers often get NVIDIA's library without the file that registers it.
    if has_library(NVIDIA_LIBRARY) {
        let is_registered = drivers.iter().any(|(_, library)| library.contains("nvidia-opencl"));
        findings.check("NVIDIA's driver", is_registered, || {
            let folder = place.display();
            format!("installed but not registered; run `sudo mkdir -p {folder} && echo {NVIDIA_LIBRARY} | sudo tee {folder}/nvidia.icd`")
        });
    }
}

/// Whether the dynamic linker would find a library by this name.
fn has_library(name: &str) -> bool {
    // The cache lists only each library's main name, so look in the folders that it mentions.
    let cache = Command::new("/sbin/ldconfig").arg("-p").output().map(|output| output.stdout);
    let cache = String::from_utf8_lossy(&cache.unwrap_or_default()).into_owned();
    let cached = cache.lines().filter_map(|line| Path::new(line.split_once("=> ")?.1).parent());
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let usual =
        ["/usr/lib", "/usr/lib64"].map(Path::new).into_iter().chain(cached).map(Path::to_path_buf);
    env::split_paths(&path).chain(usual).any(|folder| folder.join(name).is_file())
}
