//! Finding the samples, and their executables.

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use structopt::StructOpt;

use crate::cargo::{self, Metadata, Package, cargo};
use crate::manifest;
use crate::process::BadInput;

pub const COMMON: &str = "sdk_common";

/// The program in `sdk_common` that lists and measures devices.
pub const CEILINGS: &str = "ceilings";

pub struct Workspace {
    pub root: PathBuf,
    /// Every package outside `engines/` that has a program and depends on `sdk_common`, except those below.
    pub samples: Vec<Package>,
    /// The templates that have a command line of their own, and so no report to read.
    pub applications: Vec<Package>,
    /// The packages in `engines/`.
    pub engines: Vec<Package>,
}

impl Workspace {
    pub fn find() -> Result<Self> {
        let metadata = Metadata::read().context("cannot read the workspace")?;
        let root = metadata.workspace_root;
        let is_engine = |package: &Package| package.manifest_path.starts_with(root.join("engines"));
        let (engines, mut samples): (Vec<_>, Vec<_>) =
            metadata.packages.into_iter().partition(is_engine);
        samples.retain(|package| {
            package.targets.iter().any(|target| target.is("bin")) && package.depends_on(COMMON)
        });
        samples.sort_by(|a, b| a.name.cmp(&b.name));
        let is_application =
            |package: &Package| package.metadata["sample"]["is-application"] == true;
        let (applications, samples) = samples.into_iter().partition(is_application);
        Ok(Self { root, samples, applications, engines })
    }

    /// The packages in `engines/` that `package` needs, directly or not.
    pub fn engines_of(&self, package: &Package) -> Vec<&Package> {
        let mut needed = Vec::new();
        for engine in self.engines.iter().filter(|engine| package.depends_on(&engine.name)) {
            needed.push(engine);
            needed.extend(self.engines_of(engine));
        }
        needed.sort_by_key(|engine| &engine.name);
        needed.dedup_by_key(|engine| &engine.name);
        needed
    }

    pub fn names(&self) -> Vec<String> {
        self.samples.iter().map(|sample| sample.name.to_string()).collect()
    }
}

#[derive(StructOpt)]
pub struct Source {
    /// Use the executables in this folder, and build nothing
    #[structopt(long, value_name = "DIR", parse(from_os_str))]
    bin_dir: Option<PathBuf>,
}

#[derive(StructOpt)]
pub struct Extra {
    /// Options for every sample, such as `--device gpu`
    #[structopt(name = "ARGS", last = true, parse(from_os_str))]
    pub args: Vec<OsString>,
}

impl Extra {
    /// The first of `options` that is among them.
    pub fn find<'a>(&self, options: &[&'a str]) -> Option<&'a str> {
        let names = || self.args.iter().filter_map(|arg| arg.to_str()?.split('=').next());
        options.iter().copied().find(|&option| names().any(|name| name == option))
    }
}

/// Executables by name. One that did not build is absent.
pub struct Programs(BTreeMap<String, PathBuf>);

impl Source {
    pub fn is_prebuilt(&self) -> bool {
        self.bin_dir.is_some()
    }

    /// The samples' names: the workspace's, or with `--bin-dir` and no cargo, every executable
    /// there but `xtask`, `ceilings`, the applications and the engines' own programs.
    pub fn sample_names(&self) -> Result<Vec<String>> {
        match (Workspace::find(), &self.bin_dir) {
            (Ok(workspace), _) => Ok(workspace.names()),
            (Err(error), None) => Err(error),
            (Err(_), Some(folder)) => {
                let files = folder.read_dir()?.flatten().filter(|entry| entry.path().is_file());
                let names = files.filter_map(|entry| {
                    Some(entry.file_name().to_str()?.strip_suffix(EXE_SUFFIX)?.to_owned())
                });
                let mut names: Vec<_> = names
                    .filter(|name| {
                        !name.contains('.')
                            && !name.ends_with("_tool")
                            && name != "xtask"
                            && name != CEILINGS
                            && !manifest::is_application(name)
                    })
                    .collect();
                names.sort();
                Ok(names)
            }
        }
    }

    /// Builds the programs called `names` in release, going on past one that fails.
    pub fn programs(&self, names: &[impl AsRef<str>]) -> Result<Programs> {
        self.build(names, "--release")
    }

    /// Builds the programs as `cargo run` would, but without their file tools, which is several
    /// times quicker. The driver compiles the kernels, so they run as fast as in a release build.
    pub fn quick_programs(&self, names: &[impl AsRef<str>]) -> Result<Programs> {
        self.build(names, "--no-default-features")
    }

    fn build(&self, names: &[impl AsRef<str>], option: &str) -> Result<Programs> {
        let names = names.iter().map(AsRef::as_ref);
        if let Some(folder) = &self.bin_dir {
            if !folder.is_dir() {
                return Err(
                    BadInput(format!("--bin-dir {} is not a folder", folder.display())).into()
                );
            }
            let folder = path::absolute(folder)?;
            let paths = names.map(|name| (name.into(), folder.join(format!("{name}{EXE_SUFFIX}"))));
            return Ok(Programs(paths.filter(|(_, path)| path.is_file()).collect()));
        }
        let mut command = cargo();
        command.args(["build", "--workspace", "--keep-going", option]);
        let (built, _) = cargo::build(command.args(names.flat_map(|name| ["--bin", name])))
            .context("without cargo, give --bin-dir")?;
        Ok(Programs(built.into_iter().map(|one| (one.target.name, one.executable)).collect()))
    }
}

impl Programs {
    pub fn path(&self, name: &str) -> Result<&PathBuf> {
        self.0.get(name).with_context(|| format!("{name} is not built"))
    }

    /// A run that verifies, and reports in JSON.
    pub fn verified_run(&self, name: &str) -> Result<Command> {
        let mut command = Command::new(self.path(name)?);
        command.args(["-e", "--json"]);
        Ok(command)
    }
}
