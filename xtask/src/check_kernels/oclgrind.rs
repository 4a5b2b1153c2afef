//! The samples with `--sanitize`, which runs them under Oclgrind.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Tally;
use super::sample::{Build, Sample, builds_of};
use crate::process::Run;

const LIMIT: Duration = Duration::from_secs(600);

pub fn check(sample: &Sample, tally: &mut Tally) -> Result<()> {
    let (mut builds, kernels) = (Vec::new(), sample.copy_kernels(|text| text)?);
    for args in sample.listed.check_kernels.iter().chain(&sample.listed.check_kernels_long) {
        let run = sanitize(sample, args, kernels.path())?;
        builds.extend(builds_of(&run));
        let fault = (run.verdict() != "passed").then(|| run.reason());
        tally.record(&format!("Oclgrind: {} {args}", sample.name), fault);
    }
    let subject = format!("Oclgrind: {} reaches all its files", sample.name);
    tally.record(&subject, sample.unreached(&builds)?);
    check_canary(sample, tally)
}

/// The programs that a run would build for a GPU with the limits in `device`, which are
/// Oclgrind's options.
pub fn builds_for(sample: &Sample, args: &str, device: &str) -> Result<Vec<Build>> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new("oclgrind");
    // Only the build options are wanted, so the programs need not be optimised. Inlining alone
    // leaves a marker in the code that Oclgrind cannot read.
    command.args(["--build-options", "-cl-opt-disable -Dalways_inline=unused"]);
    // `--dump` stops a run after its builds and their warm-up, of which `--quick` simulates only the
    // first and last work-groups.
    command.arg("--quick");
    command.args(device.split_whitespace()).args(["--global-mem-size", "4000000000"]);
    command.arg(&sample.program).args(sample.words(args, folder.path()));
    command.arg("--build-log").arg("--dump").arg(folder.path().join("dump"));
    let run = Run::of(&mut command, LIMIT)?;
    let succeeded = run.status.is_some_and(|status| status.success());
    ensure!(succeeded, "{} {args} did not build: {}", sample.name, run.reason());
    Ok(builds_of(&run))
}

fn sanitize(sample: &Sample, args: &str, kernels: &Path) -> Result<Run> {
    let scratch = tempfile::tempdir()?;
    let is_long = sample.listed.check_kernels_long.iter().any(|long| long == args);
    let mut command = Command::new(&sample.program);
    command
        .args(["--sanitize", "--json", "--build-log"])
        .args(is_long.then_some("--skip-uninitialised"));
    command.args(sample.words(args, scratch.path())).arg("--kernel-dir").arg(kernels);
    Run::of(&mut command, LIMIT)
}

/// Tests the race detector itself: with the kernels' barriers removed, it must find a race.
fn check_canary(sample: &Sample, tally: &mut Tally) -> Result<()> {
    let mut barriers = 0;
    let broken = sample.copy_kernels(|text| {
        barriers += text.matches("barrier(CLK").count();
        text.replace("barrier(CLK", "(void)(CLK")
    })?;
    if barriers == 0 {
        return Ok(());
    }
    let mut fault = Some("it found nothing".into());
    for args in &sample.listed.check_kernels {
        let findings = sanitize(sample, args, broken.path())?.report["findings"].to_string();
        if findings.contains("data race") || findings.contains("uninitialized") {
            fault = None;
            break;
        }
    }
    tally.record(&format!("Oclgrind: {} is caught without its barriers", sample.name), fault);
    Ok(())
}
