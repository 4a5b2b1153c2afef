//! The workspace's own commands: `cargo xtask --help`.
//!
//! This crate does not link OpenCL, so it runs on a machine that has none. It finds the samples
//! through `cargo metadata`, runs them as processes and reads their JSON.

mod bench;
mod cargo;
mod check_kernels;
mod doctor;
mod install;
mod loader;
mod manifest;
mod markup;
mod new;
mod process;
mod qualify;
mod run_all;
#[path = "../../crates/sdk_common/src/setup.rs"]
mod setup;
mod signals;
mod test;
mod tune;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use structopt::StructOpt;
use structopt::clap::AppSettings;

use cargo::cargo;
use process::{eprint_line, print_line, succeed};
use workspace::Workspace;

/// Runs, tests, benchmarks and copies out the samples.
#[derive(StructOpt)]
#[structopt(bin_name = "cargo xtask", global_settings = &[
    AppSettings::AllArgsOverrideSelf,
    AppSettings::DeriveDisplayOrder,
    AppSettings::UnifiedHelpMessage,
    AppSettings::VersionlessSubcommands,
])]
enum Task {
    /// Builds every sample and runs its benchmark with -e
    RunAll(run_all::RunAll),
    /// Checks a driver or a GPU: runs every kernel version, the file tools, and a soak test
    Qualify(qualify::Qualify),
    /// Measures which kernels suit the device, for `auto` to use from then on
    Tune(tune::Tune),
    /// Runs all the tests
    Test(test::Test),
    /// Checks the OpenCL set-up, and names the fix for what is wrong
    Doctor(doctor::Doctor),
    /// Copies a sample out as a standalone project
    New(new::New),
    /// Regenerates the kernel images that samples embed
    Kernels,
    /// Runs the portable kernels in Oclgrind, and compiles them for other devices
    CheckKernels(check_kernels::CheckKernels),
    /// Measures the device's limits, the samples, and other libraries for comparison
    Bench(bench::Bench),
    #[structopt(name = loader::COMMAND, setting = AppSettings::Hidden)]
    AskLoader,
}

fn main() -> ExitCode {
    let task = match Task::from_args_safe() {
        Ok(task) => task,
        Err(help) if !help.use_stderr() => {
            print_line(help.message);
            return ExitCode::SUCCESS;
        }
        Err(error) => {
            eprint_line(error.message);
            return ExitCode::from(2);
        }
    };
    let outcome = run(task);
    signals::reraise();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprint_line(format!("error: {error:#}"));
            ExitCode::from(if error.is::<process::BadInput>() { 2 } else { 1 })
        }
    }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::RunAll(task) => task.run(),
        Task::Qualify(task) => task.run(),
        Task::Tune(task) => task.run(),
        Task::Test(task) => task.run(),
        Task::Doctor(task) => task.run(),
        Task::New(task) => task.run(),
        Task::Kernels => kernels(),
        Task::CheckKernels(task) => task.run(),
        Task::Bench(task) => task.run(),
        Task::AskLoader => loader::answer(),
    }
}

/// A sample that embeds compiled kernels makes them with an example of this name.
fn kernels() -> Result<()> {
    const EXAMPLE: &str = "kernel_images";
    for sample in Workspace::find()?.samples {
        if sample.targets.iter().any(|target| target.is("example") && target.name == EXAMPLE) {
            succeed(cargo().args([
                "run",
                "--quiet",
                "--package",
                &sample.name,
                "--example",
                EXAMPLE,
            ]))?;
        }
    }
    Ok(())
}
