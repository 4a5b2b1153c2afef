//! What the engine adds to a sample's command line.

use sdk_common::{Compiler, Options, Report, Result};
use structopt::StructOpt;

use crate::benchmark::{Benchmark, Workload};
use crate::kernel::KERNELS;

#[cfg_attr(doc, doc = "The engine's options and subcommands. Flatten this into a sample's own.")]
#[cfg_attr(not(doc), allow(missing_docs))]
#[derive(StructOpt)]
#[allow(missing_debug_implementations, reason = "a subcommand holds a key")]
pub struct Cli {
    /// Time only whole calls of the library on a slice, beside a plain copy
    #[structopt(long, conflicts_with = "tune")]
    from_host: bool,
    /// Time the constant-time kernels on each device, and keep the fastest for `auto`
    #[structopt(long)]
    tune: bool,
    #[cfg(feature = "tool")]
    #[structopt(subcommand)]
    tool: Option<crate::tool::Tool>,
}

impl Cli {
    /// Runs a subcommand, `--tune` or `--from-host`, and returns `None`. If none of those was given,
    /// returns the benchmark of the tuned kernels, to be run after the sample's own rows.
    ///
    /// # Errors
    ///
    /// Those of whatever it runs.
    pub fn start(
        &self,
        workload: Workload,
        options: &Options,
        compiler: &Compiler,
        report: &mut Report,
    ) -> Result<Option<Benchmark>> {
        let compiler = compiler.with_sources(KERNELS);
        report.follow_tuning(&compiler);
        #[cfg(feature = "tool")]
        if let Some(tool) = &self.tool {
            return tool.run(options, &compiler, report).map(|()| None);
        }
        let benchmark = Benchmark::new(workload, options, compiler)?;
        match self {
            Self { tune: true, .. } => benchmark.tune(report).map(|()| None),
            Self { from_host: true, .. } => benchmark.time_calls(report).map(|()| None),
            _ => Ok(Some(benchmark.after_sample(options, report))),
        }
    }
}
