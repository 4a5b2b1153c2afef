//! `doctor`: checks each link from a program to a device, and names the fix for a broken one.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use structopt::StructOpt;

use crate::install::{SYSTEM_VENDORS, registered_drivers, vendors};
use crate::process::{cargo, say};
use crate::setup::{self, Part};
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
        let mut list = cargo();
        list.args(["run", "--quiet", "--package", COMMON, "--bin", CEILINGS, "--"]);
        if self.source.is_prebuilt() {
            list = Command::new(self.source.programs(&[CEILINGS])?.path(CEILINGS)?);
        }
        let answer = list.arg("--list").output()?;
        findings.check("devices", answer.status.success(), || {
            let text = String::from_utf8_lossy(&answer.stderr).replace("skipped: ", "");
            let lines = text.lines().filter(|line| !line.contains("xtask doctor"));
            lines.collect::<Vec<_>>().join("\n")
        });
        say(format!("\n{}", String::from_utf8_lossy(&answer.stdout).trim_end()));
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
    for (file, library) in &drivers {
        findings.check(&format!("driver {library}"), has_library(library), || {
            format!(
                "{} names it, but it is not installed; reinstall the driver, or remove that entry",
                file.display()
            )
        });
    }
    // Containers often get NVIDIA's library without the file that registers it.
    if has_library(NVIDIA_LIBRARY) {
        let is_registered = drivers.iter().any(|(_, library)| library.contains("nvidia-opencl"));
        findings.check("NVIDIA's driver", is_registered, || {
            let folder = place.display();
            format!("installed but not registered; run `sudo mkdir -p {folder} && echo {NVIDIA_LIBRARY} | sudo tee {folder}/nvidia.icd`")
        });
    }
}

/// Whether the dynamic linker would find a library by this name or path.
fn has_library(name: &str) -> bool {
    if name.contains('/') {
        return Path::new(name).is_file();
    }
    // The cache lists only each library's main name, so look in the folders that it mentions.
    let cache = Command::new("/sbin/ldconfig").arg("-p").output().map(|output| output.stdout);
    let cache = String::from_utf8_lossy(&cache.unwrap_or_default()).into_owned();
    let cached = cache.lines().filter_map(|line| Path::new(line.split_once("=> ")?.1).parent());
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let usual =
        ["/usr/lib", "/usr/lib64"].map(Path::new).into_iter().chain(cached).map(Path::to_path_buf);
    env::split_paths(&path).chain(usual).any(|folder| folder.join(name).is_file())
}
