//! What the simulated process itself does.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use ocl::enums::ProgramInfo;

use super::Checks;
use super::log::{self, Log};
use crate::arguments::takes_an_image;
use crate::error::{Error, Result};
use crate::program::{Image, driver};
use crate::timeline::{Notice, OWN_KERNELS};

/// The environment variable that names the log's folder. Only a simulated process has it.
pub(super) const VARIABLE: &str = "SDK_COMMON_SIMULATION";

/// The log's folder, if this process was started under the simulator.
pub(crate) fn folder() -> Option<&'static Path> {
    static FOLDER: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| env::var_os(VARIABLE).map(PathBuf::from));
    FOLDER.as_deref()
}

/// The log's length so far. Two of these marks enclose what the launches between them have written.
pub(crate) fn mark() -> usize {
    let log = folder().and_then(|folder| fs::metadata(folder.join(log::FILE)).ok());
    log.map_or(0, |metadata| metadata.len() as usize)
}

/// Shows that `checks` are working in this process: runs a kernel with known faults, and requires
/// that the log then holds them, and the count of its accesses.
pub(crate) fn begin(checks: Checks) -> Result<()> {
    let Some(folder) = folder() else {
        return Err(Error::Input(
            "--explain and --sanitize run a program again under the simulator, which `start` does and \
             `Report::run` does not; in a test, call `sdk_common::testing::sanitize` or `explain`"
                .into(),
        ));
    };
    #[cfg(unix)]
    end_with_parent();

    let (start, name) = (mark(), format!("{OWN_KERNELS}canary"));
    let source = format!(
        "kernel void {name}() {{ volatile local int x; if (x != 7) x = get_local_id(0); }}"
    );
    let device = crate::default_device()?;
    let (context, queue) = (device.own_context()?, device.open()?);
    let (program, _) = driver::build(&context, &[&device], &name, &Image::Source(source), "")?;
    let kernel = ocl::Kernel::builder().program(&program).name(&name).build()?;
    // SAFETY: the kernel has no arguments.
    unsafe { kernel.cmd().queue(&queue).global_work_size(2).local_work_size(2).enq()? };
    queue.finish()?;

    let log = Log::read(folder);
    let has_found = |fault: &str| {
        log.findings.iter().any(|(at, found)| *at >= start && found.what.contains(fault))
    };
    let failed = match checks {
        Checks { sanitize: true, .. } if !has_found("data race") => {
            "did not report a known data race"
        }
        Checks { sanitize: true, uninitialised: true, .. } if !has_found("uninitialized") => {
            "did not report a known uninitialised value"
        }
        Checks { explain: true, .. } if log.launches.iter().all(|launch| launch.at < start) => {
            "did not load the plugin that counts accesses"
        }
        _ => return Ok(()),
    };
    Err(Error::of_driver(format!(
        "the simulator {failed}, so nothing was checked; the device was {}",
        device.name
    )))
}

/// A simulation can take hours, so it must not go on after the program that started it is killed.
#[cfg(unix)]
fn end_with_parent() {
    use std::os::unix::process::parent_id;
    let parent = parent_id();
    std::thread::spawn(move || {
        while parent_id() == parent {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        folder().map(fs::remove_dir_all);
        // SAFETY: this ends the process at once, without running Oclgrind's destructors under it.
        unsafe { libc::_exit(1) }
    });
}

/// In a simulated process, writes to the log what a report needs to know about `notice`.
pub(crate) fn record(notice: &Notice) {
    match notice {
        _ if folder().is_none() => {}
        Notice::File(name, text) => write(&[log::SOURCE, name, &hex::encode(text)]),
        Notice::Kernel(..) => record_launch(),
        Notice::Built(program, _) => {
            let info =
                |query| program.info(query).map(|answer| answer.to_string()).unwrap_or_default();
            let source = info(ProgramInfo::Source);
            let files = source
                .lines()
                .filter_map(|line| line.strip_prefix("#line 1 \"")?.strip_suffix('"'));
            for name in info(ProgramInfo::KernelNames).split(';').filter(|name| !name.is_empty()) {
                if ocl::core::create_kernel(program, name)
                    .is_ok_and(|kernel| takes_an_image(&kernel))
                {
                    files.clone().for_each(|file| write(&[log::IMAGE, name, file]));
                }
            }
        }
        _ => {}
    }
}

/// Writes to the log that the program has launched a kernel.
pub(crate) fn record_launch() {
    write(&[log::LAUNCH]);
}

fn write(fields: &[&str]) {
    let _ = io::stderr().write_all((fields.join("\t") + "\n").as_bytes());
}
