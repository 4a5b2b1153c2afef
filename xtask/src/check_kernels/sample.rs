//! A sample's kernel files, the runs that its manifest lists, and which files a run builds.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::Package;
use serde::Deserialize;

use crate::process::Run;
use crate::workspace::Programs;

pub struct Sample {
    pub name: String,
    pub program: PathBuf,
    pub kernels: PathBuf,
    pub listed: Listed,
}

/// The manifest's `[package.metadata.sample]`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Listed {
    /// The options of small runs that between them reach every portable kernel.
    pub check_kernels: Vec<String>,
    /// The options of runs at real sizes, whose kernels are the ones that `auto` picks.
    pub check_auto: Vec<String>,
    /// Kernel files for one vendor's devices.
    not_portable: Vec<String>,
}

/// A program that a run built.
#[derive(Clone, PartialEq)]
pub struct Build {
    pub file: String,
    pub options: String,
}

impl Sample {
    pub fn new(package: &Package, programs: &Programs, root: &Path) -> Result<Self> {
        let name = package.name.to_string();
        let listed: Option<Listed> = serde_json::from_value(package.metadata["sample"].clone())
            .with_context(|| format!("[package.metadata.sample] of {name}"))?;
        let mut listed = listed.unwrap_or_default();
        if listed.check_kernels.is_empty() {
            listed.check_kernels.push(String::new());
        }
        let kernels = root.join("kernels").join(&name);
        Ok(Self { program: programs.path(&name)?.clone(), kernels, listed, name })
    }

    pub fn files(&self) -> Result<BTreeSet<String>> {
        let entries = self.kernels.read_dir()?.flatten().filter(|entry| entry.path().is_file());
        Ok(entries.map(|entry| entry.file_name().to_string_lossy().into()).collect())
    }

    /// Names the portable files that none of `builds` built or included, if there are any.
    pub fn unreached(&self, builds: &[Build]) -> Result<Option<String>> {
        let mut files = self.files()?;
        files.retain(|file| !self.listed.not_portable.contains(file));
        let mut reached: Vec<_> = builds.iter().map(|build| build.file.clone()).collect();
        while let Some(file) = reached.pop() {
            if files.remove(&file) {
                let text = fs::read_to_string(self.kernels.join(file))?;
                let included = text.lines().filter_map(|line| line.strip_prefix("#include \""));
                reached
                    .extend(included.filter_map(|rest| rest.split('"').next()).map(String::from));
            }
        }
        let names = Vec::from_iter(files).join(", ");
        Ok((!names.is_empty())
            .then(|| format!("no run reaches {names}; add one to `check-kernels` in the manifest")))
    }
}

/// Reads the headings of `--build-log`: "Build log of FILE on DEVICE (OPTIONS):".
pub fn builds_of(run: &Run) -> Vec<Build> {
    let parse = |line: &str| {
        let (file, rest) = line.strip_prefix("Build log of ")?.split_once(" on ")?;
        let (_device, options) = rest.strip_suffix("):")?.rsplit_once(" (")?;
        Some(Build { file: file.into(), options: options.into() })
    };
    run.stderr.lines().filter_map(parse).collect()
}
