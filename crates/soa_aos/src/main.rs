//! Memory layout, one idea at a time. An orchard has trees, and a tree has a count for each of its
//! apples. The kernels sum each tree in either layout, and convert one layout to the other. They are
//! in `kernels/`; `diff` each `transpose_` file with the one before.
//!
//! To add a rung, write its kernel, name it in `KERNELS`, copy a function, and list it in `RUNGS`.

mod setup;

use std::cmp::Ordering;
use std::process::ExitCode;

use sdk_common::{Compiler, Options, Report, Result, Row, launch, memory};
use structopt::StructOpt;

use setup::{Layout, OrchardOptions, Setup};

const KERNELS: sdk_common::Sources = sdk_common::embed![
    "copy.cl",
    "sum_plain.cl",
    "transpose_plain.cl",
    "transpose_tiled.cl",
    "transpose_padded.cl",
];

/// Builds, launches, times and checks a kernel of the named rung, whose input has the given layout.
type Step = fn(&Setup, &str, Layout) -> Result<Row>;

/// The last two rungs differ only inside the kernel, so they share a function.
const RUNGS: &[(&str, &[Step])] = &[
    ("plain", &[sum, plain_transpose]),
    ("tiled", &[tiled_transpose]),
    ("padded", &[tiled_transpose]),
];

/// The work-items in a group, where the device allows that many.
const GROUP: usize = 256;

/// Sums records that are stored as an array of structures (AoS) and as a structure of arrays (SoA),
/// converts between the two, and says which is faster.
#[derive(StructOpt)]
struct Cli {
    #[structopt(flatten)]
    orchard: OrchardOptions,
    #[structopt(flatten)]
    shared: Options,

    // Engine: its own options and its subcommands.
    #[structopt(flatten)]
    engine: layout_engine::Cli,
}

fn main() -> ExitCode {
    sdk_common::start(env!("CARGO_PKG_NAME"), run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    let compiler = Compiler::with_options(KERNELS, &cli.shared)?;

    // Engine: it takes over for a subcommand, --record, --tune or --from-host.
    let OrchardOptions { number, size, touch } = cli.orchard;
    let workload = layout_engine::Workload { trees: number, apples: size, touch };
    let Some(engine) = cli.engine.start(workload, &cli.shared, &compiler, report)? else {
        return Ok(());
    };

    let rungs = cli.shared.rungs(RUNGS)?;
    if !rungs.is_empty() {
        run_rungs(rungs, &Setup::new(&cli.orchard, &cli.shared, &compiler, report)?, report)?;
    }

    // Engine: the rows of the tuned kernels.
    engine.add_rows(report)?;

    compiler.dump(report).map(drop)
}

fn run_rungs(rungs: &[(&str, &[Step])], setup: &Setup, report: &mut Report) -> Result<()> {
    let copy = copy(setup)?;
    report.add(copy.clone().share_of(&copy));
    for &(rung, steps) in rungs {
        for step in steps {
            for layout in [Layout::Aos, Layout::Soa] {
                if let Some(row) = report.unless_skipped(rung, step(setup, rung, layout))? {
                    report.add(row.share_of(&copy));
                }
            }
        }
    }
    report.note_gpu_rungs("tiled and padded");
    if let Some(verdict) = verdict(report) {
        report.note(verdict);
    }
    Ok(())
}

/// The upper limit. No kernel that reads and writes the whole orchard can be much faster than a copy.
fn copy(setup: &Setup) -> Result<Row> {
    let (words, count) = (setup.words(Layout::Aos), setup.trees * setup.apples);
    let program =
        setup.compiler.build_on(&setup.device, "copy.cl", &format!("-D COUNT={count}UL"))?;
    let input = memory::upload(&setup.queue, words)?;
    let output = memory::buffer::<u32>(&setup.queue, count)?;
    let kernel =
        sdk_common::kernel(&program, "copy", &setup.queue).arg(&input).arg(&output).build()?;

    // A work-item moves four words.
    let [group] = setup.device.limits_for(&kernel)?.fit_group([GROUP]);
    let global = count.div_ceil(4).next_multiple_of(group);
    // SAFETY: both buffers have COUNT words.
    setup.measure("copy", count, &output, words, || unsafe { launch(&kernel, [global], [group]) })
}

/// A work-item for each tree. In AoS, neighbouring work-items read words that lie a whole tree apart.
/// In SoA, the same launch has them read neighbouring words.
fn sum(setup: &Setup, rung: &str, layout: Layout) -> Result<Row> {
    let Setup { trees, apples, touch, .. } = *setup;
    let defines = format!(
        "-D TREES={trees}L -D APPLES={apples}L -D TOUCH={touch}L -D STEP={}L",
        apples / touch
    );
    let program = setup.compiler.build_on(&setup.device, "sum_plain.cl", &defines)?;
    let orchard = memory::upload(&setup.queue, setup.words(layout))?;
    let totals = memory::buffer::<u32>(&setup.queue, trees)?;
    let kernel = sdk_common::kernel(&program, &format!("sum_{layout}"), &setup.queue)
        .arg(sdk_common::reinterpret(&orchard)) // The kernel groups the words into structs.
        .arg(&totals)
        .build()?;

    let [group] = setup.device.limits_for(&kernel)?.fit_group([GROUP]);
    let global = trees.next_multiple_of(group);
    // SAFETY: the buffers have the shape that the kernel was built for.
    let start = || unsafe { launch(&kernel, [global], [group]) };
    setup.measure(&format!("sum-{layout}-{rung}"), trees * touch, &totals, &setup.totals, start)
}

/// Converting is transposing a matrix. With a work-item for each element, the reads are scattered.
fn plain_transpose(setup: &Setup, rung: &str, from: Layout) -> Result<Row> {
    let ([rows, columns], to) = (setup.shape(from), from.other());
    let defines = format!("-D Element=uint -D ROWS={rows}L -D COLUMNS={columns}L");
    let program = setup.compiler.build_on(&setup.device, "transpose_plain.cl", &defines)?;
    let input = memory::upload(&setup.queue, setup.words(from))?;
    let output = memory::buffer::<u32>(&setup.queue, input.len())?;
    let kernel =
        sdk_common::kernel(&program, "transpose", &setup.queue).arg(&input).arg(&output).build()?;

    let [group] = setup.device.limits_for(&kernel)?.fit_group([GROUP]);
    let global = input.len().next_multiple_of(group);
    // SAFETY: both buffers have ROWS x COLUMNS elements.
    let start = || unsafe { launch(&kernel, [global], [group]) };
    setup.measure(&format!("{from}-to-{to}-{rung}"), input.len(), &output, setup.words(to), start)
}

/// A group for each square tile, which it transposes in local memory. The launch has two dimensions.
fn tiled_transpose(setup: &Setup, rung: &str, from: Layout) -> Result<Row> {
    // A group is as wide as its tile but not as tall, so each work-item moves several elements.
    let group @ [tile, height] = setup.device.limits.fit_group([32, 8]);
    setup.device.limits.require_group(&group, tile * (tile + 1) * size_of::<u32>())?;
    let ([rows, columns], to) = (setup.shape(from), from.other());
    let defines = format!(
        "-D Element=uint -D ROWS={rows}L -D COLUMNS={columns}L -D TILE={tile} -D GROUP_HEIGHT={height}"
    );
    let program =
        setup.compiler.build_on(&setup.device, &format!("transpose_{rung}.cl"), &defines)?;
    let input = memory::upload(&setup.queue, setup.words(from))?;
    let output = memory::buffer::<u32>(&setup.queue, input.len())?;
    let kernel =
        sdk_common::kernel(&program, "transpose", &setup.queue).arg(&input).arg(&output).build()?;

    // A built kernel may allow smaller groups than its device does.
    setup.device.limits_for(&kernel)?.require_group(&group, 0)?;
    let global = [columns.div_ceil(tile) * tile, rows.div_ceil(tile) * height];
    // SAFETY: both buffers have ROWS x COLUMNS elements.
    let start = || unsafe { launch(&kernel, global, group) };
    setup.measure(&format!("{from}-to-{to}-{rung}"), input.len(), &output, setup.words(to), start)
}

/// Which layout the plain sums are faster in, if both ran and were right.
fn verdict(report: &Report) -> Option<String> {
    let (aos, soa) = (report.row("sum-aos-plain")?, report.row("sum-soa-plain")?);
    let ratio = aos.seconds()? / soa.seconds()?;
    let finding = match aos.compare_time(soa)? {
        Ordering::Less => format!("AoS is {:.2} times as fast as SoA", 1.0 / ratio),
        Ordering::Greater => format!("SoA is {ratio:.2} times as fast as AoS"),
        Ordering::Equal => "the layouts differ by no more than repeated runs do".into(),
    };
    Some(format!("With the plain kernels, {finding}."))
}
