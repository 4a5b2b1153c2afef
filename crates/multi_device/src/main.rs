//! One job on several devices, one idea at a time: a shared context, a context for each device, a
//! thread for each device, and three queues for each device. Every row runs `kernels/grow.cl`.

mod pipeline;
mod setup;
mod worker;

use std::cmp::Ordering;
use std::process::ExitCode;

use sdk_common::{Options, Report, Result, Row, count_up_to, default_size};
use structopt::StructOpt;

use pipeline::Pipeline;
use setup::{Part, Setup};
use worker::{GROUP, Worker};

/// Builds, launches, times and checks the row with a given name. Each part has a device.
type Rung = fn(&Setup, &str, &[Part]) -> Result<Row>;

const RUNGS: &[(&str, Rung)] = &[
    ("shared-context", shared_context),
    ("context-each", context_each),
    ("thread-each", thread_each),
    ("pipelined", pipelined),
];

/// Runs one job on several OpenCL devices, in four arrangements of contexts, threads and queues.
#[derive(StructOpt)]
struct Cli {
    /// Floats in the input
    #[structopt(short, long, value_name = "N", default_value = default_size("65536", "128"))]
    #[structopt(parse(try_from_str = count_up_to::<{ 1 << 26 }>))]
    number: usize,
    /// How many times the kernel repeats its two calls of hypot
    #[structopt(long, value_name = "N", default_value = "100")]
    rounds: u32,
    /// Divide the input by each device's measured speed. By default, every device gets all of it
    #[structopt(long)]
    split: bool,
    #[structopt(flatten)]
    shared: Options,
}

fn main() -> ExitCode {
    sdk_common::start(env!("CARGO_PKG_NAME"), run)
}

fn run(cli: &Cli, report: &mut Report) -> Result<()> {
    let rungs = cli.shared.rungs(RUNGS)?;
    let setup = Setup::new(cli.number, cli.rounds, &cli.shared, report)?;
    let mut parts =
        Vec::from_iter(setup.devices.iter().map(|device| Part { device, range: 0..cli.number }));

    let mut alone = Vec::new();
    if cli.split {
        for part in parts.chunks(1) {
            alone.push(context_each(&setup, "alone", part)?);
        }
        alone.iter().try_for_each(|row| report.add_rung("alone", Ok(row.clone())))?;
        // A row has no time if it is wrong, or if its device is simulated. Then the parts are equal.
        let speeds: Option<Vec<f64>> = alone.iter().map(Row::bytes_per_second).collect();
        let lengths = split(cli.number, &speeds.unwrap_or(vec![1.0; parts.len()]));
        let mut start = 0;
        for (part, len) in parts.iter_mut().zip(lengths) {
            part.range = start..start + len;
            start += len;
        }
        // OpenCL 1.2 has no empty buffers or launches.
        parts.retain(|part| !part.range.is_empty());
    }

    for (name, rung) in rungs {
        report.add_rung(name, rung(&setup, name, &parts))?;
    }
    if report.row("shared-context").is_some()
        && !parts.iter().all(|part| is_same_platform(part, &parts[0]))
    {
        report
            .note("A context cannot span platforms, so shared-context has one for each platform.");
    }
    let shared = Vec::from_iter(rungs.iter().filter_map(|(name, _)| report.row(name).cloned()));
    if let Some(verdict) = verdict(&shared, &alone, parts.len()) {
        report.note(verdict);
    }
    setup.compiler.dump(report).map(drop)
}

/// One context holds the devices of a platform, so one program serves them all, and they could share
/// buffers.
fn shared_context(setup: &Setup, name: &str, parts: &[Part]) -> Result<Row> {
    let mut workers = Vec::new();
    for platform in parts.chunk_by(is_same_platform) {
        let devices = Vec::from_iter(platform.iter().map(|part| part.device));
        let context = sdk_common::context(&devices)?;
        let program = setup.compiler.build(&context, &devices, "grow.cl", &setup.defines())?;
        for part in platform {
            workers.push(Worker::new(
                part.device,
                part.device.queue(&context)?,
                &program,
                setup.input(part),
            )?);
        }
    }
    setup.measure(name, parts, workers, from_one_thread)
}

/// Each device has a context and a program of its own, so devices of any vendors can be mixed.
fn context_each(setup: &Setup, name: &str, parts: &[Part]) -> Result<Row> {
    setup.measure(name, parts, in_own_contexts(setup, parts)?, from_one_thread)
}

/// Each device also has a thread, so one device's blocking transfers do not hold up the others.
fn thread_each(setup: &Setup, name: &str, parts: &[Part]) -> Result<Row> {
    setup.measure(name, parts, in_own_contexts(setup, parts)?, |workers| {
        sdk_common::on_threads(workers, |worker| worker.start().and_then(|()| worker.finish()))
            .map(drop)
    })
}

/// Each device has three queues, so it transfers some pieces of its part while it computes another.
fn pipelined(setup: &Setup, name: &str, parts: &[Part]) -> Result<Row> {
    let mut pipelines = Vec::new();
    for part in parts {
        let program = setup.compiler.build_on(part.device, "grow.cl", &setup.defines())?;
        pipelines.push(Pipeline::new(part.device, &program, setup.input(part))?);
    }
    setup.measure(name, parts, pipelines, pipeline::run_all)
}

fn in_own_contexts<'a>(setup: &'a Setup, parts: &[Part]) -> Result<Vec<Worker<'a>>> {
    let worker = |part: &Part| {
        let program = setup.compiler.build_on(part.device, "grow.cl", &setup.defines())?;
        Worker::new(part.device, part.device.open()?, &program, setup.input(part))
    };
    parts.iter().map(worker).collect()
}

/// Starting does not wait for the kernel, so all the devices work at once.
fn from_one_thread(workers: &mut [Worker]) -> Result<()> {
    workers.iter_mut().try_for_each(Worker::start)?;
    workers.iter_mut().try_for_each(Worker::finish)
}

fn is_same_platform(a: &Part, b: &Part) -> bool {
    a.device.platform.as_ptr() == b.device.platform.as_ptr()
}

/// Divides `count` elements in proportion to `speeds`, at whole work-groups. A length may be 0.
fn split(count: usize, speeds: &[f64]) -> Vec<usize> {
    let (groups, total_speed) = (count.div_ceil(GROUP), speeds.iter().sum::<f64>());
    let (mut lengths, mut start, mut speed_so_far) = (Vec::new(), 0, 0.0);
    for speed in speeds {
        // Rounding where each part ends, and not its length, loses no group between two parts.
        speed_so_far += speed;
        let groups_so_far = (groups as f64 * speed_so_far / total_speed).round() as usize;
        let end = (groups_so_far * GROUP).clamp(start, count);
        lengths.push(end - start);
        start = end;
    }
    lengths
}

/// With `--split`: whether the fastest of the `shared` rows beats the fastest device `alone`.
fn verdict(shared: &[Row], alone: &[Row], sharers: usize) -> Option<String> {
    let fastest = |rows: &[Row]| {
        let timed = rows.iter().filter_map(|row| Some((row.seconds()?, row.clone())));
        timed.min_by(|a, b| a.0.total_cmp(&b.0))
    };
    let ((shared_seconds, shared), (alone_seconds, alone)) = (fastest(shared)?, fastest(alone)?);
    let speed = format!(
        "at best {:.2} times the speed of the best `alone`",
        alone_seconds / shared_seconds
    );
    Some(match shared.compare_time(&alone) {
        _ if sharers == 1 => "Splitting gave one device the whole input.".into(),
        Some(Ordering::Less) => format!("Splitting is faster: it has {speed}."),
        Some(Ordering::Greater) => format!("Splitting is slower: it has {speed}."),
        Some(Ordering::Equal) => "Splitting makes no clear difference: the times differ by no more than repeated runs do.".into(),
        None => "Splitting cannot be judged from one timed run; give -i 3 or more.".into(),
    })
}

#[test]
fn shares_follow_speed_and_may_be_zero() {
    assert_eq!(split(250, &[1.0, 3.0]), [64, 186]);
    assert_eq!(split(250, &[1000.0, 1.0, 1000.0]), [128, 0, 122]);
    assert_eq!(split(1, &[1.0, 5.0]), [0, 1]);
}
