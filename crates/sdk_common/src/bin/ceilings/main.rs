//! Measures what no kernel on a device can beat: a copy, multiply-adds, and the host link.

use std::process::ExitCode;
use std::thread;

use ocl::{Event, Kernel, Program, Queue};
use rand::{Rng, RngExt};
use sdk_common::memory::{self, Pinned};
use sdk_common::timing::{self, Timing};
use sdk_common::{
    Compiler, DeviceInfo, Kind, Options, Report, Result, Row, count_up_to, timeline, verify,
};
use structopt::StructOpt;

const KERNELS: sdk_common::Sources = &[("ceilings.cl", include_str!("ceilings.cl"))];
const CHAINS: u32 = 12;
const STEPS: u32 = 4096;

/// Measures a device's copy rate, multiply-add rate and link to the host.
#[derive(StructOpt)]
#[structopt(name = "ceilings")]
struct Cli {
    /// Size of the copied buffer, in MiB
    #[structopt(long, value_name = "N", default_value = "256", parse(try_from_str = count_up_to::<2047>))]
    mib: usize,
    #[structopt(flatten)]
    shared: Options,
}

fn main() -> ExitCode {
    sdk_common::start("ceilings", run)
}

fn run(Cli { mib, shared: options }: &Cli, report: &mut Report) -> Result<()> {
    options.refuse_rungs()?;
    let (device, bytes) = (options.device(report)?, mib << 20);
    memory::require_room(&device, &[bytes; 2], 2 * bytes)?;
    let (compiler, queue) = (Compiler::with_options(KERNELS, options)?, device.open()?);
    let lanes = device.limits.float_lanes.next_power_of_two().min(16);
    let vector = if lanes == 1 { "float".into() } else { format!("float{lanes}") };
    let defines = format!("-D Vector={vector} -D CHAINS={CHAINS} -D STEPS={STEPS}");
    let program = compiler.build(&queue.context(), &[&device], "ceilings.cl", &defines)?;
    if compiler.dump(report)? {
        return Ok(());
    }
    let bench = Bench { options, device, queue, program };
    report.add(bench.copy(bytes)?);
    report.add(bench.multiply_add(lanes)?);
    bench.link(bytes, report)
}

struct Bench<'a> {
    options: &'a Options,
    device: DeviceInfo,
    queue: Queue,
    program: Program,
}

impl Bench<'_> {
    /// Each work-item of `kernel` must touch one element of each buffer, and they must have `items`.
    fn time(&self, name: &'static str, kernel: &Kernel, items: usize) -> Result<Timing> {
        let [group] = self.device.limits_for(kernel)?.fit_group([256]);
        timing::measure(self.options.iterations(), || {
            let mut event = Event::empty();
            let launch =
                kernel.cmd().queue(&self.queue).global_work_size(items).local_work_size(group);
            // SAFETY: see above.
            unsafe { launch.enew(&mut event).enq()? };
            timeline::kernel(name, &event);
            Ok(vec![event])
        })
    }

    fn copy(&self, bytes: usize) -> Result<Row> {
        let words: Vec<u32> =
            sdk_common::seeded(self.options.seed()).random_iter().take(bytes / 4).collect();
        let (input, output) = (
            memory::upload(&self.queue, &words)?,
            memory::buffer::<u32>(&self.queue, words.len())?,
        );
        memory::poison(&output)?;
        let kernel = Kernel::builder()
            .program(&self.program)
            .name("copy")
            .arg(&input)
            .arg(&output)
            .build()?;
        let timing = self.time("copy", &kernel, bytes / 16)?;
        let actual = self.options.verify.then(|| memory::download(&output)).transpose()?;
        let row = Row::new("copy", &self.device.name, timing, 2 * bytes as u64);
        Ok(row.checked(actual.map(|actual| verify::exact(&actual, &words))))
    }

    fn multiply_add(&self, lanes: usize) -> Result<Row> {
        let (scale, shift) = (1.0 - 0.5_f32.powi(13), 0.001_f32);
        let items = self.device.limits.compute_units
            * if self.device.kind == Kind::Cpu { 1024 } else { 32_768 };
        let starts: Vec<f32> =
            sdk_common::seeded(self.options.seed()).random_iter().take(items * lanes).collect();
        let (input, output) = (
            memory::upload(&self.queue, &starts)?,
            memory::buffer::<f32>(&self.queue, starts.len())?,
        );
        memory::poison(&output)?;
        let mut builder = Kernel::builder();
        let kernel = builder
            .program(&self.program)
            .name("multiply_add")
            .arg(&input)
            .arg(&output)
            .arg(scale)
            .arg(shift)
            .build()?;
        let timing = self.time("multiply_add", &kernel, items)?;

        // A chain moves geometrically towards the value that a step leaves unchanged.
        let (rest, left) =
            (f64::from(shift) / f64::from(1.0 - scale), f64::from(scale).powi(STEPS as i32));
        let chain = |start: f64| rest + (start - rest) * left;
        let sum = |&start: &f32| (0..CHAINS).map(|i| chain(f64::from(start) + f64::from(i))).sum();
        let expected: Vec<f64> = starts.iter().map(sum).collect();
        let tolerance =
            |i: usize| f64::from(STEPS + CHAINS) * f64::from(f32::EPSILON) * expected[i];
        let actual = self.options.verify.then(|| memory::download(&output)).transpose()?;
        let row = Row::new("fma", &self.device.name, timing, 8 * starts.len() as u64);
        let row = row.flops(2 * u64::from(CHAINS * STEPS) * starts.len() as u64);
        Ok(row.checked(actual.map(|actual| verify::within(&actual, &expected, tolerance))))
    }

    /// Between pinned memory and the device. The rate of `both-ways` is that of each direction.
    fn link(&self, bytes: usize, report: &mut Report) -> Result<()> {
        let second_queue = self.device.queue(&self.queue.context())?;
        let (mut sent, mut received) =
            (Pinned::new(&self.queue, bytes)?, Pinned::new(&self.queue, bytes)?);
        sdk_common::seeded(self.options.seed()).fill_bytes(&mut sent);
        let (up, down) =
            (memory::buffer(&self.queue, bytes)?, memory::upload(&second_queue, &sent)?);

        for (name, uploads, downloads) in
            [("upload", true, false), ("download", false, true), ("both-ways", true, true)]
        {
            memory::poison(&up)?;
            received.fill(0xff);
            let (source, destination) = (&sent[..], &mut received[..]);
            let timing = timing::measure_host(self.options.iterations(), || {
                thread::scope(|scope| {
                    let upload =
                        scope.spawn(|| if uploads { memory::write(&up, source) } else { Ok(()) });
                    if downloads {
                        memory::read(&down, destination)?;
                    }
                    upload.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
            })?;
            let mut check = verify::Check::default();
            if downloads {
                check = verify::exact(&received, &sent);
            }
            if uploads {
                memory::read(&up, &mut received)?;
                check = check.and(verify::exact(&received, &sent));
            }
            report.add(
                Row::new(name, &self.device.name, timing, bytes as u64)
                    .checked(self.options.verify.then_some(check)),
            );
        }
        Ok(())
    }
}
