//! The two ways in which the harness changes what a [`Compiler`](crate::Compiler) does.

use std::any::Any;
use std::path::{Path, PathBuf};

use super::driver::Image;
use crate::choice::{Choice, Problem};
use crate::device::DeviceInfo;
use crate::error::Result;

/// One build of a kernel file.
pub(crate) struct Build<'a> {
    pub devices: &'a [&'a DeviceInfo],
    pub file: &'a str,
    pub source: &'a str,
    /// The build options, or whatever else tells this build from others of the same file.
    pub method: &'a str,
}

/// What `--kernel-dir`, `--flags`, `--build-log`, `--dump` and `--load` do to each build.
pub(crate) trait Hooks: Any + Send + Sync {
    /// Build options that every program gets.
    fn flags(&self) -> &str;

    /// The file to use in place of the embedded file `name`, if there is one.
    fn replacement(&self, name: &str) -> Result<Option<PathBuf>>;

    /// The text of a file on disk.
    fn read(&self, path: &Path) -> Result<String>;

    /// A binary for each device, if those are to be used in place of the source.
    fn binaries(&self, build: &Build) -> Result<Option<Vec<Vec<u8>>>>;

    /// Called after `image` has been built with `options`.
    fn built(&self, build: &Build, image: &Image, options: &str) -> Result<()>;

    /// Called with the log of each successful build.
    fn log(&self, subject: &str, log: &str);
}

/// A source of measured choices: a tuning file, or a search in progress.
pub(crate) trait Chooser: Any + Send + Sync {
    /// `sources` gives the text of all the kernels that the choice would be for.
    fn choose(
        &self,
        device: &DeviceInfo,
        problem: &Problem,
        sources: &dyn Fn() -> String,
    ) -> Option<Choice>;
}
