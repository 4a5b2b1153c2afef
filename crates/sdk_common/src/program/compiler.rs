//! The [`Compiler`].

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use ocl::{Context, Kernel, Program, Queue};

use super::cache::Cache;
use super::driver::{self, Image};
use super::hooks::{Build, Chooser, Hooks};
use super::includes;
use super::source::{Finder, Sources};
use crate::choice::{Choice, Problem};
use crate::device::DeviceInfo;
use crate::error::{Error, Result};
use crate::memory;
use crate::shared_struct::SharedStruct;
use crate::timeline::{self, Notice};

/// Builds programs from kernel files. It keeps its latest programs, so building one of them again
/// costs nothing. Clones share their state.
#[derive(Clone)]
pub struct Compiler {
    sources: Sources,
    /// The names and texts of the shared structs' headers.
    headers: Vec<(String, String)>,
    programs: Arc<Cache<Program>>,
    probes: Arc<Cache<u32>>,
    /// Files with their includes filled in. `None` stands for one that is partly on disk, and so may change.
    texts: Arc<Cache<Option<String>>>,
    pub(crate) hooks: Option<Arc<dyn Hooks>>,
    pub(crate) chooser: Option<Arc<dyn Chooser>>,
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let files = Vec::from_iter(self.sources.iter().map(|(file, _)| file));
        f.debug_struct("Compiler").field("files", &files).finish_non_exhaustive()
    }
}

impl Compiler {
    /// A compiler for the built-in `sources` as they are.
    pub fn new(sources: Sources) -> Self {
        Self {
            sources,
            headers: Vec::new(),
            programs: Arc::default(),
            probes: Arc::default(),
            texts: Arc::default(),
            hooks: None,
            chooser: None,
        }
    }

    /// A compiler with the same settings, for other kernel files.
    pub fn with_sources(&self, sources: Sources) -> Self {
        Self { sources, ..self.clone() }
    }

    /// This compiler, with the declaration of a [`shared_struct!`](crate::shared_struct) as the header
    /// `NAME.h`. A kernel gets it with `#include "NAME.h"`.
    pub fn with_struct<T: SharedStruct>(mut self) -> Self {
        self.headers.push((format!("{}.h", T::NAME), T::header()));
        self
    }

    /// Builds `file` for `devices`, which are in `context`, with build `options` such as `-D N=4`.
    /// The program knows its kernels' parameters, so [`kernel`](crate::kernel) can check their arguments.
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if the compiler refuses the file, and [`Error::Input`] if the file, or a dump
    /// of it, cannot be read.
    pub fn build(
        &self,
        context: &Context,
        devices: &[&DeviceInfo],
        file: &str,
        options: &str,
    ) -> Result<Program> {
        // A cached program keeps its context alive, so no new context can reuse the same handle.
        let ids: Vec<_> = devices.iter().map(|device| device.id.as_raw()).collect();
        let key =
            format!("{:?} {ids:?} {options} {}", context.as_ptr(), self.expand(file, options)?);
        self.programs.get_or_make(key, || {
            self.build_image(context, devices, file, options, |source, flags| {
                Ok((Image::Source(source.into()), format!("{options} -cl-kernel-arg-info {flags}")))
            })
        })
    }

    /// Builds `file` for one device, in the context of [`DeviceInfo::open`].
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if the compiler refuses the file, and [`Error::Input`] if the file, or a dump
    /// of it, cannot be read.
    pub fn build_on(&self, device: &DeviceInfo, file: &str, options: &str) -> Result<Program> {
        self.build(&device.own_context()?, &[device], file, options)
    }

    /// Builds `file` for the device of `queue`, in that queue's context. Use this with a queue that
    /// the program has made by itself, and keep its context for as long as the queue.
    ///
    /// # Errors
    ///
    /// Those of [`build`](Self::build).
    pub fn build_for(&self, queue: &Queue, file: &str, options: &str) -> Result<Program> {
        self.build(&queue.context(), &[&DeviceInfo::of(queue.device())?], file, options)
    }

    /// Like [`build`](Self::build), for a file that another compiler translates first.
    ///
    /// `translate` gets the source and the user's flags. It returns what to give the driver, and
    /// the driver's build options. `method` tells this build from others of the file in a dump.
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if the compiler refuses the file, and [`Error::Input`] if the file, or a dump
    /// of it, cannot be read.
    pub fn build_image(
        &self,
        context: &Context,
        devices: &[&DeviceInfo],
        file: &str,
        method: &str,
        translate: impl FnOnce(&str, &str) -> Result<(Image, String)>,
    ) -> Result<Program> {
        let start = Instant::now();
        let source = self.expand(file, method)?;
        let (build, hooks) =
            (Build { devices, file, source: &source, method }, self.hooks.as_deref());
        let (image, options) =
            match hooks.map(|hooks| hooks.binaries(&build)).transpose()?.flatten() {
                Some(binaries) => (Image::Binaries(binaries), String::new()),
                None => translate(&source, self.flags())?,
            };
        let (program, logs) = driver::build(context, devices, file, &image, &options)?;
        for (device, log) in devices.iter().zip(logs) {
            self.show_log(&format!("{file} on {} ({})", device.name, options.trim()), &log);
        }
        hooks.map(|hooks| hooks.built(&build, &image, &options)).transpose()?;
        timeline::notify(Notice::Built(&program, start.elapsed()));
        Ok(program)
    }

    /// `file` as a compiler gets it, with its `#include`s filled in.
    ///
    /// # Errors
    ///
    /// [`Error::Input`] if the file cannot be found, or a file on disk cannot be read.
    pub fn source(&self, file: &str) -> Result<String> {
        self.expand(file, "")
    }

    fn expand(&self, file: &str, options: &str) -> Result<String> {
        let (hooks, options) = (self.hooks.as_deref(), &format!("{options} {}", self.flags()));
        let finder = Finder { sources: self.sources, generated: &self.headers, hooks, options };
        let key = format!("{:p} {file} {options} {:?}", self.sources, self.headers);
        let keep = || {
            includes::expand(&finder, file).map(|(text, is_on_disk)| (!is_on_disk).then_some(text))
        };
        self.texts
            .get_or_make(key, keep)?
            .map_or_else(|| Ok(includes::expand(&finder, file)?.0), Ok)
    }

    /// The build options from `--flags`, which every program gets.
    pub fn flags(&self) -> &str {
        self.hooks.as_deref().map_or("", Hooks::flags)
    }

    /// The candidate that was measured to be fastest for `problem`, or `None` to use the default.
    pub fn tuned(&self, device: &DeviceInfo, problem: &Problem) -> Option<Choice> {
        self.chooser.as_ref()?.choose(device, problem, &|| self.all_sources())
    }

    /// The text of every kernel file, and the user's flags.
    pub(crate) fn all_sources(&self) -> String {
        let sources = self.sources.iter().filter_map(|(file, _)| self.source(file).ok());
        sources.collect::<String>() + self.flags()
    }

    /// Shows a successful build's log on stderr, if `--build-log` was given. Without it, a report
    /// mentions any warnings. `subject` starts with the file's name.
    pub fn show_log(&self, subject: &str, log: &str) {
        self.hooks.iter().for_each(|hooks| hooks.log(subject, log));
    }

    /// Finds out something about a device that its info queries do not report, by running one
    /// work-item of the kernel `probe(global uint *answer)` in `file`. The answer is 0 if the
    /// driver rejects the built-in probe. Each device is probed once, and identical devices and
    /// sub-devices get the same answer.
    ///
    /// # Errors
    ///
    /// If a replaced probe does not build, or an OpenCL call fails.
    pub fn probe(&self, device: &DeviceInfo, file: &str) -> Result<u32> {
        let key = format!("{:?} {} {}", device.platform.as_ptr(), device.model, self.source(file)?);
        self.probes.get_or_make(key, || self.run_probe(device, file))
    }

    fn run_probe(&self, device: &DeviceInfo, file: &str) -> Result<u32> {
        let start = Instant::now();
        let source = self.source(file)?;
        let built_in = Self::new(self.sources).source(file).is_ok_and(|text| text == source);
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
        timeline::notify(Notice::Built(&program, start.elapsed()));
        Ok(value[0])
    }
}
