//! Starting this program again under Oclgrind, and forwarding its output.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::atomic::Ordering;
use std::time::Duration;
use std::{env, fs, thread};

use super::findings::{self, Log};
use super::plugin;
use crate::harness::invocation::{self, HAS_SMALL_SIZE, SIMULATION_OPTION};
use crate::harness::options::Options;
use crate::setup::{self, Part};
use crate::{Error, Result};

/// Oclgrind's limit on messages. It is high because one faulty line gives a message for every
/// work-item, and later faults must still be reported.
const MOST_MESSAGES: &str = "20000";

/// Runs the simulation that `options` ask for, and returns the simulated process's exit code.
pub(crate) fn relaunch(options: &Options) -> Result<ExitCode> {
    let version = Command::new("oclgrind").arg("--version").output().map_err(|_| {
        let parts = [Part::Simulator, Part::SimulatorHeaders];
        let fix = setup::advice(&parts[..if options.explain { 2 } else { 1 }]);
        Error::Unavailable(format!("--explain and --sanitize need the simulator Oclgrind; {fix}"))
    })?;
    let folder = tempfile::tempdir().map_err(Error::io("make a temporary folder"))?;
    let mut command = simulator(options, &version.stdout, folder.path())?;
    command.arg(env::current_exe().map_err(Error::io("find this program"))?);
    let mut folder_option = std::ffi::OsString::from(SIMULATION_OPTION);
    folder_option.push(folder.path());
    command.arg(folder_option).args(
        &invocation::args_with(if options.sanitize && !options.verify { &["-e"] } else { &[] })
            [1..],
    );
    let log = fs::File::create(folder.path().join(findings::FILE));
    command.stderr(log.map_err(Error::io("make a temporary file"))?);
    let mut child = command.spawn().map_err(Error::io("run oclgrind"))?;

    // What the program itself says on stderr is passed on as it comes.
    let mut passed_on = 0;
    let (status, log) = loop {
        thread::sleep(Duration::from_millis(100));
        let status = child.try_wait().map_err(Error::io("wait for oclgrind"))?;
        let log = Log::read(folder.path());
        for line in log.other_lines.iter().skip(passed_on) {
            let _ = writeln!(io::stderr(), "{line}");
        }
        passed_on = log.other_lines.len();
        if let Some(status) = status {
            break (status, log);
        }
    };
    if let Some(code) = status.code() {
        return Ok(ExitCode::from(code as u8));
    }
    let advice = match options.sanitize && !options.skip_uninitialised {
        true => ". Its check for uninitialised values can crash, so try --skip-uninitialised",
        false => "",
    };
    let findings: String = log.findings.iter().map(|finding| format!("\n{finding}")).collect();
    Err(Error::of_driver(format!("the simulator died ({status}){advice}{findings}")))
}

/// The Oclgrind command, set up to simulate a GPU with a typical amount of local memory.
fn simulator(options: &Options, version: &[u8], folder: &Path) -> Result<Command> {
    let mut command = Command::new("oclgrind");
    command.args(["--local-mem-size", "49152", "--max-errors", MOST_MESSAGES]);
    if options.sanitize {
        command.args(["--data-races", "--uniform-writes", "--check-api"]);
        command.args((!options.skip_uninitialised).then_some("--uninitialized"));
    }
    if options.explain {
        command.arg("--plugins").arg(plugin::build(version, folder)?);
        // A plugin has no command line, so this tells it where to write.
        command.env("SDK_COMMON_SIMULATION", folder);
    }
    // Optimising moves accesses between lines, and makes instructions that Oclgrind cannot follow.
    if options.explain || !options.skip_uninitialised {
        command.args(["--build-options", "-cl-opt-disable -Dalways_inline=unused"]);
    }
    if !HAS_SMALL_SIZE.load(Ordering::Relaxed) && !options.verify && !options.sanitize {
        let note = "This program has no `default_size`, so only the first and last group of each launch run.";
        let _ = writeln!(io::stderr(), "{note}");
        command.arg("--quick");
    }
    Ok(command)
}
