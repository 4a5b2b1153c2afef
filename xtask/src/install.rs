//! `--install-deps`: the OpenCL loader and PoCL, through the system's package manager.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use structopt::StructOpt;

use crate::process::succeed;
use crate::setup::{self, Part};

#[derive(StructOpt)]
pub struct Install {
    /// Install the OpenCL loader and PoCL, where they are missing
    #[structopt(long)]
    install_deps: bool,
}

impl Install {
    /// Installs what is missing if that was asked for. If not, says how to.
    pub fn require_opencl(&self) -> Result<()> {
        let drivers = registered_drivers();
        let system_drivers = drivers_in(SYSTEM_VENDORS.into());
        let has_pocl =
            drivers.iter().chain(&system_drivers).any(|(_, library)| library.contains("pocl"));
        let mut missing = Vec::from_iter((!setup::can_link()).then_some(Part::Loader));
        // Without the flag, any driver will do.
        if cfg!(target_os = "linux") && !has_pocl && (self.install_deps || drivers.is_empty()) {
            missing.push(Part::CpuDriver);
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
        eprintln!("$ {}", line.iter().map(|word| **word).collect::<Vec<_>>().join(" "));
        // Its output goes to stderr, to leave stdout to `--json`.
        succeed(Command::new(line[0]).args(&line[1..]).stdout(std::io::stderr()))
    };
    // A new machine has no package lists. One source that is down need not stop the rest.
    if words[0] == "apt-get" {
        let _ = run(&["apt-get", "update"]);
    }
    run(words)
}

pub const SYSTEM_VENDORS: &str = "/etc/OpenCL/vendors";

/// Where the loader on Linux looks for drivers.
pub fn vendors() -> PathBuf {
    env::var_os("OCL_ICD_VENDORS")
        .filter(|path| !path.is_empty())
        .map_or(SYSTEM_VENDORS.into(), PathBuf::from)
}

/// Each driver that the loader is told of: by which file, and its library.
pub fn registered_drivers() -> Vec<(PathBuf, String)> {
    let named = env::var("OCL_ICD_FILENAMES").unwrap_or_default();
    let named = named.split(':').filter(|name| !name.is_empty());
    let named = named.map(|library| ("OCL_ICD_FILENAMES".into(), library.into()));
    drivers_in(vendors()).into_iter().chain(named).collect()
}

fn drivers_in(place: PathBuf) -> Vec<(PathBuf, String)> {
    let mut files: Vec<_> = match place.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) => vec![place],
    };
    files.retain(|file| file.extension() == Some(OsStr::new("icd")));
    files.sort();
    files
        .into_iter()
        .filter_map(|file| Some((file.clone(), fs::read_to_string(file).ok()?.trim().into())))
        .collect()
}
