//! `test`: what `cargo test --workspace` runs, with each test in a process of its own.
//!
//! The tests spend most of their time in the driver's compiler, and PoCL compiles one program at a
//! time in a process. As threads of one process, they would leave all cores but one idle.
//!
//! Half of that time is the driver's optimiser. Most tests sweep shapes and options, which it does
//! not affect, so PoCL builds their kernels without it. It does optimise for the samples' own
//! tests, for those in an engine's `optimised-tests`, which run every rung, and with `--full` for all.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use structopt::StructOpt;

use crate::cargo::{self, Artifact, Package, cargo};
use crate::install::{self, Install};
use crate::process::print_line;
use crate::setup;
use crate::workspace::Workspace;

#[derive(StructOpt)]
pub struct Test {
    /// Add the slow ones: standalone projects, packages and many processes
    #[structopt(long)]
    full: bool,
    #[structopt(flatten)]
    install: Install,
}

/// One test, ready to run.
struct Case {
    name: String,
    command: Command,
}

impl Test {
    pub fn run(&self) -> Result<()> {
        self.install.require_opencl()?;
        self.install.offer_simulator()?;
        let (mut built, is_whole) = cargo::build(self.cargo_test().arg("--no-run"))?;
        ensure!(is_whole, "the tests do not build");
        built.retain(|artifact| artifact.profile.test);
        built.sort_by(|a, b| a.target.src_path.cmp(&b.target.src_path));

        let mut documentation = self.cargo_test();
        documentation.args(["--doc", "--quiet", "--no-fail-fast"]);
        let mut cases =
            vec![Case { name: "the documentation's examples".into(), command: documentation }];
        let workspace = Workspace::find()?;
        for suite in &built {
            let is_its = |package: &&Package| package.manifest_path == suite.manifest_path;
            let listed = workspace
                .engines
                .iter()
                .find(is_its)
                .map(|engine| &engine.metadata["engine"]["optimised-tests"]);
            let mut optimised = Vec::from_iter(
                listed.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str),
            );
            optimised.extend(
                (self.full
                    || workspace
                        .samples
                        .iter()
                        .chain(&workspace.applications)
                        .any(|sample| is_its(&sample)))
                .then_some(""),
            );
            cases.extend(cases_of(suite, &optimised)?);
        }
        // Some tests run other crates' tests, and would otherwise each ask cargo where those are.
        let by_source = built.iter().map(|suite| (&suite.target.src_path, &suite.executable));
        let executables = serde_json::to_string(&BTreeMap::from_iter(by_source))?;
        for case in &mut cases {
            case.command.env("TEST_EXECUTABLES", &executables);
            case.command.envs(self.full.then_some(("ALL_COMBINATIONS", "1")));
        }

        let count = cases.len();
        let (failures, skips) = run_on_all_cores(cases);
        failures.iter().for_each(print_line);
        skips.iter().take(1).for_each(|reason| print_line(format!("\n{reason}")));
        let (failed, skipped) = (failures.len(), skips.len());
        print_line(format!(
            "{} passed, {failed} failed, {skipped} skipped",
            count - failed - skipped
        ));
        ensure!(count > 1, "no tests were found");
        ensure!(failures.is_empty(), "{} test(s) failed", failures.len());
        Ok(())
    }

    fn cargo_test(&self) -> Command {
        let mut command = cargo();
        command.args(["test", "--workspace"]).args(self.full.then_some("--features=xtask/full"));
        command
    }
}

/// A case for each test in the executable `suite`. The driver optimises for the tests whose names
/// start with one of `optimised`.
fn cases_of(suite: &Artifact, optimised: &[&str]) -> Result<Vec<Case>> {
    let folder = suite.manifest_path.parent().context("a manifest lies in a folder")?;
    let source = &suite.target.src_path;
    let name = source.strip_prefix(folder.parent().unwrap_or(Path::new("")))?.display();
    let command = || {
        // Cargo too would run it in its crate's folder.
        let mut command = Command::new(&suite.executable);
        command.current_dir(folder).env("CARGO_MANIFEST_DIR", folder).stdin(Stdio::null());
        command
    };
    // An example with no `#[test]` has no list of tests. Its `main` is the test.
    if suite.target.is("example") && !std::fs::read_to_string(source)?.contains("#[test]") {
        return Ok(vec![Case { name: name.to_string(), command: command() }]);
    }

    let listed = command().args(["--list", "--format=terse"]).output()?;
    ensure!(listed.status.success(), "{name} does not list its tests");
    let case = |test: &str| {
        let mut command = command();
        command.args([test, "--exact", "--include-ignored"]);
        if !optimised.iter().any(|start| test.starts_with(start)) {
            command.env("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable");
        }
        Case { name: format!("{name} {test}"), command }
    };
    let lines = String::from_utf8_lossy(&listed.stdout);
    Ok(lines.lines().filter_map(|line| line.strip_suffix(": test")).map(case).collect())
}

/// Returns what each failed test printed, and the reason of each skipped test. A test is skipped if it
/// fails for lack of the simulator, on a machine that does lack it.
fn run_on_all_cores(cases: Vec<Case>) -> (Vec<String>, Vec<String>) {
    let (waiting, [failures, skips]) =
        (Mutex::new(cases.into_iter()), <[Mutex<Vec<String>>; 2]>::default());
    let (can_skip, skip) = (!install::has_simulator(), format!("skipped: {}", setup::NO_SIMULATOR));
    let take_next = || waiting.lock().unwrap().next();
    let work = || {
        while let Some(mut case) = take_next() {
            let start = Instant::now();
            let fault = case.run().err().map(|fault| format!("{fault:#}"));
            let reason = fault
                .iter()
                .flat_map(|fault| fault.lines())
                .find(|line| can_skip && line.starts_with(&skip));
            let verdict = if reason.is_some() {
                "skip"
            } else if fault.is_some() {
                "FAILED"
            } else {
                "ok"
            };
            print_line(format!(
                "{verdict:6} {:5.1} s  {}",
                start.elapsed().as_secs_f64(),
                case.name
            ));
            if let Some(reason) = reason {
                skips.lock().unwrap().push(reason.into());
            } else if let Some(fault) = fault {
                failures.lock().unwrap().push(format!("\n== {} failed: {fault}", case.name));
            }
        }
    };
    thread::scope(|scope| {
        // The one worker more fills the gaps, while a test waits or starts a process.
        for _ in 0..1 + thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    (failures.into_inner().unwrap(), skips.into_inner().unwrap())
}

impl Case {
    fn run(&mut self) -> Result<()> {
        let output = self.command.output()?;
        let printed = [output.stdout, output.stderr].concat();
        ensure!(
            output.status.success(),
            "{}\n{}",
            output.status,
            String::from_utf8_lossy(&printed)
        );
        Ok(())
    }
}
