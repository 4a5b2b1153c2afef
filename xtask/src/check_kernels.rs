//! `check-kernels`: the samples under Oclgrind, which simulates an OpenCL 1.2 device and reports
//! data races, accesses out of bounds, uninitialised values and misuse of the API.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use cargo_metadata::Package;
use structopt::StructOpt;

use crate::process::{Run, say};
use crate::setup;
use crate::workspace::{Source, Workspace};

const LIMIT: Duration = Duration::from_secs(600);

#[derive(StructOpt)]
pub struct CheckKernels {
    #[structopt(flatten)]
    source: Source,
}

impl CheckKernels {
    pub fn run(&self) -> Result<()> {
        ensure!(
            setup::on_path("oclgrind"),
            "Oclgrind is missing; on Debian, run `sudo apt-get install oclgrind`"
        );
        let workspace = Workspace::find()?;
        let programs = self.source.programs(&workspace.names())?;
        let mut faults = 0;
        for sample in &workspace.samples {
            let program = programs.path(&sample.name)?;
            for args in runs(sample) {
                let (run, findings) = simulate(program, &args, None)?;
                let is_clean = findings.is_empty() && run.verdict() == "passed";
                say(format!(
                    "{:7} {} {args}",
                    if is_clean { "clean" } else { "FAULT" },
                    sample.name
                ));
                if !is_clean {
                    say(if findings.is_empty() { run.reason() } else { findings });
                    faults += 1;
                }
            }
            require_canary(sample, program, &workspace.root.join("kernels").join(&*sample.name))?;
        }
        ensure!(faults == 0, "{faults} run(s) had faults");
        Ok(())
    }
}

/// The options of each run, from `check-kernels` under `[package.metadata.sample]`.
fn runs(sample: &Package) -> Vec<String> {
    let listed = serde_json::from_value(sample.metadata["sample"]["check-kernels"].clone());
    listed.unwrap_or(vec![String::new()])
}

/// Returns the run and Oclgrind's findings.
fn simulate(program: &Path, args: &str, kernels: Option<&Path>) -> Result<(Run, String)> {
    let log = tempfile::NamedTempFile::new()?;
    let mut command = Command::new("oclgrind");
    command.args([
        "--data-races",
        "--uniform-writes",
        "--uninitialized",
        "--check-api",
        "--max-errors",
        "3",
    ]);
    // Optimising and inlining make instructions that it cannot then simulate.
    command.args(["--build-options", "-cl-opt-disable -Dalways_inline=unused"]);
    command.args(["--local-mem-size", "49152", "--log"]).arg(log.path());
    command.arg(program).args(["-e", "--json", "-i", "1"]).args(args.split_whitespace());
    if let Some(folder) = kernels {
        command.arg("--kernel-dir").arg(folder);
    }
    let run = Run::of(&mut command, LIMIT)?;
    Ok((run, String::from_utf8_lossy(&fs::read(log.path())?).trim().into()))
}

/// A checker that finds nothing may be blind. With the barriers removed, it must find a race.
fn require_canary(sample: &Package, program: &Path, kernels: &Path) -> Result<()> {
    let (broken, mut barriers) = (tempfile::tempdir()?, 0);
    for file in
        kernels.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_file())
    {
        let text = fs::read_to_string(file.path())?;
        barriers += text.matches("barrier(CLK").count();
        fs::write(broken.path().join(file.file_name()), text.replace("barrier(CLK", "(void)(CLK"))?;
    }
    if barriers == 0 {
        return Ok(());
    }
    for args in runs(sample) {
        let (_, findings) = simulate(program, &args, Some(broken.path()))?;
        if let Some(finding) = findings
            .lines()
            .find(|line| line.contains("data race") || line.contains("Uninitialized"))
        {
            say(format!("caught  {} without its barriers: {finding}", sample.name));
            return Ok(());
        }
    }
    bail!("Oclgrind found nothing in {} with its barriers removed", sample.name)
}
