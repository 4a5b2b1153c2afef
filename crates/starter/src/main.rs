//! A histogram on one OpenCL device, from choosing the device to checking the result.
//! Read it from top to bottom, beside `kernels/histogram.cl`.

use std::process::ExitCode;

use rand::RngExt;
use sdk_common::{Compiler, Options, Pick, Report, Result, Row, Sources};
use sdk_common::{count_up_to, default_size, launch, memory, verify};
use structopt::StructOpt;

/// The files in `kernels/`. They are embedded, so the program runs from any folder.
const KERNELS: Sources = sdk_common::embed!["histogram.cl"];

/// The kernel versions (rungs) that `--kernel` accepts, simplest first. Rung NAME is the kernel
/// `count_NAME`.
const RUNGS: [&str; 2] = ["global", "local"];

/// One bin for each value of a byte.
const BINS: usize = 256;

/// The work-items in a work-group, where the device allows that many.
const GROUP: usize = 256;

/// Counts how often each value occurs among random bytes, on an OpenCL device.
#[derive(StructOpt)]
struct Cli {
    // --explain and --sanitize run on a slow simulator, and so take the second default.
    /// Bytes to count
    #[structopt(short, long, value_name = "N", default_value = default_size("4194304", "4096"))]
    #[structopt(parse(try_from_str = count_up_to::<{ 1 << 30 }>))]
    number: usize,
    /// Number of distinct byte values; with 1, every byte is counted in the same bin
    #[structopt(long, value_name = "N", default_value = "256")]
    #[structopt(parse(try_from_str = count_up_to::<BINS>))]
    values: usize,
    // -e, --device, --kernel and the other options that every sample takes.
    #[structopt(flatten)]
    shared: Options,
}

fn main() -> ExitCode {
    // This parses the command line, calls `run`, and prints the report or the error.
    sdk_common::start(env!("CARGO_PKG_NAME"), run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    let options = &cli.shared;
    let fastest = RUNGS[RUNGS.len() - 1];
    let rungs = match options.pick(&RUNGS, Pick::All)? {
        Pick::All => RUNGS.to_vec(),
        Pick::Auto => vec![fastest],
        Pick::Only(rung) => vec![rung],
    };

    // 1. Choose a device, and open a queue to it. Every command goes through the queue, and the
    //    device carries them out in order.
    let device = options.device(report)?;
    let queue = device.open()?;

    // 2. Compile the kernels. The driver does that now, for this very device. A number that both
    //    sides need is passed as a define, so that it is written down once.
    let compiler = Compiler::with_options(KERNELS, options)?;
    let defines = format!("-D BINS={BINS}");
    let program = compiler.build_on(&device, "histogram.cl", &defines)?;
    if compiler.dump(report)? {
        return Ok(()); // --dump has saved the program, and asks for nothing more.
    }

    // 3. Make the input. A kernel cannot see a `Vec`, so copy it to a buffer on the device.
    let input_bytes = cli.number * size_of::<u8>();
    memory::require_room(&device, &[input_bytes], input_bytes)?;
    let mut random = sdk_common::seeded(options.seed());
    let input: Vec<u8> =
        (0..cli.number).map(|_| random.random_range(0..cli.values) as u8).collect();
    let expected = reference(&input);
    let input_buffer = memory::upload(&queue, &input)?;
    let output_buffer = memory::buffer::<u32>(&queue, BINS)?;

    for rung in rungs {
        // 4. Take a kernel from the program, and give it its arguments, in its parameters' order.
        //    Each is checked against its parameter's type.
        let name = format!("count_{rung}");
        let kernel = sdk_common::kernel(&program, &name, &queue)
            .arg(&input_buffer)
            .arg(input.len() as u32)
            .arg(&output_buffer)
            .build()?;

        // 5. Decide how many work-items run it. They come in groups, and each group stays on one
        //    compute unit. Eight groups per unit keep the device busy.
        let [group_size] = device.limits_for(&kernel)?.fit_group([GROUP]);
        let groups = 8 * device.limits.compute_units;

        // 6. This closure runs the kernel once.
        let run_once = || {
            // The kernel adds to the bins, so every run must start from zero. Clearing them is
            // not timed, because only the kernel's event is returned.
            memory::write(&output_buffer, &[0; BINS])?;

            // The launch returns at once. Its event tells when the kernel started and ended.
            // SAFETY: the kernel reads `input.len()` bytes, and each is the index of a bin.
            let event = unsafe { launch(&kernel, [groups * group_size], [group_size])? };
            Ok(vec![event])
        };

        // 7. This copies the result back, and compares it with the host's. The meter makes a
        //    warm-up and the timed runs, and with -e has the first and the last compared.
        let compare = || Ok(verify::exact(&memory::download(&output_buffer)?, &expected));
        let (timing, check) =
            report.meter().on_device(&device, &output_buffer, run_once, compare)?;

        // 8. Add a row to the report. It shows the bytes a second, and the atomic additions, which
        //    are what limits these kernels.
        let row = Row::new(rung, &device.name, timing, input_bytes as u64)
            .section(Report::KERNEL_ALONE)
            .work(input.len() as u64, "atomics");
        report.add(row.param("number", cli.number).checked(check).headline(rung == fastest));
    }
    report.note_gpu_rungs("local");
    Ok(())
}

/// The right answer, worked out on the host in the plainest way.
fn reference(input: &[u8]) -> Vec<u32> {
    let mut bins = vec![0; BINS];
    for &byte in input {
        bins[usize::from(byte)] += 1;
    }
    bins
}
