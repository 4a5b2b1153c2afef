//! The command line: the lesson, or with a subcommand the sweep or a file tool.

mod lesson;
#[cfg(feature = "tool")]
mod tool;

use std::process::ExitCode;

use sdk_common::{Compiler, Options, Report, Result};
use structopt::StructOpt;

/// Memory layout on an OpenCL device. With no subcommand, sums an orchard laid out tree by tree
/// and apple by apple, and says which is faster.
#[derive(StructOpt)]
struct Cli {
    #[structopt(flatten)]
    lesson: lesson::Lesson,
    #[structopt(flatten)]
    shared: Options,
    #[cfg(feature = "tool")]
    #[structopt(subcommand)]
    tool: Option<tool::Tool>,
}

fn main() -> ExitCode {
    sdk_common::start(env!("CARGO_PKG_NAME"), run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    let compiler = Compiler::with_options(soa_aos::KERNELS, &cli.shared)?;
    report.follow_tuning(&compiler);
    #[cfg(feature = "tool")]
    if let Some(tool) = &cli.tool {
        return tool.run(&cli.shared, &compiler, report);
    }
    cli.lesson.run(&cli.shared, &compiler, report)
}
