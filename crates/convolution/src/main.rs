//! The command line: the lesson, or with a subcommand the file tool.

mod lesson;
#[cfg(feature = "tool")]
mod tool;

use std::process::ExitCode;

use sdk_common::{Compiler, Options, Report, Result};
use structopt::StructOpt;

/// 2-D convolution on an OpenCL device. With no subcommand, times a ladder of kernels on a random
/// image.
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
    let compiler = Compiler::with_options(convolution::KERNELS, &cli.shared)?;
    report.follow_tuning(&compiler);
    #[cfg(feature = "tool")]
    if let Some(tool) = &cli.tool {
        return tool.run(&cli.shared, &compiler, report);
    }
    cli.lesson.run(&cli.shared, &compiler, report)
}
