//! `--install-deps`: the OpenCL loader and PoCL, through the system's package manager.

use std::process::Command;
use std::sync::Once;

use anyhow::{Context, Result, bail};
use structopt::StructOpt;

use crate::loader;
use crate::process::{eprint_line, succeed};
use crate::setup::{self, Part};

#[derive(StructOpt)]
pub struct Install {
    /// Install the OpenCL loader and PoCL, and for the tests Oclgrind, where they are missing and packaged
    #[structopt(long)]
    install_deps: bool,
}

impl Install {
    /// Installs what is missing if that was asked for. If not, says how to.
    pub fn require_opencl(&self) -> Result<()> {
        let found = loader::ask();
        let has_loader = found.is_some() || has_loader()?;
        let mut missing = Vec::from_iter((!has_loader).then_some(Part::Loader));
        // Without the option, any driver will do. A loader that cannot be asked may have one.
        let platforms = found.map(|found| found.platforms).or((!has_loader).then(Vec::new));
        let has_pocl =
            setup::has_pocl() || platforms.iter().flatten().any(|name| name.contains("Portable"));
        let wants_pocl =
            platforms.is_some_and(|platforms| self.install_deps || platforms.is_empty());
        missing.extend(
            (cfg!(target_os = "linux") && wants_pocl && !has_pocl).then_some(Part::CpuDriver),
        );
        match setup::install_command(&missing) {
            _ if missing.is_empty() => Ok(()),
            Some(words) if self.install_deps => {
                update_lists();
                as_root(&words)
            }
            Some(_) => {
                bail!("OpenCL is not set up; {}, or add --install-deps", setup::advice(&missing))
            }
            None => bail!("OpenCL is not set up; {}", setup::advice(&missing)),
        }
    }

    /// Installs the simulator if that was asked for, it is missing, and this system packages it.
    pub fn offer_simulator(&self) -> Result<()> {
        if !self.install_deps || has_simulator() {
            return Ok(());
        }
        update_lists();
        let command = setup::install_command(&[Part::Simulator, Part::SimulatorHeaders]);
        command.map_or(Ok(()), |words| as_root(&words))
    }
}

/// Whether a program can be linked to the OpenCL loader.
pub fn has_loader() -> Result<bool> {
    Ok(cfg!(target_os = "macos")
        || setup::find_loader().is_some()
        || setup::linker_finds_loader(tempfile::tempdir()?.path()))
}

/// Whether Oclgrind is installed, with all that a plugin's build needs.
pub fn has_simulator() -> bool {
    let mut compiler = Command::new("c++");
    compiler.args(["-x", "c++", "-E", "-include", "oclgrind/Plugin.h", "-"]);
    setup::on_path("oclgrind") && compiler.output().is_ok_and(|done| done.status.success())
}

/// A new machine has no package lists. One source that is down need not stop the rest.
fn update_lists() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = setup::on_path("apt-get").then(|| as_root(&["apt-get", "update"])));
}

fn as_root(words: &[&str]) -> Result<()> {
    let user = Command::new("id").arg("-u").output().context("cannot run id")?;
    let sudo = (user.stdout.trim_ascii() != b"0").then_some("sudo");
    let line: Vec<_> = sudo.into_iter().chain(words.iter().copied()).collect();
    eprint_line(format!("$ {}", line.join(" ")));
    // Its output goes to stderr, to leave stdout to `--json`.
    succeed(Command::new(line[0]).args(&line[1..]).stdout(std::io::stderr()))
}
