//! What the engine adds to a sample's command line.

use sdk_common::{Compiler, Options, Report, Result, count_up_to};
use structopt::StructOpt;

use crate::benchmark::{Benchmark, Data, Description, Workload};
use crate::{Border, KERNELS};

#[cfg_attr(doc, doc = "The engine's options and its subcommand. Flatten this into a sample's own.")]
#[cfg_attr(not(doc), allow(missing_docs))]
#[derive(Debug, StructOpt)]
pub struct Cli {
    /// Use a Gaussian, which is a column times a row, in place of random weights
    #[structopt(long)]
    separable: bool,
    /// What lies past the input's edge; with any but `valid`, the input is the output's size
    #[structopt(long, value_name = "MODE", default_value = "valid", possible_values = Border::NAMES)]
    border: Border,
    /// Time only whole calls of the library on slices, transfers included
    #[structopt(long, conflicts_with = "local")]
    from_host: bool,
    /// With --from-host, what the image shows [default: random]
    #[structopt(long, value_name = "KIND", requires = "from-host", possible_values = Data::NAMES)]
    data: Option<Data>,
    /// With --from-host, filter 8-bit pixels in place of floats
    #[structopt(long, requires = "from-host")]
    bytes: bool,
    /// Also time the host reference with each of these thread counts, such as 1,2,4
    #[structopt(long, value_name = "LIST", parse(try_from_str = thread_counts))]
    threads: Option<Box<[usize]>>,
    /// Time the tuned kernels and their work-groups for this filter, and keep the fastest for `auto`
    #[structopt(long, conflicts_with_all = &["from-host", "local", "threads"])]
    tune: bool,
    #[cfg(feature = "tool")]
    #[structopt(subcommand)]
    tool: Option<crate::tool::Tool>,
}

fn thread_counts(text: &str) -> Result<Box<[usize]>, String> {
    text.split(',').map(|count| count_up_to::<1024>(count.trim())).collect()
}

impl Cli {
    /// Runs the subcommand, `--tune` or `--from-host`, and returns `None`. If none of those was given,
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
        let (Workload { size, filter_width, group }, &Self { separable, border, bytes, .. }) =
            (workload, self);
        let description = Description { size, filter_width, separable, border, bytes };
        let benchmark = Benchmark::new(
            description,
            group,
            self.threads.as_deref().unwrap_or_default(),
            options,
            compiler,
        )?;
        match self {
            Self { tune: true, .. } => benchmark.tune(report).map(|()| None),
            Self { from_host: true, .. } => {
                benchmark.time_calls(self.data.unwrap_or(Data::Random), report).map(|()| None)
            }
            _ => benchmark.after_sample(options, report).map(Some),
        }
    }
}
