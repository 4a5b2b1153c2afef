//! The command line.

mod lesson;

use std::process::ExitCode;

use sdk_common::{Compiler, Options, Report, Result};
use structopt::StructOpt;

/// Works out the areas of rectangles with a C++ class template on an OpenCL device.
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
    let compiler = Compiler::with_options(static_cpp::KERNELS, &cli.shared)?;
    cli.lesson.run(&cli.shared, &compiler, report)
}
