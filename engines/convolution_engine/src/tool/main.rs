//! The subcommand as a program of its own, which this crate's tests run.

use std::process::ExitCode;

use sdk_common::{Compiler, Options};
use structopt::StructOpt;

/// Filters images and arrays on an OpenCL device.
#[derive(StructOpt)]
struct Cli {
    #[structopt(flatten)]
    shared: Options,
    #[structopt(subcommand)]
    tool: convolution_engine::Tool,
}

fn main() -> ExitCode {
    sdk_common::start(env!("CARGO_BIN_NAME"), |cli: &Cli, report| {
        cli.tool.run(
            &cli.shared,
            &Compiler::with_options(convolution_engine::KERNELS, &cli.shared)?,
            report,
        )
    })
}
