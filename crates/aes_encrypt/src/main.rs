//! AES on OpenCL devices. This file runs three kernels, each of which changes one thing in the one
//! before; `diff` their files in `kernels/`. Then `sharing.rs` spreads one message over devices.
//!
//! To add a kernel, write `NAME.cl`, name it in `KERNELS`, copy a function, and list it in `RUNGS`.

mod cipher;
mod setup;
mod sharing;

use std::process::ExitCode;

use sdk_common::{Compiler, Options, Report, Result, Row, memory};
use structopt::StructOpt;

use setup::{MessageOptions, Setup};

const KERNELS: sdk_common::Sources = sdk_common::embed!["textbook.cl", "tables.cl", "banked.cl"];

/// Builds, launches, times and checks one row of the table.
type Rung = fn(&Setup) -> Result<Row>;

const RUNGS: &[(&str, Rung)] = &[
    ("textbook", textbook),
    ("tables", tables),
    ("banked", banked),
    ("one-cpu", sharing::one_cpu),
    ("in-turn", sharing::in_turn),
    ("shared", sharing::shared),
];

/// Encrypts random data with each AES kernel, and then on several devices at once.
#[derive(StructOpt)]
struct Cli {
    #[structopt(flatten)]
    message: MessageOptions,
    #[structopt(flatten)]
    shared: Options,

    // Engine: its own options and its subcommands.
    #[structopt(flatten)]
    engine: aes_engine::Cli,
}

fn main() -> ExitCode {
    // Engine: its subcommands take a key, which an error message must never repeat.
    sdk_common::redact_with(aes_engine::hide_keys);

    sdk_common::start(env!("CARGO_PKG_NAME"), run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    let compiler = Compiler::with_options(KERNELS, &cli.shared)?;

    // Engine: it takes over for a subcommand, --tune or --from-host.
    let MessageOptions { size, chunks, key_bits, decrypt, ref mode } = cli.message;
    let workload = aes_engine::Workload { size, chunks, is_ctr: mode == "ctr", key_bits, decrypt };
    let Some(engine) = cli.engine.start(workload, &cli.shared, &compiler, report)? else {
        return Ok(());
    };

    let rungs = cli.shared.rungs(RUNGS)?;
    if !rungs.is_empty() {
        let setup = Setup::new(&cli.message, &cli.shared, &compiler, report)?;
        for (name, rung) in rungs {
            report.add_rung(name, rung(&setup))?;
        }
        report.note_gpu_rungs("banked");
    }

    // Engine: the rows of the tuned kernels.
    engine.add_rows(report)?;

    compiler.dump(report).map(drop)
}

/// The four steps of a round, as the standard gives them.
fn textbook(setup: &Setup) -> Result<Row> {
    kernel_alone(setup, "textbook", "")
}

/// Each round is 16 look-ups in local memory.
fn tables(setup: &Setup) -> Result<Row> {
    kernel_alone(setup, "tables", "")
}

/// Each bank of local memory has its own copy of the table, which takes 32 KiB in all.
fn banked(setup: &Setup) -> Result<Row> {
    const BANKS: usize = 32;
    setup.devices[0].limits.require_group(&[1], BANKS * 256 * size_of::<u32>())?;
    kernel_alone(setup, "banked", &format!("-D BANKS={BANKS}"))
}

/// Times one launch of the kernel in `NAME.cl` over the whole message, on the first device.
fn kernel_alone(setup: &Setup, name: &str, defines: &str) -> Result<Row> {
    let (device, queue) = (&setup.devices[0], setup.devices[0].open()?);
    let defines = format!("{} {defines}", setup.cipher.defines());
    let program = setup.compiler.build_on(device, &format!("{name}.cl"), defines.trim())?;
    let input = memory::upload(&queue, &setup.message)?;
    let output = memory::buffer::<u8>(&queue, setup.message.len())?;
    let kernel = setup.kernel(device, &queue, &program, [&input, &output])?;

    // With -e, the meter fills `output` with a wrong value first, and calls `compare` afterwards.
    let start = || Ok(vec![kernel.launch([&input, &output], 0..setup.message.len())?]);
    let compare = || Ok(setup.compare(&memory::download(&output)?));
    let (timing, check) = setup.meter.on_device(device, &output, start, compare)?;
    Ok(setup.row(name, &device.name, timing, 1).section(Report::KERNEL_ALONE).checked(check))
}
