//! What the tests of the whole workspace share.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The workspace's test executables, by their source file.
static TESTS: LazyLock<BTreeMap<PathBuf, PathBuf>> = LazyLock::new(|| {
    if let Ok(listed) = std::env::var("TEST_EXECUTABLES") {
        return serde_json::from_str(&listed).unwrap();
    }
    // This was not started by `cargo xtask test`, so the samples may not even be built.
    let mut build = Command::new(env!("CARGO"));
    build.args(["test", "--workspace", "--no-run", "--message-format=json"]).current_dir(root());
    build.args(cfg!(feature = "full").then_some("--features=xtask/full"));
    let output = build.stderr(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "the workspace does not build");
    let messages = output.stdout.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice);
    let test = |message: Value| {
        let (source, program) = (&message["target"]["src_path"], &message["executable"]);
        (message["profile"]["test"] == true).then_some(())?;
        Some((source.as_str()?.into(), program.as_str()?.into()))
    };
    messages.filter_map(test).collect()
});

/// The test executable of each sample that has a library, with its source file.
pub fn library_tests() -> impl Iterator<Item = (&'static PathBuf, &'static PathBuf)> {
    let is_library = |source: &Path| {
        source.ends_with("tests/all/main.rs") && !source.ends_with("sdk_common/tests/all/main.rs")
    };
    TESTS.iter().filter(move |(source, _)| is_library(source))
}

fn bin_dir() -> &'static Path {
    LazyLock::force(&TESTS);
    Path::new(env!("CARGO_BIN_EXE_xtask")).parent().unwrap()
}

/// How a command ended.
pub struct Done {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    line: String,
}

impl Done {
    #[track_caller]
    pub fn code(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}\n{}", self.line, self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let text = format!("{}\n{}", self.stdout, self.stderr);
        assert!(text.contains(words), "{} did not say `{words}`:\n{text}", self.line);
        self
    }
}

/// A scratch folder to run shell lines in, with the workspace's programs on the `PATH`.
pub struct Scratch(pub TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// `$ROOT` is the workspace.
    pub fn shell(&self, line: impl AsRef<OsStr>) -> Command {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(
            [bin_dir().into()].into_iter().chain(std::env::split_paths(&path)),
        );
        let mut command = Command::new("bash");
        command.args(["-o", "pipefail", "-c"]).arg(line).current_dir(&self.0).stdin(Stdio::null());
        command.env("PATH", path.unwrap()).env("ROOT", root()).env("BIN", bin_dir());
        // This hides the user's tuning file, and keeps PoCL's cache where the other tests have it.
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = cache.or(std::env::home_dir().map(|home| home.join(".cache")));
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command.envs(cache.map(|folder| ("POCL_CACHE_DIR", folder.join("pocl/kcache"))));
        command
    }

    pub fn run(&self, line: impl Into<String>) -> Done {
        let line = line.into();
        let output = self.shell(&line).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into());
        Done { code: output.status.code(), stdout, stderr, line }
    }
}
