//! Starting this program again under Oclgrind.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use tempfile::TempDir;

use super::log::{self, Log};
use super::{Checks, inside, plugin};
use crate::error::{Error, Result};
use crate::setup::{self, Part};

/// Oclgrind's limit on messages. It is high because one faulty line gives a message for every
/// work-item, and later faults must still be reported.
const MOST_MESSAGES: &str = "20000";

/// A run of this program under the simulator, which has not started yet.
pub(crate) struct Simulation {
    /// Add the program's arguments to this.
    pub command: Command,
    checks: Checks,
    folder: TempDir,
}

impl Simulation {
    /// Sets Oclgrind up to simulate a GPU with a typical amount of local memory.
    pub fn new(checks: Checks) -> Result<Self> {
        let version = Command::new("oclgrind").arg("--version").output().map_err(|_| {
            let parts = [Part::Simulator, Part::SimulatorHeaders];
            let fix = setup::advice(&parts[..if checks.explain { 2 } else { 1 }]);
            Error::Unavailable(format!("{}; {fix}", setup::NO_SIMULATOR))
        })?;
        let folder = tempfile::tempdir().map_err(Error::io("make a temporary folder"))?;
        let mut command = Command::new("oclgrind");
        // These variables could send the findings elsewhere, or leave out work-groups.
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"OCLGRIND_"))
        {
            command.env_remove(name);
        }
        command.env(inside::VARIABLE, folder.path());
        command.args(["--local-mem-size", "49152", "--max-errors", MOST_MESSAGES]);
        if checks.sanitize {
            command.args(["--data-races", "--uniform-writes", "--check-api"]);
            command.args(checks.uninitialised.then_some("--uninitialized"));
        }
        if checks.explain {
            command.arg("--plugins").arg(plugin::build(&version.stdout, folder.path())?);
        }
        // Optimising moves accesses between lines, and makes instructions that Oclgrind cannot follow.
        // So does inlining a function that has a `restrict` parameter, so nothing is ever inlined.
        let limit =
            if checks.explain || checks.uninitialised { "-cl-opt-disable" } else { "-fno-inline" };
        command.args(["--build-options", &format!("{limit} -Dalways_inline=unused")]);
        command.arg(env::current_exe().map_err(Error::io("find this program"))?);
        Ok(Self { command, checks, folder })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Runs the program, and returns its exit code and its log. Each line that the program itself
    /// writes to stderr is given to `pass_on` as it comes. The program is killed if `must_stop` says so.
    pub fn run(
        &mut self,
        mut pass_on: impl FnMut(&str),
        must_stop: impl Fn() -> bool,
    ) -> Result<(u8, Log)> {
        let file = File::options().append(true).create(true).open(self.folder().join(log::FILE));
        self.command.stderr(file.map_err(Error::io("make a temporary file"))?);
        let mut child = self.command.spawn().map_err(Error::io("run oclgrind"))?;
        let mut passed_on = 0;
        let (status, log) = loop {
            thread::sleep(Duration::from_millis(100));
            if must_stop() {
                let _ = child.kill();
            }
            let status = child.try_wait().map_err(Error::io("wait for oclgrind"))?;
            let log = Log::read(self.folder());
            log.other_lines.iter().skip(passed_on).for_each(|line| pass_on(line));
            passed_on = log.other_lines.len();
            if let Some(status) = status {
                break (status, log);
            }
        };
        if let Some(code) = status.code() {
            return Ok((code as u8, log));
        }
        let advice = match self.checks.sanitize && self.checks.uninitialised {
            true => ". Its check for uninitialised values can crash, so try --skip-uninitialised",
            false => "",
        };
        let findings: String =
            log.findings(0..usize::MAX).iter().map(|finding| format!("\n{finding}")).collect();
        Err(Error::of_driver(format!("the simulator died ({status}){advice}{findings}")))
    }
}
