//! The options that every sample takes.

use std::ffi::OsStr;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use structopt::StructOpt;
use structopt::clap::Shell;

use crate::device::select::{Selector, Wanted};
use crate::harness::files;
use crate::harness::simulator::Checks;
use crate::harness::usage::Usage;
use crate::{Error, Kind, Result};

const SIMULATED: &str =
    "cannot go with --explain or --sanitize, which run each kernel once, on a simulated GPU";

// `structopt` would put a plain doc comment here in place of each sample's own help text.
#[cfg_attr(doc, doc = "The options that every sample takes. Flatten this into a sample's own.")]
#[cfg_attr(not(doc), allow(missing_docs))]
#[derive(Clone, Debug, StructOpt)]
pub struct Options {
    #[structopt(flatten)]
    pub(crate) choice: DeviceOptions,
    /// Check every output element against the host reference
    #[structopt(short = "e", long, global = true)]
    pub verify: bool,
    /// Count uncoalesced accesses and bank conflicts for each line of a kernel, on a simulated GPU
    #[structopt(long, global = true)]
    pub explain: bool,
    /// Find data races, out-of-bounds accesses and uninitialised values, on a simulated GPU
    #[structopt(long, global = true)]
    pub sanitize: bool,
    /// With --sanitize, leave out the check for uninitialised values, which is the slowest
    #[structopt(long, global = true, alias = "skip-uninitialized")]
    pub(crate) skip_uninitialised: bool,
    /// Add set-up, build, transfer, kernel and wall times
    #[structopt(short, long, global = true)]
    pub(crate) timing: bool,
    /// Print errors only
    #[structopt(short, long, global = true)]
    pub quiet: bool,
    /// Timed runs after one warm-up; the median is reported (default: 3)
    #[structopt(short, long, global = true, value_name = "N",
                parse(try_from_str = count_up_to::<100_000>))]
    iterations: Option<usize>,
    /// Keep launching the kernels for this long, and check the result of every launch
    #[structopt(long, global = true, value_name = "SECONDS",
                parse(try_from_str = count_up_to::<1_000_000>))]
    pub(crate) soak: Option<usize>,
    /// Save the built programs and stop
    #[structopt(long, global = true, value_name = "FILE", parse(from_os_str))]
    pub(crate) dump: Option<PathBuf>,
    /// Run from programs saved by --dump
    #[structopt(long, global = true, value_name = "FILE", parse(from_os_str))]
    pub(crate) load: Option<PathBuf>,
    /// Read extra build options from a file
    #[structopt(long, global = true, value_name = "FILE", parse(from_os_str))]
    pub(crate) flags: Option<PathBuf>,
    /// Show platforms and devices, with their limits
    #[structopt(long, global = true)]
    pub(crate) list: bool,
    /// Which kernel to run: its name, `all`, or `auto` for the one that suits the device best
    #[structopt(long, global = true, value_name = "NAME", parse(from_os_str = lossy))]
    kernel: Option<String>,
    /// The file of measured choices for `auto`, or `none` (default: one in your cache folder)
    #[structopt(long, global = true, value_name = "FILE", parse(from_os_str))]
    tuning: Option<PathBuf>,
    /// A folder whose files replace the built-in kernel files of the same names
    #[structopt(long, global = true, value_name = "DIR", parse(from_os_str))]
    pub(crate) kernel_dir: Option<PathBuf>,
    /// Show the compiler's log on success too
    #[structopt(long, global = true)]
    pub(crate) build_log: bool,
    /// Seed of the generated input (default: 1)
    #[structopt(long, global = true, value_name = "N")]
    seed: Option<u64>,
    /// Print the report as one JSON object
    #[structopt(long, global = true)]
    pub(crate) json: bool,
    /// Save transfers and kernels as a Chrome trace, for Perfetto
    #[structopt(long, global = true, value_name = "FILE", parse(from_os_str))]
    pub(crate) trace: Option<PathBuf>,
    /// Print a completion script for a shell
    #[structopt(long, global = true, value_name = "SHELL", possible_values = &Shell::variants())]
    pub(crate) completions: Option<Shell>,
    #[structopt(skip)]
    pub(crate) usage: Usage,
    #[structopt(skip)]
    pub(crate) later_rungs: OnceLock<LaterRungs>,
}

/// The rungs that an engine runs after the sample's own rungs.
#[derive(Clone, Debug)]
pub(crate) struct LaterRungs {
    pub names: Vec<String>,
    /// Whether an option was given that only these rungs support.
    pub run_alone: bool,
}

#[derive(Clone, Debug, StructOpt)]
pub(crate) struct DeviceOptions {
    /// Kind of device; `all` where a sample can use several
    #[structopt(long, global = true, value_name = "KIND", possible_values = &["cpu", "gpu", "all"])]
    device: Option<String>,
    /// Platform by index, as --list numbers them
    #[structopt(short = "p", long = "platformId", alias = "platform-id", global = true)]
    #[structopt(value_name = "N")]
    platform_id: Option<usize>,
    /// Device by index within the platform
    #[structopt(short = "d", long = "deviceId", alias = "device-id", global = true)]
    #[structopt(value_name = "N")]
    device_id: Option<usize>,
}

impl DeviceOptions {
    pub(crate) fn selector(&self) -> Selector {
        let wanted = self.device.as_deref().map(|name| match name {
            "cpu" => Wanted::Only(Kind::Cpu),
            "gpu" => Wanted::Only(Kind::Gpu),
            _ => Wanted::All,
        });
        Selector { wanted, platform: self.platform_id, device: self.device_id }
    }

    pub(crate) fn require_one(&self) -> Result<()> {
        let is_all = self.selector().wanted == Some(Wanted::All);
        refuse(
            "is not for this program, which uses one device; give cpu or gpu",
            [("--device all", is_all)],
        )
    }

    pub(crate) fn refuse_for_simulator(&self) -> Result<()> {
        let is_cpu = self.device.as_deref() == Some("cpu");
        refuse(
            SIMULATED,
            [
                ("--device cpu", is_cpu),
                ("-p", self.platform_id.is_some()),
                ("-d", self.device_id.is_some()),
            ],
        )
    }
}

/// Which kernel versions (the rungs of a sample's ladder) `--kernel` asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pick<Rung> {
    /// The fastest that the device supports.
    Auto,
    /// Every one.
    All,
    /// This one.
    Only(Rung),
}

impl<Rung> Pick<Rung> {
    /// The rung, if one was named.
    pub fn named(self) -> Option<Rung> {
        match self {
            Self::Only(rung) => Some(rung),
            _ => None,
        }
    }
}

impl Options {
    /// The number of timed runs.
    pub fn iterations(&self) -> usize {
        self.usage.get().iterations = true;
        self.timed_runs()
    }

    pub(crate) fn timed_runs(&self) -> usize {
        self.iterations.unwrap_or(3)
    }

    /// The seed of the generated input.
    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or(1)
    }

    /// The value of `--device`, if it was given.
    pub fn device_kind(&self) -> Option<&str> {
        self.choice.device.as_deref()
    }

    pub(crate) fn tuning_file(&self) -> Option<PathBuf> {
        match &self.tuning {
            Some(name) if name == Path::new("none") => None,
            Some(path) => Some(path.clone()),
            None => Some(files::cache_folder()?.join("tuning.txt")),
        }
    }

    /// Whether the user has named a tuning file, and so expects it to be there.
    pub(crate) fn names_a_tuning_file(&self) -> bool {
        self.tuning.is_some()
    }

    /// Reads `--kernel` against the names of `ladder`, which is empty for a sample without one.
    ///
    /// # Errors
    ///
    /// [`Error::Input`] if `--kernel` has an unknown name.
    pub fn pick<Rung: Copy + Display>(
        &self,
        ladder: &[Rung],
        default: Pick<Rung>,
    ) -> Result<Pick<Rung>> {
        self.usage.get().kernel = true;
        match self.kernel.as_deref() {
            None => Ok(default),
            Some("auto") => Ok(Pick::Auto),
            Some("all") => Ok(Pick::All),
            Some(name) => match ladder.iter().find(|rung| rung.to_string() == name) {
                Some(&rung) => Ok(Pick::Only(rung)),
                None => {
                    let names: String = ladder.iter().map(|rung| format!("{rung}, ")).collect();
                    Err(Error::Input(format!("no such --kernel; choose from {names}all or auto")))
                }
            },
        }
    }

    /// The entries of `ladder` that `--kernel` asks for, by their names. The default is all of them,
    /// and `auto` is the last. If [`extend_ladder`](Self::extend_ladder) has added more rungs, `auto`
    /// is one of those, and there may be no entry to run.
    ///
    /// # Errors
    ///
    /// [`Error::Input`] if `--kernel` has an unknown name.
    pub fn rungs<'a, T>(&self, ladder: &'a [(&str, T)]) -> Result<&'a [(&'a str, T)]> {
        let later = self.later_rungs.get();
        let later_names = later.iter().flat_map(|later| &later.names).map(String::as_str);
        let names = Vec::from_iter(ladder.iter().map(|(name, _)| *name).chain(later_names));
        Ok(match self.pick(&names, Pick::All)? {
            _ if later.is_some_and(|later| later.run_alone) => &[],
            Pick::All => ladder,
            Pick::Auto if later.is_some() => &[],
            Pick::Auto => &ladder[ladder.len().saturating_sub(1)..],
            Pick::Only(rung) => {
                ladder.iter().find(|(name, _)| *name == rung).map_or(&[], std::slice::from_ref)
            }
        })
    }

    /// Refuses `--kernel NAME` at once, for a sample that has no ladder. Without this call, the option
    /// is refused at the end of the run.
    ///
    /// # Errors
    ///
    /// [`Error::Input`] if `--kernel` has an unknown name.
    pub fn refuse_rungs(&self) -> Result<()> {
        self.pick::<&str>(&[], Pick::Auto).map(drop)
    }

    /// At the end of a run, rejects an option that the program has not acted on.
    pub(crate) fn refuse_unused(&self) -> Result<()> {
        let used = self.usage.get();
        let names_a_kernel =
            self.kernel.as_deref().is_some_and(|name| !["auto", "all"].contains(&name));
        refuse(
            "has no effect, because this program has no choice of kernels",
            [("--kernel", names_a_kernel && !used.kernel)],
        )?;
        refuse(
            "has no effect, because this program calls neither `Report::meter` nor `Options::iterations`",
            [("--iterations", self.iterations > Some(1) && !used.iterations)],
        )?;
        let for_a_compiler = [
            ("--dump", self.dump.is_some()),
            ("--load", self.load.is_some()),
            ("--flags", self.flags.is_some()),
            ("--kernel-dir", self.kernel_dir.is_some()),
            ("--build-log", self.build_log),
        ];
        refuse(
            "has no effect, because this program does not build with `Compiler::with_options`",
            for_a_compiler.map(|(name, is_given)| (name, is_given && used.compilers.is_empty())),
        )
    }

    /// Rejects the options that apply only to the benchmark.
    pub(crate) fn refuse_benchmark_options(&self) -> Result<()> {
        refuse(
            "applies only to the benchmark; this subcommand runs one kernel once, on your data",
            [
                ("--soak", self.soak.is_some()),
                ("--explain", self.explain),
                ("--iterations", self.iterations.is_some()),
                ("--seed", self.seed.is_some()),
                ("--kernel all", self.kernel.as_deref() == Some("all")),
            ],
        )
    }

    /// Rejects the options that do not apply to `--tune`.
    pub(crate) fn check_for_tuning(&self) -> Result<()> {
        refuse(
            "cannot go with --tune, which builds and times every rung for itself",
            [
                ("--kernel", self.kernel.as_deref().is_some_and(|name| name != "auto")),
                ("--explain", self.explain),
                ("--sanitize", self.sanitize),
                ("--soak", self.soak.is_some()),
                ("--dump", self.dump.is_some()),
                ("--load", self.load.is_some()),
            ],
        )
    }

    /// Whether the run is on the simulator, for `--explain` or `--sanitize`.
    pub fn is_simulated(&self) -> bool {
        self.explain || self.sanitize
    }

    /// What the simulator is to do, if the run is simulated.
    pub(crate) fn checks(&self) -> Option<Checks> {
        let Self { explain, sanitize, skip_uninitialised, .. } = *self;
        self.is_simulated().then_some(Checks {
            explain,
            sanitize,
            uninitialised: !skip_uninitialised,
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        refuse(
            "needs --sanitize",
            [("--skip-uninitialised", self.skip_uninitialised && !self.sanitize)],
        )?;
        if self.is_simulated() {
            self.choice.refuse_for_simulator()?;
            refuse(
                SIMULATED,
                [
                    ("--iterations", self.iterations.is_some_and(|count| count > 1)),
                    ("--soak", self.soak.is_some()),
                    ("--dump", self.dump.is_some()),
                    ("--load", self.load.is_some()),
                ],
            )?;
        }
        if self.soak.is_some() {
            refuse(
                "cannot go with --soak, whose launches are as many as fit its time",
                [("--iterations", self.iterations.is_some()), ("--trace", self.trace.is_some())],
            )?;
        }
        if self.dump.is_none() {
            return Ok(());
        }
        refuse(
            "cannot go with --dump, which stops before anything runs",
            [
                ("--soak", self.soak.is_some()),
                ("--verify", self.verify),
                ("--iterations", self.iterations.is_some()),
                ("--load", self.load.is_some()),
                ("--trace", self.trace.is_some()),
            ],
        )
    }
}

/// An option parser for a whole number from 1 to `MAX`.
///
/// # Errors
///
/// If `text` is no such number.
pub fn count_up_to<const MAX: usize>(text: &str) -> Result<usize, String> {
    (text.parse().ok().filter(|count| (1..=MAX).contains(count)))
        .ok_or_else(|| format!("give a whole number from 1 to {MAX}"))
}

fn refuse<const N: usize>(why: &str, options: [(&str, bool); N]) -> Result<()> {
    match options.iter().find(|(_, given)| *given) {
        Some((name, _)) => Err(Error::Input(format!("{name} {why}"))),
        None => Ok(()),
    }
}

fn lossy(text: &OsStr) -> String {
    text.to_string_lossy().into()
}
