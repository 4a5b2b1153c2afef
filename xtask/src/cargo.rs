//! What cargo says about the workspace and its builds. Only the fields that are used are read.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

#[derive(Deserialize)]
pub struct Metadata {
    pub workspace_root: PathBuf,
    pub packages: Vec<Package>,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
    pub dependencies: Vec<Dependency>,
    /// The manifest's `[package.metadata]`.
    pub metadata: serde_json::Value,
}

impl Package {
    pub fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(Path::new(""))
    }

    pub fn depends_on(&self, name: &str) -> bool {
        self.dependencies.iter().any(|dependency| dependency.name == name)
    }
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub src_path: PathBuf,
    kind: Vec<String>,
}

impl Target {
    /// `kind` is `lib`, `bin`, `example` or `test`.
    pub fn is(&self, kind: &str) -> bool {
        self.kind.iter().any(|own| own == kind)
    }
}

impl Metadata {
    pub fn read() -> Result<Self> {
        let output = cargo().args(["metadata", "--format-version=1", "--no-deps"]).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(serde_json::from_slice(&output.stdout)?)
    }
}

/// An executable that a build has made.
#[derive(Deserialize)]
pub struct Artifact {
    pub executable: PathBuf,
    pub manifest_path: PathBuf,
    pub target: Target,
    pub profile: Profile,
}

#[derive(Deserialize)]
pub struct Profile {
    pub test: bool,
}

/// Runs a building `command`, and returns its executables and whether everything was built.
pub fn build(command: &mut Command) -> Result<(Vec<Artifact>, bool)> {
    command.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let output = command.output().context("cannot run cargo")?;
    let lines = output.stdout.split(|&byte| byte == b'\n');
    Ok((lines.flat_map(serde_json::from_slice).collect(), output.status.success()))
}
