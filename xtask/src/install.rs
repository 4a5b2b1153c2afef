//! `--install-deps`: the OpenCL loader and PoCL, through the system's package manager.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use structopt::StructOpt;

use crate::process::{eprint_line, succeed};
use crate::setup::{self, Part};

#[derive(StructOpt)]
pub struct Install {
    /// Install the OpenCL loader and PoCL, and for the tests Oclgrind, where they are missing
    #[structopt(long)]
    install_deps: bool,
}

impl Install {
    /// Installs what is missing if that was asked for. If not, says how to.
    pub fn require_opencl(&self, wants_simulator: bool) -> Result<()> {
        let (drivers, has_pocl) = (setup::registered_drivers(), setup::has_pocl());
        let mut missing = Vec::from_iter((!setup::has_loader()).then_some(Part::Loader));
        // Without the flag, any driver will do.
        if cfg!(target_os = "linux") && !has_pocl && (self.install_deps || drivers.is_empty()) {
            missing.push(Part::CpuDriver);
        }
        // The tests of --explain and --sanitize need the simulator.
        let lacks_simulator = !setup::on_path("oclgrind")
            || setup::find_library("liboclgrind.so").is_none()
            || !Path::new("/usr/include/CL/cl.h").exists();
        if wants_simulator
            && lacks_simulator
            && cfg!(target_os = "linux")
            && setup::on_path("apt-get")
        {
            missing.extend([Part::Simulator, Part::SimulatorHeaders]);
        }
        if missing.is_empty() {
            return Ok(());
        }
        match setup::install_command(&missing) {
            Some(words) if self.install_deps => install(&words),
            Some(_) => {
                bail!("OpenCL is not set up; {}, or add --install-deps", setup::advice(&missing))
            }
            None => bail!("OpenCL is not set up; {}", setup::advice(&missing)),
        }
    }
}

fn install(words: &[&str]) -> Result<()> {
    let user = Command::new("id").arg("-u").output().context("cannot run id")?;
    let sudo = (user.stdout.trim_ascii() != b"0").then_some("sudo");
    let run = |words: &[&str]| {
        let line: Vec<_> = sudo.iter().chain(words).collect();
        eprint_line(format!("$ {}", line.iter().map(|word| **word).collect::<Vec<_>>().join(" ")));
        // Its output goes to stderr, to leave stdout to `--json`.
        succeed(Command::new(line[0]).args(&line[1..]).stdout(std::io::stderr()))
    };
    // A new machine has no package lists. One source that is down need not stop the rest.
    if words[0] == "apt-get" {
        let _ = run(&["apt-get", "update"]);
    }
    run(words)
}
