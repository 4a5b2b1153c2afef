//! What the tests of the whole workspace share.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use cargo_metadata::Message;
use tempfile::TempDir;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The workspace's programs by name, and its tests by their source file.
pub static BUILT: LazyLock<BTreeMap<String, PathBuf>> = LazyLock::new(|| {
    // Under `cargo xtask test` this is the build that has just finished, so it only lists.
    let mut build = Command::new(env!("CARGO"));
    build.args(["test", "--workspace", "--no-run", "--message-format=json"]).current_dir(root());
    build.args(cfg!(feature = "full").then_some("--features=xtask/full"));
    let output = build.stderr(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "the workspace does not build");
    let artifacts = Message::parse_stream(&output.stdout[..]).flatten().filter_map(|message| {
        let Message::CompilerArtifact(artifact) = message else { return None };
        let key = if artifact.profile.test {
            artifact.target.src_path.into()
        } else {
            artifact.target.name
        };
        Some((key, artifact.executable?.into()))
    });
    artifacts.collect()
});

pub fn bin_dir() -> &'static Path {
    BUILT["ceilings"].parent().unwrap()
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
