//! The command line.

mod lesson;

use std::process::ExitCode;

use sdk_common::{Compiler, Options, Report, Result};
use structopt::StructOpt;

/// Runs one job on several OpenCL devices, in four arrangements of contexts, threads and queues.
#[derive(StructOpt)]
struct Cli {
    #[structopt(flatten)]
    lesson: lesson::Lesson,
    #[structopt(flatten)]
    shared: Options,
}

fn main() -> ExitCode {
    sdk_common::start(env!("CARGO_PKG_NAME"), run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    cli.shared.refuse_rungs()?;
    let compiler = Compiler::with_options(multi_device::KERNELS, &cli.shared)?;
    cli.lesson.run(&cli.shared, &compiler, report)
}
