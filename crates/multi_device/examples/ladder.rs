//! One job on several devices, one idea at a time: a shared context, a context each, a thread each,
//! and three queues that wait lists keep in order. Every rung runs `kernels/grow.cl`, and gives each
//! device an equal part of the input.

use std::process::ExitCode;

use multi_device::KERNELS;
use ocl::{Buffer, Event, Kernel, Program, Queue};
use rand::RngExt;
use sdk_common::{Compiler, DeviceInfo, Meter, Options, Report, Result, Row};
use sdk_common::{count_up_to, default_size, launch, memory, timeline, verify};
use structopt::StructOpt;

/// Builds, launches, times and checks the rung with a given name.
type Rung = fn(&Job, &str) -> Result<Row>;

const RUNGS: &[(&str, Rung)] = &[
    ("shared-context", shared_context),
    ("context-each", context_each),
    ("thread-each", thread_each),
    ("wait-list", wait_list),
];

/// How often the kernel repeats its two calls of `hypot`.
const ROUNDS: u32 = 100;

/// Runs one job on several devices, with each teaching rung of the multi-device ladder.
#[derive(StructOpt)]
struct Cli {
    /// Floats in the input
    #[structopt(short, long, default_value = default_size("65536", "128"))]
    #[structopt(parse(try_from_str = count_up_to::<{ 1 << 26 }>))]
    number: usize,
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
    job.compiler.dump(report).map(drop)
}

/// One context holds the devices, so one program serves them all, and they could share buffers.
/// A context cannot span platforms, so only the devices of the first one take part.
fn shared_context(job: &Job, rung: &str) -> Result<Row> {
    let platform = job.devices[0].platform.as_ptr();
    let devices = Vec::from_iter(job.devices.iter().filter(|d| d.platform.as_ptr() == platform));
    let context = sdk_common::context(&devices)?;
    let program =
        job.compiler.build(&context, &devices, "grow.cl", &format!("-D ROUNDS={ROUNDS}"))?;

    let part_len = job.input.len().div_ceil(devices.len());
    let mut workers = Vec::new();
    for (device, part) in devices.iter().zip(job.input.chunks(part_len)) {
        workers.push(Worker::new(device, &device.queue(&context)?, &program, part)?);
    }
    job.measure(rung, &mut workers, |workers, output| {
        // Starting does not wait, so all the devices work at once.
        workers.iter().try_for_each(Worker::start)?;
        workers
            .iter()
            .zip(output.chunks_mut(part_len))
            .try_for_each(|(worker, part)| worker.finish(part))
    })
}

/// Each device has a context and a program of its own, so devices of any vendors can be mixed.
fn context_each(job: &Job, rung: &str) -> Result<Row> {
    let part_len = job.input.len().div_ceil(job.devices.len());
    let mut workers = Vec::new();
    for (device, part) in job.devices.iter().zip(job.input.chunks(part_len)) {
        let program = job.compiler.build_on(device, "grow.cl", &format!("-D ROUNDS={ROUNDS}"))?;
        workers.push(Worker::new(device, &device.open()?, &program, part)?);
    }
    job.measure(rung, &mut workers, |workers, output| {
        workers.iter().try_for_each(Worker::start)?;
        workers
            .iter()
            .zip(output.chunks_mut(part_len))
            .try_for_each(|(worker, part)| worker.finish(part))
    })
}

/// Each device also has a thread, so one device's blocking transfers do not hold up the others.
fn thread_each(job: &Job, rung: &str) -> Result<Row> {
    let part_len = job.input.len().div_ceil(job.devices.len());
    let mut workers = Vec::new();
    for (device, part) in job.devices.iter().zip(job.input.chunks(part_len)) {
        let program = job.compiler.build_on(device, "grow.cl", &format!("-D ROUNDS={ROUNDS}"))?;
        workers.push(Worker::new(device, &device.open()?, &program, part)?);
    }
    job.measure(rung, &mut workers, |workers, output| {
        let threads = workers.iter_mut().zip(output.chunks_mut(part_len));
        let work =
            |(worker, part): (&mut Worker, _)| worker.start().and_then(|()| worker.finish(part));
        sdk_common::on_threads(threads, work).map(drop)
    })
}

/// One device takes the input in pieces, with a queue each for uploads, kernels and downloads. So it
/// can move one piece while it computes another. Commands on different queues have no order of their
/// own, so each names in its wait list the event that it must follow.
fn wait_list(job: &Job, rung: &str) -> Result<Row> {
    const PIECES: usize = 4;
    let device = &job.devices[0];
    let queues @ [uploads, kernels, downloads] = &[device.open()?, device.open()?, device.open()?];
    let program = job.compiler.build_on(device, "grow.cl", &format!("-D ROUNDS={ROUNDS}"))?;

    let piece_len = job.input.len().div_ceil(PIECES);
    let mut pieces = Vec::new();
    for part in job.input.chunks(piece_len) {
        pieces.push(Worker::new(device, kernels, &program, part)?);
    }
    let enqueue = |piece: &Worker, results: &mut [f32]| -> Result<()> {
        let [mut uploaded, mut computed, mut downloaded] = [(); 3].map(|()| Event::empty());
        let upload = piece.input.write(piece.part).queue(uploads);
        let kernel = piece.kernel.cmd().global_work_size(piece.global).local_work_size(piece.group);
        let download = piece.output.read(results).queue(downloads);
        // SAFETY: the kernel stays within its buffers, and the queues are finished below, on every
        // path, before the slices of these transfers can go.
        unsafe {
            upload.block(false).enew(&mut uploaded).enq()?;
            kernel.ewait(&uploaded).enew(&mut computed).enq()?;
            download.block(false).ewait(&computed).enew(&mut downloaded).enq()?;
        }
        timeline::transfer("upload", &uploaded); // for --timing and --trace
        timeline::kernel("grow", &computed);
        timeline::transfer("download", &downloaded);
        // A queue may wait for ever on a command that another has not yet sent to the device.
        Ok(queues.iter().try_for_each(Queue::flush)?)
    };
    job.measure(rung, &mut pieces, |pieces, output| {
        let mut pairs = pieces.iter().zip(output.chunks_mut(piece_len));
        let enqueued = pairs.try_for_each(|(piece, results)| enqueue(piece, results));
        let finished = queues.each_ref().map(Queue::finish);
        enqueued.and(Ok(finished.into_iter().collect::<ocl::Result<()>>()?))
    })
}

/// One part of the input, and all that a device needs to work on it.
struct Worker<'a> {
    device: &'a DeviceInfo,
    part: &'a [f32],
    queue: Queue,
    input: Buffer<f32>,
    output: Buffer<f32>,
    /// A kernel object holds its arguments, so workers cannot share one as they can a program.
    kernel: Kernel,
    global: [usize; 1],
    group: [usize; 1],
}

impl<'a> Worker<'a> {
    fn new(
        device: &'a DeviceInfo,
        queue: &Queue,
        program: &Program,
        part: &'a [f32],
    ) -> Result<Self> {
        let (input, output) =
            (memory::buffer(queue, part.len())?, memory::buffer(queue, part.len())?);
        let kernel = sdk_common::kernel(program, "grow", queue)
            .arg(&input)
            .arg(&output)
            .arg(part.len() as u32)
            .build()?;
        let group = device.limits_for(&kernel)?.fit_group([64]);
        let global = [part.len().next_multiple_of(group[0])];
        Ok(Self { device, part, queue: queue.clone(), input, output, kernel, global, group })
    }

    /// Uploads the part and launches the kernel, without waiting for it.
    fn start(&self) -> Result<()> {
        memory::write(&self.input, self.part)?;
        // SAFETY: the kernel touches as many elements as both buffers hold.
        let _event = unsafe { launch(&self.kernel, self.global, self.group)? };
        // Without a flush, a driver may hold the launch back until someone waits for it.
        Ok(self.queue.flush()?)
    }

    /// Downloads the results. The queue keeps its order, so this waits for the kernel.
    fn finish(&self, results: &mut [f32]) -> Result<()> {
        memory::read(&self.output, results)
    }
}

/// What every rung works with: the devices, a random input, and the right answer.
struct Job {
    devices: Vec<DeviceInfo>,
    compiler: Compiler,
    meter: Meter,
    input: Vec<f32>,
    expected: Vec<f64>,
}

impl Job {
    fn new(cli: &Cli, report: &mut Report) -> Result<Self> {
        let mut devices = cli.shared.devices(report)?;
        // A lone device is cut in two, where its driver can.
        if let [lone] = &devices[..] {
            devices = report.unless_skipped("sub-devices", lone.split(2))?.unwrap_or(devices);
        }
        let compiler = Compiler::with_options(KERNELS, &cli.shared)?;
        let mut random = sdk_common::seeded(cli.shared.seed());
        let input: Vec<f32> = (0..cli.number).map(|_| random.random_range(0.0..65_536.0)).collect();
        let expected = input.iter().map(|&x| reference(x.into())).collect();
        Ok(Self { devices, compiler, meter: report.meter(), input, expected })
    }

    /// Times `drive`, which has the workers fill the output, by the host's clock: devices' clocks
    /// differ. With -e, every output is poisoned first and compared after.
    fn measure(
        &self,
        rung: &str,
        workers: &mut [Worker],
        drive: impl Fn(&mut [Worker], &mut [f32]) -> Result<()>,
    ) -> Result<Row> {
        // OpenCL lets each `hypot` be off by 4 units in the last place, and those errors add up.
        let tolerance = f64::from(2 * ROUNDS * 4 + 3) * f64::from(f32::EPSILON);
        let (timing, check) = self.meter.on_host(
            &mut (&mut *workers, vec![0.0; self.input.len()]),
            |(workers, output)| {
                output.fill(f32::NAN);
                workers.iter().try_for_each(|worker| memory::poison(&worker.output))
            },
            |(workers, output)| drive(workers, output),
            |(_, output)| {
                Ok(verify::within(output, &self.expected, |i| tolerance * self.expected[i]))
            },
        )?;
        let count = self.input.len() as u64;
        let mut row = Row::new(rung, &self.devices[0].name, timing, 8 * count).checked(check);
        for worker in workers {
            row = row.part(&worker.device.name, worker.part.len() as f64 / count as f64, None);
        }
        Ok(row.param("number", count).work(count * u64::from(2 * ROUNDS), "hypot"))
    }
}

/// The right answer for one element. `hypot` adds squares, and an `f64` has the range to keep them.
fn reference(x: f64) -> f64 {
    let (mut a_squared, mut b_squared) = ((x * x + 1.0).powi(2), (x * x + 2.0).powi(2));
    for _ in 0..ROUNDS {
        a_squared += b_squared;
        b_squared += a_squared;
    }
    a_squared.sqrt() + b_squared.sqrt()
}

#[test]
fn every_rung_is_right_at_awkward_sizes() {
    for size in ["-n 1", "-n 1003"] {
        let cli = Cli::from_iter(format!("ladder -e -i 1 {size}").split(' '));
        assert_eq!(
            Report::run("ladder", &cli.shared, |report| run(&cli, report)),
            ExitCode::SUCCESS
        );
    }
}
