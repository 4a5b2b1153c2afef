//! 2-D convolution, one idea at a time. Each rung's kernel is the file of its name in `kernels/`, and
//! opens with what it changes. `diff` the two files that it names to see just that.
//!
//! To add a rung, write `NAME.cl`, name it in `KERNELS`, and list it in `RUNGS` with the function
//! that suits its parameters, or with a copy of one.

mod setup;

use std::process::ExitCode;

use ocl::enums::{ImageChannelDataType, ImageChannelOrder, MemObjectType};
use ocl::{Image, MemFlags};
use sdk_common::{Compiler, Options, Report, Result, Row, launch, memory};
use structopt::StructOpt;

use setup::{ImageOptions, Setup};

const KERNELS: sdk_common::Sources = sdk_common::embed![
    "plain.cl",
    "unrolled.cl",
    "unrolled_if.cl",
    "float4.cl",
    "float4_if.cl",
    "plain_fixed.cl",
    "unrolled_fixed.cl",
    "unrolled_if_fixed.cl",
    "float4_fixed.cl",
    "float4_if_fixed.cl",
    "image.cl",
    "tiled.cl",
    "registers.cl",
];

/// Builds, launches, times and checks the rung with a given name.
type Rung = fn(&Setup, &str) -> Result<Row>;

/// Rungs that differ only inside the kernel share a function.
const RUNGS: &[(&str, Rung)] = &[
    ("plain", plain),
    ("unrolled", plain),
    ("unrolled-if", plain),
    ("float4", plain),
    ("float4-if", plain),
    ("plain-fixed", fixed),
    ("unrolled-fixed", fixed),
    ("unrolled-if-fixed", fixed),
    ("float4-fixed", fixed),
    ("float4-if-fixed", fixed),
    ("image", image),
    ("tiled", tiled),
    ("registers", registers),
];

/// Filters a random image with each convolution kernel, from the plainest to the fastest.
#[derive(StructOpt)]
struct Cli {
    #[structopt(flatten)]
    image: ImageOptions,
    #[structopt(flatten)]
    shared: Options,

    // Engine: its own options and its subcommand.
    #[structopt(flatten)]
    engine: convolution_engine::Cli,
}

fn main() -> ExitCode {
    sdk_common::start(env!("CARGO_PKG_NAME"), run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    let compiler = Compiler::with_options(KERNELS, &cli.shared)?;

    // Engine: it takes over for the subcommand, --tune or --from-host.
    let ImageOptions { width, height, filter_width, local } = cli.image;
    let workload =
        convolution_engine::Workload { size: [width, height], filter_width, group: local };
    let Some(engine) = cli.engine.start(workload, &cli.shared, &compiler, report)? else {
        return Ok(());
    };

    let rungs = cli.shared.rungs(RUNGS)?;
    if !rungs.is_empty() {
        let setup = Setup::new(cli.image, &cli.shared, &compiler, report);
        if let Some(setup) = report.unless_skipped("the teaching kernels", setup)? {
            for (name, rung) in rungs {
                report.add_rung(name, rung(&setup, name))?;
            }
        }
        report.note_gpu_rungs("image, tiled and registers");
    }

    // Engine: the rows of the tuned kernels.
    engine.add_rows(report)?;

    compiler.dump(report).map(drop)
}

/// A work-item for each output. The filter's size is two more arguments.
fn plain(setup: &Setup, rung: &str) -> Result<Row> {
    let program = setup.compiler.build_on(&setup.device, &file_of(rung), "")?;
    let input = memory::upload(&setup.queue, &setup.pixels)?;
    let filter = memory::upload(&setup.queue, &setup.weights)?;
    let output = memory::buffer::<f32>(&setup.queue, setup.width * setup.height)?;
    let kernel = sdk_common::kernel(&program, "convolve", &setup.queue)
        .arg(&input)
        .arg(setup.input_size()[0] as u32) // the input's pitch
        .arg(&output)
        .arg(setup.width as u32) // the output's pitch
        .arg(setup.width as u32)
        .arg(setup.height as u32)
        .arg(setup.side as u32)
        .arg(setup.side as u32)
        .arg(&filter)
        .build()?;

    let group = setup.group_for(&kernel)?;
    let global = [setup.width.next_multiple_of(group[0]), setup.height.next_multiple_of(group[1])];
    // SAFETY: the buffers have the sizes that the arguments give.
    setup.measure(rung, &output, || unsafe { launch(&kernel, global, group) })
}

/// The filter's size is a define, so the compiler knows it. Each size is a program of its own.
fn fixed(setup: &Setup, rung: &str) -> Result<Row> {
    let defines = format!("-D FILTER_WIDTH={0} -D FILTER_HEIGHT={0}", setup.side);
    let program = setup.compiler.build_on(&setup.device, &file_of(rung), &defines)?;
    let input = memory::upload(&setup.queue, &setup.pixels)?;
    let filter = memory::upload(&setup.queue, &setup.weights)?;
    let output = memory::buffer::<f32>(&setup.queue, setup.width * setup.height)?;
    let kernel = sdk_common::kernel(&program, "convolve", &setup.queue)
        .arg(&input)
        .arg(setup.input_size()[0] as u32) // the input's pitch
        .arg(&output)
        .arg(setup.width as u32) // the output's pitch
        .arg(setup.width as u32)
        .arg(setup.height as u32)
        .arg(&filter)
        .build()?;

    let group = setup.group_for(&kernel)?;
    let global = [setup.width.next_multiple_of(group[0]), setup.height.next_multiple_of(group[1])];
    // SAFETY: the buffers have the sizes that the arguments give.
    setup.measure(rung, &output, || unsafe { launch(&kernel, global, group) })
}

/// The input is an image, which knows its own size and format, and so needs no pitch.
fn image(setup: &Setup, rung: &str) -> Result<Row> {
    setup.device.require_float_image(setup.input_size())?;
    let defines = format!("-D FILTER_WIDTH={0} -D FILTER_HEIGHT={0}", setup.side);
    let program = setup.compiler.build_on(&setup.device, &file_of(rung), &defines)?;
    let input = Image::<f32>::builder()
        .image_type(MemObjectType::Image2d)
        .channel_order(ImageChannelOrder::R)
        .channel_data_type(ImageChannelDataType::Float)
        .dims(setup.input_size())
        .flags(MemFlags::READ_ONLY)
        .copy_host_slice(&setup.pixels)
        .queue(setup.queue.clone())
        .build()?;
    let filter = memory::upload(&setup.queue, &setup.weights)?;
    let output = memory::buffer::<f32>(&setup.queue, setup.width * setup.height)?;
    let kernel = sdk_common::kernel(&program, "convolve", &setup.queue)
        .arg(&input)
        .arg(&output)
        .arg(setup.width as u32) // the output's pitch
        .arg(setup.width as u32)
        .arg(setup.height as u32)
        .arg(&filter)
        .build()?;

    let group = setup.group_for(&kernel)?;
    let global = [setup.width.next_multiple_of(group[0]), setup.height.next_multiple_of(group[1])];
    // SAFETY: the buffers have the sizes that the arguments give.
    setup.measure(rung, &output, || unsafe { launch(&kernel, global, group) })
}

/// Each group keeps a tile of the input in local memory. The tile's size follows from the group's, so
/// the group is a define too.
fn tiled(setup: &Setup, rung: &str) -> Result<Row> {
    let (group @ [x, y], side) = (setup.group(), setup.side);
    setup
        .device
        .limits
        .require_group(&group, size_of::<f32>() * (x + side - 1) * (y + side - 1))?;
    let defines =
        format!("-D FILTER_WIDTH={side} -D FILTER_HEIGHT={side} -D GROUP_X={x} -D GROUP_Y={y}");
    let program = setup.compiler.build_on(&setup.device, &file_of(rung), &defines)?;
    let input = memory::upload(&setup.queue, &setup.pixels)?;
    let filter = memory::upload(&setup.queue, &setup.weights)?;
    let output = memory::buffer::<f32>(&setup.queue, setup.width * setup.height)?;
    let kernel = sdk_common::kernel(&program, "convolve", &setup.queue)
        .arg(&input)
        .arg(setup.input_size()[0] as u32) // the input's pitch
        .arg(&output)
        .arg(setup.width as u32) // the output's pitch
        .arg(setup.width as u32)
        .arg(setup.height as u32)
        .arg(&filter)
        .build()?;

    setup.device.limits_for(&kernel)?.require_group(&group, 0)?;
    let global = [setup.width.next_multiple_of(group[0]), setup.height.next_multiple_of(group[1])];
    // SAFETY: the buffers have the sizes that the arguments give.
    setup.measure(rung, &output, || unsafe { launch(&kernel, global, group) })
}

/// A work-item makes a column of outputs, so the tile is taller and there are fewer work-items.
fn registers(setup: &Setup, rung: &str) -> Result<Row> {
    const ROWS: usize = 8;
    let (group @ [x, y], side) = (setup.group(), setup.side);
    let tile_bytes = size_of::<f32>() * (x + side - 1) * (y * ROWS + side - 1);
    setup.device.limits.require_group(&group, tile_bytes)?;
    let defines = format!(
        "-D FILTER_WIDTH={side} -D FILTER_HEIGHT={side} -D GROUP_X={x} -D GROUP_Y={y} -D ROWS={ROWS}"
    );
    let program = setup.compiler.build_on(&setup.device, &file_of(rung), &defines)?;
    let input = memory::upload(&setup.queue, &setup.pixels)?;
    let filter = memory::upload(&setup.queue, &setup.weights)?;
    let output = memory::buffer::<f32>(&setup.queue, setup.width * setup.height)?;
    let kernel = sdk_common::kernel(&program, "convolve", &setup.queue)
        .arg(&input)
        .arg(setup.input_size()[0] as u32) // the input's pitch
        .arg(&output)
        .arg(setup.width as u32) // the output's pitch
        .arg(setup.width as u32)
        .arg(setup.height as u32)
        .arg(&filter)
        .build()?;

    setup.device.limits_for(&kernel)?.require_group(&group, 0)?;
    let global = [
        setup.width.next_multiple_of(group[0]),
        setup.height.div_ceil(ROWS).next_multiple_of(group[1]),
    ];
    // SAFETY: the buffers have the sizes that the arguments give.
    setup.measure(rung, &output, || unsafe { launch(&kernel, global, group) })
}

fn file_of(rung: &str) -> String {
    format!("{}.cl", rung.replace('-', "_"))
}
