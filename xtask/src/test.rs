//! `test`: what `cargo test --workspace` runs, with each test in a process of its own.
//!
//! The tests spend most of their time in the driver's compiler, and PoCL compiles one program at a
//! time in a process. As threads of one process, they would leave all cores but one idle.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Artifact, Message};
use structopt::StructOpt;

use crate::install::Install;
use crate::process::{cargo, say, succeed};

#[derive(StructOpt)]
pub struct Test {
    /// Add the slow ones: standalone projects, packages and many processes
    #[structopt(long)]
    full: bool,
    #[structopt(flatten)]
    install: Install,
}

/// An executable that holds tests.
struct Suite {
    name: String,
    program: PathBuf,
    /// Its crate's, where Cargo too would run it.
    folder: PathBuf,
    /// An example has no list of tests. Its `main` is the test.
    is_example: bool,
}

/// One test, ready to run.
struct Case {
    name: String,
    command: Command,
}

impl Test {
    pub fn run(&self) -> Result<()> {
        self.install.require_opencl()?;
        let mut cases = Vec::new();
        for suite in self.build()? {
            cases.extend(suite.cases()?);
        }
        for case in &mut cases {
            case.command.envs(self.full.then_some(("ALL_COMBINATIONS", "1")));
        }

        let count = cases.len();
        let failures = run_on_all_cores(cases);
        let documentation = succeed(self.cargo_test().args(["--doc", "--quiet", "--no-fail-fast"]));
        failures.iter().for_each(say);
        say(format!("{} passed, {} failed", count - failures.len(), failures.len()));
        ensure!(count > 0, "no tests were found");
        ensure!(failures.is_empty(), "{} test(s) failed", failures.len());
        documentation
    }

    fn cargo_test(&self) -> Command {
        let mut command = cargo();
        command.args(["test", "--workspace"]).args(self.full.then_some("--features=xtask/full"));
        command
    }

    fn build(&self) -> Result<Vec<Suite>> {
        let mut command = self.cargo_test();
        command.args(["--no-run", "--message-format=json-render-diagnostics"]);
        let output = command.stderr(Stdio::inherit()).output().context("cannot run Cargo")?;
        ensure!(output.status.success(), "the tests do not build");

        let mut suites = Vec::new();
        for message in Message::parse_stream(&output.stdout[..]) {
            if let Message::CompilerArtifact(artifact) = message? {
                suites.extend(Suite::of(artifact));
            }
        }
        suites.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(suites)
    }
}

impl Suite {
    fn of(artifact: Artifact) -> Option<Self> {
        let program = artifact.executable.filter(|_| artifact.profile.test)?;
        let folder = artifact.manifest_path.parent()?;
        let source = artifact.target.src_path.strip_prefix(folder.parent()?).ok()?;
        Some(Self {
            name: source.to_string(),
            program: program.into(),
            folder: folder.into(),
            is_example: artifact.target.is_example(),
        })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder).env("CARGO_MANIFEST_DIR", &self.folder);
        command.stdin(Stdio::null());
        command
    }

    fn cases(&self) -> Result<Vec<Case>> {
        if self.is_example {
            return Ok(vec![Case { name: self.name.clone(), command: self.command() }]);
        }
        let listed = self.command().args(["--list", "--format=terse"]).output()?;
        ensure!(listed.status.success(), "{} does not list its tests", self.name);
        let case = |test: &str| {
            let mut command = self.command();
            command.args([test, "--exact", "--include-ignored"]);
            Case { name: format!("{} {test}", self.name), command }
        };
        let lines = String::from_utf8_lossy(&listed.stdout);
        Ok(lines.lines().filter_map(|line| line.strip_suffix(": test")).map(case).collect())
    }
}

/// Returns what each failed test printed.
fn run_on_all_cores(cases: Vec<Case>) -> Vec<String> {
    let (waiting, failures) = (Mutex::new(cases.into_iter()), Mutex::new(Vec::new()));
    let take_next = || waiting.lock().unwrap().next();
    let work = || {
        while let Some(mut case) = take_next() {
            let start = Instant::now();
            let outcome = case.run();
            let verdict = if outcome.is_ok() { "ok" } else { "FAILED" };
            say(format!("{verdict:6} {:5.1} s  {}", start.elapsed().as_secs_f64(), case.name));
            if let Err(fault) = outcome {
                failures.lock().unwrap().push(format!("\n== {} failed: {fault:#}", case.name));
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    failures.into_inner().unwrap()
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
