//! The details of a run's environment that a report records, so that someone else can repeat it.

use std::env::consts;
use std::fmt;

use serde::Serialize;

use crate::harness::invocation;
use crate::{DeviceInfo, Kind};

#[derive(Debug, Serialize)]
pub(super) struct About {
    version: &'static str,
    system: String,
    /// The drivers of the devices that the run could use.
    pub drivers: Vec<Driver>,
}

#[derive(Debug, Serialize)]
pub(super) struct Driver {
    device: String,
    driver: String,
    pub kind: Kind,
    compute_units: usize,
}

impl Driver {
    pub fn of(device: &DeviceInfo) -> Self {
        Self {
            device: device.name.clone(),
            driver: device.driver.clone(),
            kind: device.kind,
            compute_units: device.limits.compute_units,
        }
    }
}

impl About {
    pub fn this_program() -> Self {
        #[cfg(unix)]
        let os = format!("{} {}", consts::OS, release());
        #[cfg(not(unix))]
        let os = consts::OS;
        let version = invocation::VERSION.get().map_or("unknown", String::as_str);
        Self { version, system: format!("{os} {}", consts::ARCH), drivers: Vec::new() }
    }
}

/// The operating system's version, as `uname -r` prints it.
#[cfg(unix)]
fn release() -> String {
    // SAFETY: a `utsname` may be all zeros, and `uname` leaves each of its texts terminated.
    unsafe {
        let mut names: libc::utsname = std::mem::zeroed();
        libc::uname(&mut names);
        std::ffi::CStr::from_ptr(names.release.as_ptr()).to_string_lossy().into()
    }
}

impl fmt::Display for About {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "version {}, {}", self.version, self.system)?;
        match &self.drivers[..] {
            [only] => write!(f, ", {}", only.driver),
            several => several.iter().try_for_each(|d| write!(f, "\n  {}: {}", d.device, d.driver)),
        }
    }
}

/// This process's command line, for a shell.
pub(super) fn command_with_seed(seed: u64) -> Option<String> {
    let args = invocation::args_with(&["--seed", &seed.to_string()]);
    let words: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
    shlex::try_join(words.iter().map(|word| &**word)).ok()
}
