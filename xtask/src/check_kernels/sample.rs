//! A sample's kernel files, the runs that its manifest lists, and which files a run builds.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use crate::manifest::Listed;
use crate::process::Run;
use crate::workspace::{Programs, Workspace};

pub struct Sample {
    pub name: String,
    pub program: PathBuf,
    /// The folders of the sample's kernels and of its engine's.
    kernels: Vec<PathBuf>,
    pub listed: Listed,
    test_data: PathBuf,
}

/// A program that a run built.
#[derive(Clone, PartialEq)]
pub struct Build {
    pub file: String,
    pub options: String,
}

impl Sample {
    pub fn new(name: String, programs: &Programs, workspace: &Workspace) -> Result<Self> {
        let listed = Listed::of(&name, Some(&workspace.samples))?;
        let samples = workspace.samples.iter().filter(|sample| sample.name == name);
        let engines =
            samples.flat_map(|sample| workspace.engines_of(sample)).map(|engine| engine.folder());
        let engine = engines.into_iter().find(|folder| folder.join("kernels").is_dir());
        let mut kernels = vec![workspace.root.join("kernels").join(&name)];
        kernels.extend(engine.map(|folder| folder.join("kernels")));
        let test_data = engine
            .map_or(workspace.root.join("crates").join(&name), Path::to_owned)
            .join("tests/data");
        Ok(Self { program: programs.path(&name)?.clone(), kernels, listed, test_data, name })
    }

    /// The words of a listed run. `@NAME` is that file of the sample's test data, or else a new
    /// one in `scratch`.
    pub fn words(&self, args: &str, scratch: &Path) -> Vec<OsString> {
        let word = |word: &str| match word.strip_prefix('@') {
            Some(name) if self.test_data.join(name).is_file() => self.test_data.join(name).into(),
            Some(name) => scratch.join(name).into(),
            None => word.into(),
        };
        args.split_whitespace().map(word).collect()
    }

    /// The names of the kernel files, tuned ones too.
    pub fn files(&self) -> Result<BTreeSet<String>> {
        let folders = self.kernels.iter().map(fs::read_dir).collect::<Result<Vec<_>, _>>()?;
        let files = folders.into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
        Ok(files.map(|entry| entry.file_name().to_string_lossy().into()).collect())
    }

    /// The folder that holds the kernel file `name`, and whatever it includes.
    pub fn folder_of(&self, name: &str) -> PathBuf {
        self.kernels
            .iter()
            .find(|folder| folder.join(name).is_file())
            .unwrap_or(&self.kernels[0])
            .clone()
    }

    /// A new folder with every kernel file as it is on disk now, after `edit`.
    pub fn copy_kernels(&self, mut edit: impl FnMut(String) -> String) -> Result<TempDir> {
        let copy = TempDir::new()?;
        for file in self.files()? {
            fs::write(
                copy.path().join(&file),
                edit(fs::read_to_string(self.folder_of(&file).join(&file))?),
            )?;
        }
        Ok(copy)
    }

    /// Names the portable files that none of `builds` built or included, if there are any.
    pub fn unreached(&self, builds: &[Build]) -> Result<Option<String>> {
        let mut files = self.files()?;
        files.retain(|file| {
            !self.listed.not_portable.contains(file) && !self.listed.not_in_lesson.contains(file)
        });
        let mut reached: Vec<_> = builds.iter().map(|build| build.file.clone()).collect();
        while let Some(file) = reached.pop() {
            if files.remove(&file) {
                let text = fs::read_to_string(self.folder_of(&file).join(file))?;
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
