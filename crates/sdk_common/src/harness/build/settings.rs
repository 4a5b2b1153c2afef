//! A compiler that follows `--kernel-dir`, `--flags`, `--build-log`, `--dump`, `--load` and `--tuning`.

use std::any::Any;
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::dump::{Dump, Identity};
use super::kernel_dir::KernelDir;
use crate::device::{DeviceInfo, context};
use crate::error::Result;
use crate::harness::files;
use crate::harness::options::Options;
use crate::harness::tuning_file::TuningFile;
use crate::program::hooks::{Build, Hooks};
use crate::program::{Compiler, Image, Sources, driver};

struct Settings {
    kernel_dir: Option<KernelDir>,
    flags: String,
    shows_logs: bool,
    binaries: Binaries,
}

enum Binaries {
    Unused,
    Load(Dump),
    Save(PathBuf, Mutex<Dump>),
}

/// The files whose builds gave warnings that have not been shown to the user.
fn warned() -> MutexGuard<'static, BTreeSet<String>> {
    static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    WARNED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The names of the files with unseen warnings since the last call, if there are any.
pub fn files_with_warnings() -> Option<String> {
    std::mem::take(&mut *warned()).into_iter().reduce(|all, file| format!("{all}, {file}"))
}

impl Compiler {
    /// A compiler for `sources` that follows the command line.
    ///
    /// # Errors
    ///
    /// [`Error::Input`](crate::Error::Input) if a file or a folder that `options` name cannot be read.
    pub fn with_options(sources: Sources, options: &Options) -> Result<Self> {
        let flags = options.flags.as_deref().map(files::read_text).transpose()?;
        let settings = Settings {
            kernel_dir: options.kernel_dir.as_deref().map(KernelDir::open).transpose()?,
            flags: join_flags(&flags.unwrap_or_default()),
            shows_logs: options.build_log,
            binaries: match (&options.load, &options.dump) {
                (Some(path), _) => Binaries::Load(Dump::read(path)?),
                (_, Some(path)) => Binaries::Save(path.clone(), Mutex::default()),
                _ => Binaries::Unused,
            },
        };
        let mut compiler = Self::new(sources);
        compiler.hooks = Some(Arc::new(settings));
        // The record gets a compiler of its own, so that it does not keep the programs alive.
        let mut recorded = Self::new(sources);
        recorded.hooks = compiler.hooks.clone();
        options.usage.get().compilers.push(recorded);
        if let Some(path) = options.tuning_file() {
            compiler.chooser = Some(Arc::new(TuningFile::new(path, options.names_a_tuning_file())));
        }
        Ok(compiler)
    }

    /// A compiler for `sources` whose files are replaced by those in `folder`, which must hold one.
    pub(crate) fn with_kernel_dir(sources: Sources, folder: Option<&Path>) -> Result<Self> {
        let mut compiler = Self::new(sources);
        let kernel_dir = folder.map(KernelDir::open).transpose()?;
        let settings = Settings {
            kernel_dir,
            flags: String::new(),
            shows_logs: false,
            binaries: Binaries::Unused,
        };
        compiler.hooks = Some(Arc::new(settings));
        sources.iter().try_for_each(|(file, _)| compiler.source(file).map(drop))?;
        compiler.check_kernel_dir().map(|()| compiler)
    }

    /// This compiler, with `auto` taking its choices from a file that `--tune` wrote.
    pub fn with_tuning(mut self, path: impl Into<PathBuf>) -> Self {
        self.chooser = Some(Arc::new(TuningFile::new(path.into(), true)));
        self
    }

    /// Whether `--dump` was given, so that programs are to be built and not run.
    pub fn is_dumping(&self) -> bool {
        self.settings().is_some_and(|settings| matches!(settings.binaries, Binaries::Save(..)))
    }

    /// Call this once the run's programs are built. [`dump`](Self::dump) does so too.
    ///
    /// # Errors
    ///
    /// [`Error::Input`](crate::Error::Input) if `--kernel-dir` has replaced none of their files.
    pub fn check_kernel_dir(&self) -> Result<()> {
        let folder = self.settings().and_then(|settings| settings.kernel_dir.as_ref());
        folder.map_or(Ok(()), KernelDir::require_used)
    }

    pub(crate) fn tuning_file(&self) -> Option<&TuningFile> {
        (self.chooser.as_deref()? as &dyn Any).downcast_ref()
    }

    fn settings(&self) -> Option<&Settings> {
        (self.hooks.as_deref()? as &dyn Any).downcast_ref()
    }
}

/// With `--dump`, saves the programs that `compilers` have built, and returns a sentence that says so.
pub fn save_programs(compilers: &[Compiler]) -> Result<Option<String>> {
    let (mut all, mut file) = (Dump::default(), None);
    for settings in compilers.iter().filter_map(Compiler::settings) {
        if let Binaries::Save(path, dump) = &settings.binaries {
            all.include(&dump.lock().unwrap_or_else(PoisonError::into_inner));
            file = Some(path);
        }
    }
    file.map(|path| {
        Ok(format!("Saved {} built program(s) to {}.", all.write(path)?, path.display()))
    })
    .transpose()
}

impl Settings {
    fn identify(&self, device: &DeviceInfo, build: &Build) -> Identity {
        Identity::new(device, build.file, build.source, build.method, &self.flags)
    }
}

impl Hooks for Settings {
    fn flags(&self) -> &str {
        &self.flags
    }

    fn replacement(&self, name: &str) -> Result<Option<PathBuf>> {
        self.kernel_dir.as_ref().map_or(Ok(None), |folder| folder.find(name))
    }

    fn read(&self, path: &Path) -> Result<String> {
        files::read_text(path)
    }

    fn binaries(&self, build: &Build) -> Result<Option<Vec<Vec<u8>>>> {
        let Binaries::Load(dump) = &self.binaries else { return Ok(None) };
        let binaries = build.devices.iter().map(|device| dump.find(&self.identify(device, build)));
        binaries.collect::<Result<_>>().map(Some)
    }

    fn built(&self, build: &Build, image: &Image, options: &str) -> Result<()> {
        let Binaries::Save(_, dump) = &self.binaries else { return Ok(()) };
        let self_contained = match image {
            Image::Source(text) => Some(Image::Source(without_includes(text))),
            _ => None,
        };
        let image = self_contained.as_ref().unwrap_or(image);
        // Drivers differ in how they list the binaries of a program for several devices, so the
        // program is built for each device separately.
        for &device in build.devices {
            let alone = context(&[device])?;
            let (program, _) = driver::build(&alone, &[device], build.file, image, options)?;
            let mut dump = dump.lock().unwrap_or_else(PoisonError::into_inner);
            dump.add(self.identify(device, build), driver::binary(&program)?);
        }
        Ok(())
    }

    fn log(&self, subject: &str, log: &str) {
        // Clang, which every driver builds on, writes its warnings about the source in lower case.
        // NVIDIA's later stages add a harmless "Warning:" for every kernel, and Intel's add one
        // for each kernel that they leave unvectorised.
        let is_warning =
            |line: &str| line.contains("warning:") && !line.starts_with("warning: kernel");
        if self.shows_logs {
            let log = if log.is_empty() { "(empty)" } else { log };
            let _ = writeln!(io::stderr(), "Build log of {subject}:\n{log}");
        } else if log.lines().any(is_warning) {
            warned().extend(subject.split(' ').next().map(String::from));
        }
    }
}

/// `source` with an `#error` in place of each `#include` that was left to the driver. The source's
/// hash does not cover such a header, so `--load` would not notice that it had changed.
fn without_includes(source: &str) -> String {
    let error =
        "#error \"--dump cannot track this header; name it in quotes, and embed it or give -I\"";
    let line = |line: &str| {
        let directive = line.trim_start().strip_prefix('#').unwrap_or_default().trim_start();
        format!("{}\n", if directive.starts_with("include") { error } else { line })
    };
    source.lines().map(line).collect()
}

/// A flags file as one line. Lines that start with `#` are comments.
fn join_flags(text: &str) -> String {
    let lines = text.split(['\r', '\n']).filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn flags_may_span_lines_and_have_comments() {
        assert_eq!(
            super::join_flags("# fast\r\n-D\tA=#1 \r\n\r\n # -w\r  -w\r-DB\n"),
            "-D A=#1 -w -DB"
        );
    }
}
