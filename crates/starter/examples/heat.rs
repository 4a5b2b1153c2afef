//! Heat spreading through a plate. It shows three things that `main.rs` does not: a launch in two
//! dimensions, two buffers that swap roles between steps, and a struct of parameters.
//! Read it beside `kernels/heat.cl`.

use std::process::ExitCode;

use rand::RngExt;
use sdk_common::{Compiler, Options, Report, Result, Row, Sources};
use sdk_common::{count_up_to, default_size, launch, memory, verify};
use structopt::StructOpt;

const KERNELS: Sources = sdk_common::embed!["heat.cl"];

/// No cell starts hotter than this, and so none ever gets hotter.
const HOTTEST: f32 = 100.0;

sdk_common::shared_struct! {
    /// What the kernel knows about the plate. It gets this struct with `#include "Plate.h"`.
    struct Plate {
        width: u32,
        height: u32,
        /// The fraction of a temperature difference that flows in one step.
        rate: f32,
        /// The temperature beyond the plate's edge.
        outside: f32,
    }
}

/// Lets heat spread through a plate, on an OpenCL device.
#[derive(StructOpt)]
#[structopt(after_help = sdk_common::ONE_KERNEL)]
struct Cli {
    /// Width of the plate, in cells
    #[structopt(short = "x", long, default_value = default_size("512", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<8192>))]
    width: usize,
    /// Height of the plate, in cells
    #[structopt(short = "y", long, default_value = default_size("512", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<8192>))]
    height: usize,
    /// Number of time steps
    #[structopt(long, default_value = default_size("50", "2"))]
    #[structopt(parse(try_from_str = count_up_to::<1000>))]
    steps: usize,
    #[structopt(flatten)]
    shared: Options,
}

fn main() -> ExitCode {
    sdk_common::start("heat", run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    let Cli { width, height, steps, shared: ref options } = *cli;
    let device = options.device(report)?;
    let queue = device.open()?;
    let compiler = Compiler::with_options(KERNELS, options)?.with_struct::<Plate>();
    let program = compiler.build_on(&device, "heat.cl", "")?;
    if compiler.dump(report)? {
        return Ok(());
    }

    let mut random = sdk_common::seeded(options.seed());
    let start: Vec<f32> = (0..width * height).map(|_| random.random_range(0.0..HOTTEST)).collect();
    let buffers = [memory::upload(&queue, &start)?, memory::upload(&queue, &start)?];

    // 1. A struct is passed by value, like a number.
    let plate = Plate { width: width as u32, height: height as u32, rate: 0.2, outside: 20.0 };
    let kernel = sdk_common::kernel(&program, "diffuse", &queue)
        .arg(&buffers[0])
        .arg(&buffers[1])
        .arg(plate)
        .build()?;

    // 2. The launch has an x and a y. Each is rounded up to whole groups.
    let group = device.limits_for(&kernel)?.fit_group([32, 8]);
    let global = [width.next_multiple_of(group[0]), height.next_multiple_of(group[1])];

    // 3. Each step reads what the one before has written, so the buffers swap. A launch takes its
    //    arguments as they are at that moment, and the queue keeps the steps in order. So the host
    //    need not wait between steps, and the plate stays on the device.
    let simulate = || {
        memory::write(&buffers[0], &start)?;
        let mut events = Vec::new();
        for step in 0..steps {
            kernel.set_arg(0, &buffers[step % 2])?;
            kernel.set_arg(1, &buffers[(step + 1) % 2])?;
            // SAFETY: the kernel stays within the plate, and each buffer holds all its cells.
            events.push(unsafe { launch(&kernel, global, group)? });
        }
        Ok(events)
    };

    // 4. A step makes a weighted mean, which passes earlier errors on but does not enlarge them. So
    //    the error is at most each step's few roundings, added up.
    let (result, expected) = (&buffers[steps % 2], reference(&start, plate, steps));
    let tolerance = steps as f64 * 4.0 * f64::from(f32::EPSILON * HOTTEST);
    let compare = || Ok(verify::within(&memory::download(result)?, &expected, |_| tolerance));
    let (timing, check) = report.meter().on_device(&device, result, simulate, compare)?;

    let updates = (start.len() * steps) as u64;
    let row = Row::new("diffuse", &device.name, timing, 8 * updates).work(updates, "cells");
    report.add(
        row.param("width", width).param("height", height).param("steps", steps).checked(check),
    );
    Ok(())
}

/// The right answer, worked out on the host in `f64`.
fn reference(start: &[f32], plate: Plate, steps: usize) -> Vec<f64> {
    let (width, height) = (plate.width as isize, plate.height as isize);
    let mut now: Vec<f64> = start.iter().map(|&value| value.into()).collect();
    for _ in 0..steps {
        let at = |x: isize, y: isize| match (0..width).contains(&x) && (0..height).contains(&y) {
            true => now[(y * width + x) as usize],
            false => plate.outside.into(),
        };
        let next = |(x, y)| {
            let neighbours = at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1);
            at(x, y) + f64::from(plate.rate) * (neighbours - 4.0 * at(x, y))
        };
        now = (0..height).flat_map(|y| (0..width).map(move |x| (x, y))).map(next).collect();
    }
    now
}

/// Keeps `kernels/Plate.h` up to date. Only an editor reads that file.
#[test]
fn save_the_header() {
    <Plate as sdk_common::SharedStruct>::save_header(env!("KERNEL_DIR")).unwrap();
}

#[test]
fn it_is_right_at_awkward_sizes() {
    for size in ["-x 1 -y 1 --steps 1", "-x 67 -y 19 --steps 8"] {
        let cli = Cli::from_iter(format!("heat -e -i 1 {size}").split(' '));
        assert_eq!(Report::run("heat", &cli.shared, |report| run(&cli, report)), ExitCode::SUCCESS);
    }
}
