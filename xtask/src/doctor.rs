//! `doctor`: checks each component that a program needs to reach a device, and says how to fix one
//! that is broken.

use std::process::{Command, Output};

use anyhow::{Result, ensure};
use serde_json::Value;
use structopt::StructOpt;

use crate::cargo::cargo;
use crate::process::print_line;
use crate::setup::{self, Part};
use crate::workspace::{CEILINGS, COMMON, Source};
use crate::{install, loader};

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
            true => print_line(format!("ok       {subject}")),
            false => print_line(format!("PROBLEM  {subject}: {}", fix())),
        }
        self.problems += usize::from(!is_fine);
        is_fine
    }
}

impl Doctor {
    pub fn run(&self) -> Result<()> {
        let mut findings = Findings::default();
        let has_loader = findings.check("loader", install::has_loader()?, || {
            format!("not found; {}", setup::advice(&[Part::Loader]))
        });
        if cfg!(target_os = "linux") {
            check_nvidia(&mut findings);
        } else if cfg!(target_os = "macos") {
            print_line("note     macOS has OpenCL 1.2 built in; Apple silicon has no CPU device");
        }
        if has_loader {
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
        print_line(format!("\n{}", String::from_utf8_lossy(&list(&[])?.stdout).trim_end()));
        Ok(())
    }
}

/// Containers often get NVIDIA's library without the file that registers it.
fn check_nvidia(findings: &mut Findings) {
    if setup::find_library(NVIDIA_LIBRARY).is_some() {
        let platforms = loader::ask().unwrap_or_default().platforms;
        let is_registered = platforms.iter().any(|name| name.contains("NVIDIA"))
            || setup::registered_drivers()
                .iter()
                .any(|(_, library)| library.contains("nvidia-opencl"));
        findings.check("NVIDIA's driver", is_registered, || {
            let place = Some(setup::vendors()).filter(|place| place.is_dir()).unwrap_or(setup::SYSTEM_VENDORS.into());
            let folder = place.display();
            format!("installed but not registered; run `sudo mkdir -p {folder} && echo {NVIDIA_LIBRARY} | sudo tee {folder}/nvidia.icd`")
        });
    }
}
