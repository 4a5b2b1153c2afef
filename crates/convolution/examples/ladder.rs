//! 2-D convolution, one idea at a time. Each rung's kernel is the file of its name in `kernels/`, and
//! opens with what it changes. `diff` the two files that it names to see just that.
//!
//! To add a rung, write `NAME.cl`, name it in `KERNELS`, and list it in `RUNGS` with the function
//! that suits its parameters, or with a copy of one.

use std::process::ExitCode;

use convolution::KERNELS;
use ocl::enums::{ImageChannelDataType, ImageChannelOrder, MemObjectType};
use ocl::{Buffer, Event, Image, MemFlags, Queue};
use rand::RngExt;
use sdk_common::{Compiler, DeviceInfo, Meter, Options, Report, Result, Row};
use sdk_common::{count_up_to, default_size, launch, memory, verify};
use structopt::StructOpt;

/// Builds, launches, times and checks the rung with a given name.
type Rung = fn(&Job, &str) -> Result<Row>;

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

/// The work-group, where the device allows it. Its rows are as long as a GPU's 32 work-items in step.
const GROUP: [usize; 2] = [32, 8];

/// Filters a random image with each teaching rung of the convolution ladder.
#[derive(StructOpt)]
struct Cli {
    /// Width of the output
    #[structopt(short = "x", long, default_value = default_size("1024", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<16384>))]
    width: usize,
    /// Height of the output
    #[structopt(short = "y", long, default_value = default_size("1024", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<16384>))]
    height: usize,
    /// Side of the square filter
    #[structopt(short, long, default_value = "7", parse(try_from_str = count_up_to::<31>))]
    filter_width: usize,
    #[structopt(flatten)]
    shared: Options,
}

fn main() -> ExitCode {
    sdk_common::start(env!("CARGO_PKG_NAME"), run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    let rungs = cli.shared.rungs(RUNGS)?;
    let job = Job::new(cli, report)?;
    for (name, rung) in rungs {
        report.add_rung(name, rung(&job, name))?;
    }
    report.note_gpu_rungs("image, tiled and registers");
    job.compiler.dump(report).map(drop)
}

/// A work-item for each output. The filter's size is two more arguments.
fn plain(job: &Job, rung: &str) -> Result<Row> {
    let program = job.compiler.build_on(&job.device, &file_of(rung), "")?;
    let input = memory::upload(&job.queue, &job.pixels)?;
    let filter = memory::upload(&job.queue, &job.weights)?;
    let output = memory::buffer::<f32>(&job.queue, job.width * job.height)?;
    let kernel = sdk_common::kernel(&program, "convolve", &job.queue)
        .arg(&input)
        .arg(job.input_size()[0] as u32) // the input's pitch
        .arg(&output)
        .arg(job.width as u32) // the output's pitch
        .arg(job.width as u32)
        .arg(job.height as u32)
        .arg(job.side as u32)
        .arg(job.side as u32)
        .arg(&filter)
        .build()?;

    let group = job.device.limits_for(&kernel)?.fit_group(GROUP);
    let global = [job.width.next_multiple_of(group[0]), job.height.next_multiple_of(group[1])];
    // SAFETY: the buffers have the sizes that the arguments give.
    job.measure(rung, &output, || unsafe { launch(&kernel, global, group) })
}

/// The filter's size is a define, so the compiler knows it. Each size is a program of its own.
fn fixed(job: &Job, rung: &str) -> Result<Row> {
    let defines = format!("-D FILTER_WIDTH={0} -D FILTER_HEIGHT={0}", job.side);
    let program = job.compiler.build_on(&job.device, &file_of(rung), &defines)?;
    let input = memory::upload(&job.queue, &job.pixels)?;
    let filter = memory::upload(&job.queue, &job.weights)?;
    let output = memory::buffer::<f32>(&job.queue, job.width * job.height)?;
    let kernel = sdk_common::kernel(&program, "convolve", &job.queue)
        .arg(&input)
        .arg(job.input_size()[0] as u32) // the input's pitch
        .arg(&output)
        .arg(job.width as u32) // the output's pitch
        .arg(job.width as u32)
        .arg(job.height as u32)
        .arg(&filter)
        .build()?;

    let group = job.device.limits_for(&kernel)?.fit_group(GROUP);
    let global = [job.width.next_multiple_of(group[0]), job.height.next_multiple_of(group[1])];
    // SAFETY: the buffers have the sizes that the arguments give.
    job.measure(rung, &output, || unsafe { launch(&kernel, global, group) })
}

/// The input is an image, which knows its own size and format, and so needs no pitch.
fn image(job: &Job, rung: &str) -> Result<Row> {
    job.device.require_float_image(job.input_size())?;
    let defines = format!("-D FILTER_WIDTH={0} -D FILTER_HEIGHT={0}", job.side);
    let program = job.compiler.build_on(&job.device, &file_of(rung), &defines)?;
    let input = Image::<f32>::builder()
        .image_type(MemObjectType::Image2d)
        .channel_order(ImageChannelOrder::R)
        .channel_data_type(ImageChannelDataType::Float)
        .dims(job.input_size())
        .flags(MemFlags::READ_ONLY)
        .copy_host_slice(&job.pixels)
        .queue(job.queue.clone())
        .build()?;
    let filter = memory::upload(&job.queue, &job.weights)?;
    let output = memory::buffer::<f32>(&job.queue, job.width * job.height)?;
    let kernel = sdk_common::kernel(&program, "convolve", &job.queue)
        .arg(&input)
        .arg(&output)
        .arg(job.width as u32) // the output's pitch
        .arg(job.width as u32)
        .arg(job.height as u32)
        .arg(&filter)
        .build()?;

    let group = job.device.limits_for(&kernel)?.fit_group(GROUP);
    let global = [job.width.next_multiple_of(group[0]), job.height.next_multiple_of(group[1])];
    // SAFETY: the buffers have the sizes that the arguments give.
    job.measure(rung, &output, || unsafe { launch(&kernel, global, group) })
}

/// Each group keeps a tile of the input in local memory. The tile's size follows from the group's, so
/// the group is a define too.
fn tiled(job: &Job, rung: &str) -> Result<Row> {
    let (group @ [x, y], side) = (job.device.limits.fit_group(GROUP), job.side);
    job.device.limits.require_group(&group, size_of::<f32>() * (x + side - 1) * (y + side - 1))?;
    let defines =
        format!("-D FILTER_WIDTH={side} -D FILTER_HEIGHT={side} -D GROUP_X={x} -D GROUP_Y={y}");
    let program = job.compiler.build_on(&job.device, &file_of(rung), &defines)?;
    let input = memory::upload(&job.queue, &job.pixels)?;
    let filter = memory::upload(&job.queue, &job.weights)?;
    let output = memory::buffer::<f32>(&job.queue, job.width * job.height)?;
    let kernel = sdk_common::kernel(&program, "convolve", &job.queue)
        .arg(&input)
        .arg(job.input_size()[0] as u32) // the input's pitch
        .arg(&output)
        .arg(job.width as u32) // the output's pitch
        .arg(job.width as u32)
        .arg(job.height as u32)
        .arg(&filter)
        .build()?;

    let global = [job.width.next_multiple_of(group[0]), job.height.next_multiple_of(group[1])];
    // SAFETY: the buffers have the sizes that the arguments give.
    job.measure(rung, &output, || unsafe { launch(&kernel, global, group) })
}

/// A work-item makes a column of outputs, so the tile is taller and there are fewer work-items.
fn registers(job: &Job, rung: &str) -> Result<Row> {
    const ROWS: usize = 8;
    let (group @ [x, y], side) = (job.device.limits.fit_group(GROUP), job.side);
    let tile_bytes = size_of::<f32>() * (x + side - 1) * (y * ROWS + side - 1);
    job.device.limits.require_group(&group, tile_bytes)?;
    let defines = format!(
        "-D FILTER_WIDTH={side} -D FILTER_HEIGHT={side} -D GROUP_X={x} -D GROUP_Y={y} -D ROWS={ROWS}"
    );
    let program = job.compiler.build_on(&job.device, &file_of(rung), &defines)?;
    let input = memory::upload(&job.queue, &job.pixels)?;
    let filter = memory::upload(&job.queue, &job.weights)?;
    let output = memory::buffer::<f32>(&job.queue, job.width * job.height)?;
    let kernel = sdk_common::kernel(&program, "convolve", &job.queue)
        .arg(&input)
        .arg(job.input_size()[0] as u32) // the input's pitch
        .arg(&output)
        .arg(job.width as u32) // the output's pitch
        .arg(job.width as u32)
        .arg(job.height as u32)
        .arg(&filter)
        .build()?;

    let global = [
        job.width.next_multiple_of(group[0]),
        job.height.div_ceil(ROWS).next_multiple_of(group[1]),
    ];
    // SAFETY: the buffers have the sizes that the arguments give.
    job.measure(rung, &output, || unsafe { launch(&kernel, global, group) })
}

fn file_of(rung: &str) -> String {
    format!("{}.cl", rung.replace('-', "_"))
}

/// What every rung works with: a device, an image, a square filter, and the right answer.
struct Job {
    device: DeviceInfo,
    queue: Queue,
    compiler: Compiler,
    meter: Meter,
    width: usize,
    height: usize,
    side: usize,
    pixels: Vec<f32>,
    weights: Vec<f32>,
    expected: Vec<f32>,
}

impl Job {
    fn new(cli: &Cli, report: &mut Report) -> Result<Self> {
        let (device, meter) = (cli.shared.device(report)?, report.meter());
        let (queue, compiler) = (device.open()?, Compiler::with_options(KERNELS, &cli.shared)?);
        let Cli { width, height, filter_width: side, .. } = *cli;
        let inputs = (width + side - 1) * (height + side - 1);
        memory::require_room(&device, &[4 * inputs; 2], 12 * inputs)?;

        // Pixels and weights are small whole numbers, so no sum is rounded, in any order of adding,
        // and the check can be exact.
        let mut random = sdk_common::seeded(cli.shared.seed());
        let pixels: Vec<f32> = (0..inputs).map(|_| random.random::<u8>().into()).collect();
        let weights: Vec<f32> =
            (0..side * side).map(|_| random.random_range(1..64_u8).into()).collect();
        let expected = if meter.checks() {
            reference(&pixels, &weights, [width, height], side)
        } else {
            Vec::new()
        };
        Ok(Self { device, queue, compiler, meter, width, height, side, pixels, weights, expected })
    }

    /// The input is larger than the output, so that the filter never hangs over its edge.
    fn input_size(&self) -> [usize; 2] {
        [self.width + self.side - 1, self.height + self.side - 1]
    }

    /// Times `start`, which launches a kernel. With -e, `output` is poisoned first and compared after.
    fn measure(
        &self,
        rung: &str,
        output: &Buffer<f32>,
        start: impl Fn() -> Result<Event>,
    ) -> Result<Row> {
        let compare = || Ok(verify::exact(&memory::download(output)?, &self.expected));
        let (timing, check) =
            self.meter.on_device(&self.device, output, || Ok(vec![start()?]), compare)?;
        let bytes = size_of::<f32>() * (self.pixels.len() + output.len());
        let row = Row::new(rung, &self.device.name, timing, bytes as u64).checked(check);
        let row = row
            .param("width", self.width)
            .param("height", self.height)
            .param("filter_width", self.side);
        Ok(row.flops(2 * output.len() as u64 * self.weights.len() as u64))
    }
}

/// The right answer, worked out on the host in the plainest way.
fn reference(
    pixels: &[f32],
    weights: &[f32],
    [width, height]: [usize; 2],
    side: usize,
) -> Vec<f32> {
    let mut output = vec![0.0; width * height];
    for (y, row) in output.chunks_mut(width).enumerate() {
        for (tap, weight) in weights.iter().enumerate() {
            let under = &pixels[(y + tap / side) * (width + side - 1) + tap % side..];
            row.iter_mut().zip(under).for_each(|(sum, pixel)| *sum += weight * pixel);
        }
    }
    output
}

#[test]
fn every_rung_is_right_at_awkward_sizes() {
    for size in ["-x 1 -y 1", "-x 67 -y 71"] {
        let cli = Cli::from_iter(format!("ladder -e -i 1 {size}").split(' '));
        assert_eq!(
            Report::run("ladder", &cli.shared, |report| run(&cli, report)),
            ExitCode::SUCCESS
        );
    }
}
