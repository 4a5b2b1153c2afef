//! The subcommands as a program of their own, which this crate's tests run.

use std::process::ExitCode;

use sdk_common::{Compiler, Options};
use structopt::StructOpt;

/// Encrypts and decrypts files on OpenCL devices.
#[derive(StructOpt)]
struct Cli {
    #[structopt(flatten)]
    shared: Options,
    #[structopt(subcommand)]
    tool: aes_engine::Tool,
}

fn main() -> ExitCode {
    sdk_common::redact_with(aes_engine::hide_keys);
    sdk_common::start(env!("CARGO_BIN_NAME"), |cli: &Cli, report| {
        cli.tool.run(
            &cli.shared,
            &Compiler::with_options(aes_engine::KERNELS, &cli.shared)?,
            report,
        )
    })
}
