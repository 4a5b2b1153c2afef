//! The command line.

mod lesson;

use std::ops::ControlFlow;
use std::process::ExitCode;

use sdk_common::{Compiler, Options, Report, Result};
use structopt::StructOpt;

/// Runs one job on several OpenCL devices, in three arrangements of contexts and threads.
#[derive(StructOpt)]
struct Cli {
    #[structopt(flatten)]
    lesson: lesson::Lesson,
    #[structopt(flatten)]
    shared: Options,
}

fn main() -> ExitCode {
    match sdk_common::parse::<Cli>() {
        ControlFlow::Continue(cli) => {
            Report::run(env!("CARGO_PKG_NAME"), &cli.shared, |report| run(&cli, report))
        }
        ControlFlow::Break(code) => code,
    }
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    cli.shared.refuse_rungs()?;
    let compiler = Compiler::with_options(multi_device::KERNELS, &cli.shared)?;
    cli.lesson.run(&cli.shared, &compiler, report)
}
