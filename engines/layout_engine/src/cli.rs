//! What the engine adds to a sample's command line.

use sdk_common::{Compiler, Options, Report, Result, count_up_to};
use structopt::StructOpt;

use crate::benchmark::{self, Benchmark, Workload};
use crate::launch::KERNELS;
use crate::records::Record;

#[cfg_attr(doc, doc = "The engine's options and subcommands. Flatten this into a sample's own.")]
#[cfg_attr(not(doc), allow(missing_docs))]
#[derive(Debug, StructOpt)]
pub struct Cli {
    /// Instead of the orchard, split and join records whose fields have these sizes in bytes, such
    /// as 4,8,3. --number sets the number of records (default: as many as fill 64 MiB)
    #[structopt(long, value_name = "SIZES", conflicts_with_all = &["size", "touch"])]
    #[structopt(parse(try_from_str = packed))]
    record: Option<Record>,
    /// Time only whole calls of the library on slices, transfers included
    #[structopt(long, conflicts_with_all = &["touch", "record", "tune"])]
    from_host: bool,
    /// Time the tuned kernels and their tiles at this size, and keep the fastest for `auto`
    #[structopt(long)]
    tune: bool,
    #[cfg(feature = "tool")]
    #[structopt(subcommand)]
    tool: Option<crate::tool::Tool>,
}

fn packed(text: &str) -> Result<Record, String> {
    let sizes = text.split(',').map(|size| count_up_to::<{ Record::MAX_BYTES }>(size.trim()));
    Record::packed(&sizes.collect::<Result<Vec<_>, _>>()?).map_err(|error| error.to_string())
}

impl Cli {
    /// Runs a subcommand, `--record`, `--tune` or `--from-host`, and returns `None`. If none of those
    /// was given, returns the benchmark of the tuned kernels, to be run after the sample's own rows.
    ///
    /// # Errors
    ///
    /// Any error from the command that it runs.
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
        if let Some(record) = &self.record {
            return benchmark::records::run(
                record,
                workload.trees,
                self.tune,
                options,
                &compiler,
                report,
            )
            .map(|()| None);
        }
        let benchmark = Benchmark::new(workload, options, compiler)?;
        match self {
            Self { tune: true, .. } => benchmark.tune(report).map(|()| None),
            Self { from_host: true, .. } => benchmark.time_calls(report).map(|()| None),
            _ => Ok(Some(benchmark.after_sample(options, report))),
        }
    }
}
