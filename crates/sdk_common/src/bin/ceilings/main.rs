//! Measures the limits that no kernel on a device can exceed: the copy rate, the multiply-add rate,
//! the transfer rate to and from the host, and the time of a round trip.

mod link;

use std::process::ExitCode;

use ocl::{Buffer, Event, Kernel, OclPrm, Program, Queue};
use rand::RngExt;
use sdk_common::timing::Timing;
use sdk_common::verify::{self, Check};
use sdk_common::{Compiler, DeviceInfo, Kind, Meter, Options, Report, Result, Row};
use sdk_common::{count_up_to, memory, timeline};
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
    if options.is_simulated() {
        return Err(sdk_common::Error::Input(
            "a simulated device has no ceilings to measure".into(),
        ));
    }
    let (device, bytes) = (options.device(report)?, mib << 20);
    memory::require_room(&device, &[bytes; 2], bytes.saturating_mul(4))?;
    let (compiler, queue) = (Compiler::with_options(KERNELS, options)?, device.open()?);
    let lanes = device.limits.float_lanes.next_power_of_two().min(16);
    let vector = if lanes == 1 { "float".into() } else { format!("float{lanes}") };
    let defines = format!("-D Vector={vector} -D CHAINS={CHAINS} -D STEPS={STEPS}");
    let program = compiler.build(&queue.context(), &[&device], "ceilings.cl", &defines)?;
    if compiler.dump(report)? {
        return Ok(());
    }
    let bench = Bench { seed: options.seed(), meter: report.meter(), device, queue, program };
    report.add(bench.copy(bytes)?);
    report.add(bench.multiply_add(lanes)?);
    let rows = link::rows(&bench.device, &bench.queue, bytes, bench.seed, &bench.meter)?;
    rows.into_iter().for_each(|row| report.add(row));
    report.add(bench.round_trip()?);
    Ok(())
}

struct Bench {
    seed: u64,
    meter: Meter,
    device: DeviceInfo,
    queue: Queue,
    program: Program,
}

impl Bench {
    /// Each work-item of `kernel` must access one element of each buffer, and each buffer must have
    /// `items` elements.
    fn measure<T: OclPrm + bytemuck::Pod>(
        &self,
        name: &'static str,
        kernel: &Kernel,
        items: usize,
        output: &Buffer<T>,
        compare: impl Fn(&[T]) -> Check,
    ) -> Result<(Timing, Option<Check>)> {
        let [group] = self.device.limits_for(kernel)?.fit_group([256]);
        let launch = || {
            let mut event = Event::empty();
            let launch =
                kernel.cmd().queue(&self.queue).global_work_size(items).local_work_size(group);
            // SAFETY: see above.
            unsafe { launch.enew(&mut event).enq()? };
            timeline::kernel(name, &event);
            Ok(vec![event])
        };
        self.meter
            .on_device(&self.device, output, launch, || Ok(compare(&memory::download(output)?)))
    }

    fn copy(&self, bytes: usize) -> Result<Row> {
        let words: Vec<u32> = sdk_common::seeded(self.seed).random_iter().take(bytes / 4).collect();
        let (input, output) = (
            memory::upload(&self.queue, &words)?,
            memory::buffer::<u32>(&self.queue, words.len())?,
        );
        let kernel = Kernel::builder()
            .program(&self.program)
            .name("copy")
            .arg(&input)
            .arg(&output)
            .build()?;
        let compare = |actual: &[u32]| verify::exact(actual, &words);
        let (timing, check) = self.measure("copy", &kernel, bytes / 16, &output, compare)?;
        Ok(Row::new("copy", &self.device.name, timing, 2 * bytes as u64).checked(check))
    }

    /// Times an upload, a launch and a download of 16 bytes: the minimum for any call on a slice.
    fn round_trip(&self) -> Result<Row> {
        let words: [u32; 4] = sdk_common::seeded(self.seed).random();
        let (input, output) = (memory::buffer(&self.queue, 4)?, memory::buffer(&self.queue, 4)?);
        let mut builder = Kernel::builder();
        builder.program(&self.program).name("copy").queue(self.queue.clone());
        let kernel = builder.global_work_size(1).arg(&input).arg(&output).build()?;
        let poison = |copy: &mut [u32; 4]| {
            copy.fill(0);
            memory::poison(&output)
        };
        let trip = |copy: &mut [u32; 4]| {
            memory::write(&input, &words)?;
            // SAFETY: the one work-item copies the four words that each buffer has.
            unsafe { kernel.enq()? };
            memory::read(&output, copy)
        };
        let compare = |copy: &[u32; 4]| Ok(verify::exact(copy, &words));
        let (timing, check) = self.meter.on_host(&mut [0; 4], poison, trip, compare)?;
        Ok(Row::new("round-trip", &self.device.name, timing, 32).checked(check))
    }

    fn multiply_add(&self, lanes: usize) -> Result<Row> {
        let (scale, shift) = (1.0 - 0.5_f32.powi(13), 0.001_f32);
        let items = self.device.limits.compute_units
            * if self.device.kind == Kind::Cpu { 1024 } else { 32_768 };
        let starts: Vec<f32> =
            sdk_common::seeded(self.seed).random_iter().take(items * lanes).collect();
        let (input, output) = (
            memory::upload(&self.queue, &starts)?,
            memory::buffer::<f32>(&self.queue, starts.len())?,
        );
        let mut builder = Kernel::builder();
        let kernel = builder
            .program(&self.program)
            .name("multiply_add")
            .arg(&input)
            .arg(&output)
            .arg(scale)
            .arg(shift)
            .build()?;

        // A chain of multiply-adds converges geometrically to the fixed point of one step.
        let (rest, left) =
            (f64::from(shift) / f64::from(1.0 - scale), f64::from(scale).powi(STEPS as i32));
        let chain = |start: f64| rest + (start - rest) * left;
        let sum = |&start: &f32| (0..CHAINS).map(|i| chain(f64::from(start) + f64::from(i))).sum();
        let expected: Vec<f64> = starts.iter().map(sum).collect();
        let tolerance =
            |i: usize| f64::from(STEPS + CHAINS) * f64::from(f32::EPSILON) * expected[i];
        let compare = |actual: &[f32]| verify::within(actual, &expected, tolerance);
        let (timing, check) = self.measure("multiply_add", &kernel, items, &output, compare)?;
        let row = Row::new("fma", &self.device.name, timing, 8 * starts.len() as u64);
        let row = row.flops(2 * u64::from(CHAINS * STEPS) * starts.len() as u64);
        Ok(row.checked(check))
    }
}
