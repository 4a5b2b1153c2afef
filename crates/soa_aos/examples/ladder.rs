//! Memory layout, one idea at a time. An orchard has trees, and a tree has a count for each of its
//! apples. Two rungs sum each tree, in either layout, and three convert one layout to the other.
//! The kernels are in `kernels/`; `diff` each `transpose_` file with the one before.
//!
//! To add a rung, write its kernel, name it in `KERNELS`, copy a function, and list it in `RUNGS`.

use std::process::ExitCode;

use ocl::{Buffer, Event, Queue};
use rand::RngExt;
use sdk_common::{Compiler, DeviceInfo, Meter, Options, Report, Result, Row};
use sdk_common::{count_up_to, default_size, launch, memory, verify};
use soa_aos::KERNELS;
use structopt::StructOpt;

/// Builds, launches, times and checks the rung with a given name.
type Rung = fn(&Job, &str) -> Result<Row>;

/// The last two rungs differ only inside the kernel, so they share a function.
const RUNGS: &[(&str, Rung)] = &[
    ("copy", copy),
    ("sum-aos", sum_aos),
    ("sum-soa", sum_soa),
    ("plain", plain_transpose),
    ("tiled", tiled_transpose),
    ("padded", tiled_transpose),
];

/// The work-items in a group, where the device allows that many.
const GROUP: usize = 256;

/// Sums and converts a random orchard with each teaching rung of the layout ladder.
#[derive(StructOpt)]
struct Cli {
    /// Trees: the number of records
    #[structopt(short, long, default_value = default_size("16384", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<{ 1 << 24 }>))]
    number: usize,
    /// Apples a tree: the fields of a record
    #[structopt(short, long, default_value = default_size("256", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<{ 1 << 16 }>))]
    size: usize,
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
    report.note_gpu_rungs("sum-soa, tiled and padded");
    job.compiler.dump(report).map(drop)
}

/// The yardstick. No kernel that reads and writes the whole orchard can be much faster than a copy.
fn copy(job: &Job, rung: &str) -> Result<Row> {
    let program =
        job.compiler.build_on(&job.device, "copy.cl", &format!("-D COUNT={}UL", job.aos.len()))?;
    let input = memory::upload(&job.queue, &job.aos)?;
    let output = memory::buffer::<u32>(&job.queue, job.aos.len())?;
    let kernel =
        sdk_common::kernel(&program, "copy", &job.queue).arg(&input).arg(&output).build()?;

    // A work-item moves four words.
    let [group] = job.device.limits_for(&kernel)?.fit_group([GROUP]);
    let global = job.aos.len().div_ceil(4).next_multiple_of(group);
    // SAFETY: both buffers have COUNT words.
    job.measure(rung, &output, &job.aos, || unsafe { launch(&kernel, [global], [group]) })
}

/// A work-item for each tree of an array of structures. Neighbouring work-items read a whole tree apart.
fn sum_aos(job: &Job, rung: &str) -> Result<Row> {
    let Job { trees, apples, .. } = *job;
    let defines = format!("-D TREES={trees}L -D APPLES={apples}L -D TOUCH={apples}L -D STEP=1L");
    let program = job.compiler.build_on(&job.device, "sum_plain.cl", &defines)?;
    let orchard = memory::upload(&job.queue, &job.aos)?;
    let totals = memory::buffer::<u32>(&job.queue, trees)?;
    let kernel =
        sdk_common::kernel(&program, "sum_aos", &job.queue).arg(&orchard).arg(&totals).build()?;

    let [group] = job.device.limits_for(&kernel)?.fit_group([GROUP]);
    let global = trees.next_multiple_of(group);
    // SAFETY: the buffers have the shape that the kernel was built for.
    job.measure(rung, &totals, &job.totals, || unsafe { launch(&kernel, [global], [group]) })
}

/// The same launch on a structure of arrays. Neighbouring work-items now read neighbouring words.
fn sum_soa(job: &Job, rung: &str) -> Result<Row> {
    let Job { trees, apples, .. } = *job;
    let defines = format!("-D TREES={trees}L -D APPLES={apples}L -D TOUCH={apples}L -D STEP=1L");
    let program = job.compiler.build_on(&job.device, "sum_plain.cl", &defines)?;
    let orchard = memory::upload(&job.queue, &job.soa)?;
    let totals = memory::buffer::<u32>(&job.queue, trees)?;
    let kernel =
        sdk_common::kernel(&program, "sum_soa", &job.queue).arg(&orchard).arg(&totals).build()?;

    let [group] = job.device.limits_for(&kernel)?.fit_group([GROUP]);
    let global = trees.next_multiple_of(group);
    // SAFETY: the buffers have the shape that the kernel was built for.
    job.measure(rung, &totals, &job.totals, || unsafe { launch(&kernel, [global], [group]) })
}

/// Converting is transposing a matrix. With a work-item for each element, the reads are scattered.
fn plain_transpose(job: &Job, rung: &str) -> Result<Row> {
    let defines = format!("-D Element=uint -D ROWS={}L -D COLUMNS={}L", job.trees, job.apples);
    let program = job.compiler.build_on(&job.device, "transpose_plain.cl", &defines)?;
    let input = memory::upload(&job.queue, &job.aos)?;
    let output = memory::buffer::<u32>(&job.queue, job.aos.len())?;
    let kernel =
        sdk_common::kernel(&program, "transpose", &job.queue).arg(&input).arg(&output).build()?;

    let [group] = job.device.limits_for(&kernel)?.fit_group([GROUP]);
    let global = job.aos.len().next_multiple_of(group);
    // SAFETY: both buffers have ROWS x COLUMNS elements.
    job.measure(rung, &output, &job.soa, || unsafe { launch(&kernel, [global], [group]) })
}

/// A group for each square tile, which it turns in local memory. The launch has two dimensions.
fn tiled_transpose(job: &Job, rung: &str) -> Result<Row> {
    // A group is as wide as its tile but not as tall, so each work-item moves several elements.
    let group @ [tile, height] = job.device.limits.fit_group([32, 8]);
    let (rows, columns) = (job.trees, job.apples);
    let defines = format!(
        "-D Element=uint -D ROWS={rows}L -D COLUMNS={columns}L -D TILE={tile} -D GROUP_HEIGHT={height}"
    );
    let program = job.compiler.build_on(&job.device, &format!("transpose_{rung}.cl"), &defines)?;
    let input = memory::upload(&job.queue, &job.aos)?;
    let output = memory::buffer::<u32>(&job.queue, job.aos.len())?;
    let kernel =
        sdk_common::kernel(&program, "transpose", &job.queue).arg(&input).arg(&output).build()?;

    let global = [columns.div_ceil(tile) * tile, rows.div_ceil(tile) * height];
    // SAFETY: both buffers have ROWS x COLUMNS elements.
    job.measure(rung, &output, &job.soa, || unsafe { launch(&kernel, global, group) })
}

/// What every rung works with: a device, and a random orchard in both layouts with its totals.
struct Job {
    device: DeviceInfo,
    queue: Queue,
    compiler: Compiler,
    meter: Meter,
    trees: usize,
    apples: usize,
    /// Tree by tree.
    aos: Vec<u32>,
    /// Apple by apple: every tree's first, then every tree's second, and so on.
    soa: Vec<u32>,
    totals: Vec<u32>,
}

impl Job {
    fn new(cli: &Cli, report: &mut Report) -> Result<Self> {
        let (device, meter) = (cli.shared.device(report)?, report.meter());
        let (queue, compiler) = (device.open()?, Compiler::with_options(KERNELS, &cli.shared)?);
        let (trees, apples) = (cli.number, cli.size);
        let bytes = size_of::<u32>() * trees * apples;
        memory::require_room(&device, &[bytes; 2], 3 * bytes)?;

        // The host works out the other layout and the totals in the plainest way. Sums wrap round.
        let aos: Vec<u32> =
            sdk_common::seeded(cli.shared.seed()).random_iter().take(trees * apples).collect();
        let soa = (0..aos.len()).map(|place| aos[place % trees * apples + place / trees]).collect();
        let total = |tree: &[u32]| tree.iter().fold(0_u32, |sum, &count| sum.wrapping_add(count));
        let totals = aos.chunks(apples).map(total).collect();
        Ok(Self { device, queue, compiler, meter, trees, apples, aos, soa, totals })
    }

    /// Times `start`, which launches a kernel. With -e, `output` is poisoned first and compared after.
    fn measure(
        &self,
        rung: &str,
        output: &Buffer<u32>,
        expected: &[u32],
        start: impl Fn() -> Result<Event>,
    ) -> Result<Row> {
        let compare = || Ok(verify::exact(&memory::download(output)?, expected));
        let (timing, check) =
            self.meter.on_device(&self.device, output, || Ok(vec![start()?]), compare)?;
        let bytes = size_of::<u32>() * (self.aos.len() + output.len());
        let row = Row::new(rung, &self.device.name, timing, bytes as u64).checked(check);
        Ok(row.param("number", self.trees).param("size", self.apples))
    }
}

#[test]
fn every_rung_is_right_at_an_awkward_size() {
    let cli = Cli::from_iter("ladder -e -i 1 -n 67 -s 37".split(' '));
    assert_eq!(Report::run("ladder", &cli.shared, |report| run(&cli, report)), ExitCode::SUCCESS);
}
