//! The subcommands as a program of their own, which this crate's tests run.

use std::process::ExitCode;

use sdk_common::{Compiler, Options};
use structopt::StructOpt;

/// Converts .npy files between an array of structures and a structure of arrays, on an OpenCL device.
#[derive(StructOpt)]
struct Cli {
    #[structopt(flatten)]
    shared: Options,
    #[structopt(subcommand)]
    tool: layout_engine::Tool,
}

fn main() -> ExitCode {
    sdk_common::start(env!("CARGO_BIN_NAME"), |cli: &Cli, report| {
        cli.tool.run(
            &cli.shared,
            &Compiler::with_options(layout_engine::KERNELS, &cli.shared)?,
            report,
        )
    })
}
