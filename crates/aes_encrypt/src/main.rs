//! The command line: the lesson, or with a subcommand the file tool.

mod lesson;
mod mode;
mod redact;
#[cfg(feature = "tool")]
mod tool;

use std::process::ExitCode;

use sdk_common::{Compiler, Options, Report, Result};
use structopt::StructOpt;

/// AES on OpenCL devices. With no subcommand, encrypts random data on one device, on several in
/// turn, and on all together.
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
    sdk_common::start_redacted(env!("CARGO_PKG_NAME"), redact::hide_keys, run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    let compiler = Compiler::with_options(aes_encrypt::KERNELS, &cli.shared)?;
    report.follow_tuning(&compiler);
    #[cfg(feature = "tool")]
    if let Some(tool) = &cli.tool {
        return tool.run(&cli.shared, &compiler, report);
    }
    cli.lesson.run(&cli.shared, &compiler, report)
}
