//! The samples under Oclgrind, which simulates an OpenCL 1.2 GPU and reports data races, accesses
//! out of bounds, uninitialised values and misuse of the API.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Tally;
use super::sample::{Build, Sample, builds_of};
use crate::process::Run;

const LIMIT: Duration = Duration::from_secs(600);

pub fn check(sample: &Sample, tally: &mut Tally) -> Result<()> {
    let mut builds = Vec::new();
    for args in sample.listed.check_kernels.iter().chain(&sample.listed.check_kernels_long) {
        let (run, findings) = simulate(sample, args, &sample.kernels)?;
        builds.extend(builds_of(&run));
        let fault = match run.verdict() {
            _ if !findings.is_empty() => Some(findings),
            "passed" => None,
            _ => Some(run.reason()),
        };
        tally.record(&format!("Oclgrind: {} {args}", sample.name), fault);
    }
    let subject = format!("Oclgrind: {} reaches all its files", sample.name);
    tally.record(&subject, sample.unreached(&builds)?);
    check_canary(sample, tally)
}

/// The programs that a run would build for a GPU with the limits in `device`, which are
/// Oclgrind's options. Nothing is launched.
pub fn builds_for(sample: &Sample, args: &str, device: &str) -> Result<Vec<Build>> {
    let folder = tempfile::tempdir()?;
    let mut command = oclgrind();
    command.args(device.split_whitespace()).args(["--global-mem-size", "4000000000"]);
    command.arg(&sample.program).args(sample.words(args, folder.path()));
    command.arg("--build-log").arg("--dump").arg(folder.path().join("dump"));
    let run = Run::of(&mut command, LIMIT)?;
    let succeeded = run.status.is_some_and(|status| status.success());
    ensure!(succeeded, "{} {args} did not build: {}", sample.name, run.reason());
    Ok(builds_of(&run))
}

fn oclgrind() -> Command {
    let mut command = Command::new("oclgrind");
    // Optimising and inlining make instructions that it cannot then simulate.
    command.args(["--build-options", "-cl-opt-disable -Dalways_inline=unused"]);
    command
}

/// Returns the run and Oclgrind's findings.
fn simulate(sample: &Sample, args: &str, kernels: &Path) -> Result<(Run, String)> {
    let (log, scratch) = (tempfile::NamedTempFile::new()?, tempfile::tempdir()?);
    // It is the check for uninitialised values that cannot follow optimised code.
    let mut command = Command::new("oclgrind");
    if !sample.listed.check_kernels_long.iter().any(|long| long == args) {
        command = oclgrind();
        command.arg("--uninitialized");
    }
    command.args(["--data-races", "--uniform-writes", "--check-api"]);
    command.args(["--max-errors", "3", "--local-mem-size", "49152", "--log"]).arg(log.path());
    command.arg(&sample.program).args(["-e", "--json", "--build-log"]);
    // A run with files is a tool's, which runs once anyway.
    if !args.contains('@') {
        command.args(["-i", "1"]);
    }
    command.args(sample.words(args, scratch.path())).arg("--kernel-dir").arg(kernels);
    let run = Run::of(&mut command, LIMIT)?;
    Ok((run, String::from_utf8_lossy(&fs::read(log.path())?).trim().into()))
}

/// A checker that finds nothing may be blind. With the barriers removed, it must find a race.
fn check_canary(sample: &Sample, tally: &mut Tally) -> Result<()> {
    let (broken, mut barriers) = (tempfile::tempdir()?, 0);
    for file in sample.files()? {
        let text = fs::read_to_string(sample.folder_of(&file).join(&file))?;
        barriers += text.matches("barrier(CLK").count();
        fs::write(broken.path().join(file), text.replace("barrier(CLK", "(void)(CLK"))?;
    }
    if barriers == 0 {
        return Ok(());
    }
    let mut fault = Some("it found nothing".into());
    for args in &sample.listed.check_kernels {
        let (_, findings) = simulate(sample, args, broken.path())?;
        if findings.contains("data race") || findings.contains("Uninitialized") {
            fault = None;
            break;
        }
    }
    tally.record(&format!("Oclgrind: {} is caught without its barriers", sample.name), fault);
    Ok(())
}
