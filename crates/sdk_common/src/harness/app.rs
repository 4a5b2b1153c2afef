//! The few options that suit any program, for one that is not a benchmark.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use structopt::StructOpt;

use crate::device::discover::platforms;
use crate::error::{Error, Result};
use crate::harness::exit::{conclude, unless_reader_left};
use crate::harness::options::DeviceOptions;
use crate::harness::simulator::{Checks, Log, accesses, inside};
use crate::harness::{cli, invocation, running, trace};
use crate::{Compiler, DeviceInfo, Sources};

// `structopt` would put a plain doc comment here in place of the program's own help text.
#[cfg_attr(
    doc,
    doc = "The choice of device, `--list`, `--kernel-dir`, `--explain` and `--sanitize`, for a program"
)]
#[cfg_attr(
    doc,
    doc = "that parses its own command line. Flatten this into its options, and call [`run`](Self::run)."
)]
#[cfg_attr(not(doc), allow(missing_docs))]
#[derive(Clone, Debug, StructOpt)]
pub struct AppOptions {
    #[structopt(flatten)]
    choice: DeviceOptions,
    /// Show platforms and devices, with their limits
    #[structopt(long)]
    list: bool,
    /// A folder whose files replace the built-in kernel files of the same names
    #[structopt(long, value_name = "DIR", parse(from_os_str))]
    kernel_dir: Option<PathBuf>,
    /// Count uncoalesced accesses and bank conflicts for each line of a kernel, on a simulated GPU
    #[structopt(long)]
    explain: bool,
    /// Find data races, out-of-bounds accesses and uninitialised values, on a simulated GPU
    #[structopt(long)]
    sanitize: bool,
    #[structopt(skip)]
    has_compiler: OnceLock<()>,
}

impl AppOptions {
    /// The device that the options choose: by default the best GPU, or else a CPU.
    ///
    /// # Errors
    ///
    /// [`Error::Input`] for a bad choice, and [`Error::Unavailable`] if there is no such device.
    pub fn device(&self) -> Result<DeviceInfo> {
        self.choice.require_one()?;
        self.choice.selector().one(platforms()?)
    }

    /// A compiler for `sources` that follows `--kernel-dir`.
    ///
    /// # Errors
    ///
    /// [`Error::Input`] if that folder cannot be read, or holds none of the files of `sources`.
    pub fn compiler(&self, sources: Sources) -> Result<Compiler> {
        let compiler = Compiler::with_kernel_dir(sources, self.kernel_dir.as_deref())?;
        self.has_compiler.get_or_init(|| ());
        Ok(compiler)
    }

    /// Calls `work`, prints its error if there is one, and returns the exit code. After a crash, the
    /// latest kernel is named.
    ///
    /// `--list` is answered without calling `work`. With `--explain` or `--sanitize`, the whole
    /// program is started again under Oclgrind, and calls `work` there.
    pub fn run(&self, work: impl FnOnce() -> Result<()>) -> ExitCode {
        let Self { explain, sanitize, .. } = *self;
        let checks = Checks { explain, sanitize, uninitialised: true };
        let work = || {
            trace::observe();
            running::watch(false, work)?;
            match self.kernel_dir.is_some() && self.has_compiler.get().is_none() {
                true => Err(Error::Input("this program does not take --kernel-dir".into())),
                false => Ok(()),
            }
        };
        conclude(match inside::folder() {
            _ if self.list => {
                cli::list::render(&self.choice, false).and_then(|text| print(text.trim_end()))
            }
            _ if !explain && !sanitize => {
                running::report_crashes();
                work()
            }
            None => match self
                .choice
                .refuse_for_simulator()
                .and_then(|()| invocation::simulate(checks, &[]))
            {
                Ok(code) => return code,
                Err(error) => Err(error),
            },
            Some(folder) => inside::begin(checks).and_then(|()| {
                let (outcome, log) = (work(), Log::read(folder));
                let mut lines = log.verdict(checks, outcome)?;
                lines.extend(explain.then(|| accesses::INTRODUCTION.into()));
                lines.extend(accesses::listings_by_kernel(&log.accesses(|_| true), ""));
                print(&lines.join("\n"))
            }),
        })
    }
}

fn print(text: &str) -> Result<()> {
    unless_reader_left(writeln!(io::stdout(), "{text}")).map_err(Error::io("print"))
}
