//! Turning a sample's kernel files into programs.

mod cache;
mod driver;
mod dump;
mod recipe;
mod source;
mod tuned;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use ocl::{Context, Kernel, Program};
use sha2::{Digest, Sha256};

use crate::choice::Chooser;
use crate::{DeviceInfo, Error, Options, Result, files, memory, timeline};
use cache::Cache;
pub use driver::Image;
use dump::{Dump, Identity};
pub use recipe::Recipe;
pub use source::Sources;

/// Builds programs from a sample's kernel files, honouring `--kernel-dir`, `--flags`,
/// `--build-log`, `--dump`, `--load` and `--tuning`. It keeps its latest programs, so building one of them
/// again costs nothing. Clones share their state.
#[derive(Clone)]
pub struct Compiler {
    sources: Sources,
    folder: Option<PathBuf>,
    flags: String,
    show_logs: bool,
    binaries: Arc<Binaries>,
    programs: Arc<Cache<Program>>,
    probes: Arc<Cache<u32>>,
    pub(crate) chooser: Chooser,
}

/// The files that were built with warnings that nobody has seen.
fn warned() -> MutexGuard<'static, BTreeSet<String>> {
    static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    WARNED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The names of the files with unseen warnings since the last call, if there are any.
pub(crate) fn files_with_warnings() -> Option<String> {
    std::mem::take(&mut *warned()).into_iter().reduce(|all, file| format!("{all}, {file}"))
}

enum Binaries {
    Unused,
    Load(Dump),
    Save(PathBuf, Mutex<Dump>),
}

impl Compiler {
    /// A compiler for the built-in `sources` as they are. It prints nothing.
    pub fn new(sources: Sources) -> Self {
        let binaries = Arc::new(Binaries::Unused);
        let (programs, probes) = Default::default();
        Self {
            sources,
            folder: None,
            flags: String::new(),
            show_logs: false,
            binaries,
            programs,
            probes,
            chooser: Chooser::Defaults,
        }
    }

    /// A compiler that follows the command line.
    pub fn with_options(sources: Sources, options: &Options) -> Result<Self> {
        let flags = options.flags.as_deref().map(files::read_text).transpose()?;
        Ok(Self {
            sources,
            folder: options.kernel_dir.clone(),
            flags: source::join_flags(&flags.unwrap_or_default()),
            show_logs: options.build_log,
            programs: Arc::default(),
            probes: Arc::default(),
            chooser: Chooser::from_options(options),
            binaries: Arc::new(match (&options.load, &options.dump) {
                (Some(path), _) => Binaries::Load(Dump::read(path)?),
                (_, Some(path)) => Binaries::Save(path.clone(), Mutex::default()),
                _ => Binaries::Unused,
            }),
        })
    }

    /// Builds `file` for `devices`, which are in `context`, with build `options` such as `-D N=4`.
    pub fn build(
        &self,
        context: &Context,
        devices: &[&DeviceInfo],
        file: &str,
        options: &str,
    ) -> Result<Program> {
        self.build_source(context, devices, file, options, "")
    }

    /// Builds `file` for one device, in the context of [`DeviceInfo::open`]. The program knows its
    /// kernels' parameters, so [`kernel`](crate::kernel) can check their arguments.
    pub fn build_on(&self, device: &DeviceInfo, file: &str, options: &str) -> Result<Program> {
        self.build_source(&device.own_context()?, &[device], file, options, " -cl-kernel-arg-info")
    }

    /// `extra` is an option that does not change the code, and so is no part of a dump's identity.
    fn build_source(
        &self,
        context: &Context,
        devices: &[&DeviceInfo],
        file: &str,
        options: &str,
        extra: &str,
    ) -> Result<Program> {
        // A program keeps its context alive, so no other can come to have the same handle.
        let ids: Vec<_> = devices.iter().map(|device| device.id.as_raw()).collect();
        let key = format!("{:?} {ids:?} {options}{extra} {}", context.as_ptr(), self.source(file)?);
        self.programs.get_or_make(key, || {
            self.build_image(context, devices, file, options, |source, flags| {
                Ok((Image::Source(source.into()), format!("{options}{extra} {flags}")))
            })
        })
    }

    /// Like [`build`](Self::build), for a file that another compiler translates first.
    ///
    /// `translate` gets the source and the user's flags. It returns what to give the driver, and
    /// the driver's build options. `method` tells this build from others of the file in a dump.
    pub fn build_image(
        &self,
        context: &Context,
        devices: &[&DeviceInfo],
        file: &str,
        method: &str,
        translate: impl FnOnce(&str, &str) -> Result<(Image, String)>,
    ) -> Result<Program> {
        let start = Instant::now();
        let source = self.source(file)?;
        let identify = |device| Identity::new(device, file, &source, method, &self.flags);

        let (image, options) = match &*self.binaries {
            Binaries::Load(dump) => {
                let binaries = devices.iter().map(|device| dump.find(&identify(device)));
                (Image::Binaries(binaries.collect::<Result<_>>()?), String::new())
            }
            _ => translate(&source, &self.flags)?,
        };
        let (program, logs) = driver::build(context, devices, file, &image, &options)?;
        for (device, log) in devices.iter().zip(logs) {
            self.show_log(&format!("{file} on {} ({})", device.name, options.trim()), &log);
        }

        if let Binaries::Save(_, dump) = &*self.binaries {
            // Drivers differ in how they list a shared program's binaries, so ask one by one.
            for &device in devices {
                let alone = crate::context(&[device])?;
                let (program, _) = driver::build(&alone, &[device], file, &image, &options)?;
                let mut dump = dump.lock().unwrap_or_else(PoisonError::into_inner);
                dump.add(identify(device), driver::binary(&program)?);
            }
        }
        timeline::add_build(start.elapsed());
        Ok(program)
    }

    /// `file` as a compiler gets it, with its `#include`s filled in.
    pub fn source(&self, file: &str) -> Result<String> {
        source::expand(self.sources, self.folder.as_deref(), file)
    }

    /// The build options from `--flags`, which every program gets.
    pub fn flags(&self) -> &str {
        &self.flags
    }

    /// A short digest of every kernel file and of the user's flags.
    pub(crate) fn fingerprint(&self) -> String {
        // A `--kernel-dir` may lack the files that its run does not build.
        let sources = self.sources.iter().filter_map(|(file, _)| self.source(file).ok());
        hex::encode(&Sha256::digest(sources.collect::<String>() + &self.flags)[..8])
    }

    /// Shows a successful build's log on stderr, if `--build-log` was given. Without it, a report
    /// mentions any warnings. `subject` starts with the file's name.
    pub fn show_log(&self, subject: &str, log: &str) {
        // Clang, which every driver builds on, writes its warnings about the source in lower case.
        // NVIDIA's later stages add a harmless "Warning:" for every kernel, and Intel's add one
        // for each kernel that they leave unvectorised.
        let is_warning =
            |line: &str| line.contains("warning:") && !line.starts_with("warning: kernel");
        if !self.show_logs && log.lines().any(is_warning) {
            warned().extend(subject.split(' ').next().map(String::from));
        } else if self.show_logs {
            let log = if log.is_empty() { "(empty)" } else { log };
            let _ = writeln!(io::stderr(), "Build log of {subject}:\n{log}");
        }
    }

    /// Asks a device what its info queries cannot tell, by running one work-item of the kernel
    /// `probe(global uint *answer)` in `file`. A driver that refuses the built-in probe gives 0.
    /// Each device is asked once, and its twins and sub-devices get the same answer.
    pub fn probe(&self, device: &DeviceInfo, file: &str) -> Result<u32> {
        let key = format!("{:?} {} {}", device.platform.as_ptr(), device.model, self.source(file)?);
        self.probes.get_or_make(key, || self.run_probe(device, file))
    }

    fn run_probe(&self, device: &DeviceInfo, file: &str) -> Result<u32> {
        let start = Instant::now();
        let source = self.source(file)?;
        let built_in = source::expand(self.sources, None, file).is_ok_and(|text| text == source);
        let queue = device.open()?;
        let (program, logs) =
            match driver::build(&queue.context(), &[device], file, &Image::Source(source), "") {
                Err(Error::Build { .. }) if built_in => return Ok(0),
                other => other?,
            };
        self.show_log(&format!("{file} on {} ()", device.name), &logs[0]);
        let answer = memory::buffer::<u32>(&queue, 1)?;
        answer.write(&[0][..]).enq()?;
        let kernel = Kernel::builder().program(&program).name("probe").arg(&answer).build()?;
        // SAFETY: one work-item writes the buffer's one element.
        unsafe { kernel.cmd().queue(&queue).global_work_size(1).local_work_size(1).enq()? };
        let mut value = [0];
        answer.read(&mut value[..]).enq()?;
        timeline::add_build(start.elapsed());
        Ok(value[0])
    }

    /// Whether `--dump` was given, so that programs are to be built and not run.
    pub fn is_dumping(&self) -> bool {
        matches!(*self.binaries, Binaries::Save(..))
    }

    /// With `--dump`, saves the programs built so far, and returns a sentence that says so.
    pub(crate) fn save_programs(&self) -> Result<Option<String>> {
        let Binaries::Save(path, dump) = &*self.binaries else {
            return Ok(None);
        };
        let count = dump.lock().unwrap_or_else(PoisonError::into_inner).write(path)?;
        Ok(Some(format!("Saved {count} built program(s) to {}.", path.display())))
    }
}
