//! What every row works with: the devices, a random input, and the right answer.

use std::ops::Range;

use rand::RngExt;
use sdk_common::verify::{self, Check};
use sdk_common::{Compiler, DeviceInfo, Error, Meter, Options, Report, Result, Row, memory};

const KERNELS: sdk_common::Sources = sdk_common::embed!["grow.cl"];

/// One element of the kernel's input.
pub type Input = f32;

/// Inputs lie from 0 up to this.
const INPUT_LIMIT: f32 = 65_536.0;

/// With one more round, the result for the largest input would overflow an `f32`.
const MAX_ROUNDS: u32 = 136;

/// A device, and the elements of the input that it works on.
pub struct Part<'a> {
    pub device: &'a DeviceInfo,
    pub range: Range<usize>,
}

/// What a row needs to know about whatever runs a part.
pub trait Runner {
    /// Fills the outputs with NaN, so that an earlier result cannot pass for a new one.
    fn poison(&mut self) -> Result<()>;
    /// One result for each element of the part.
    fn results(&self) -> &[f32];
    /// The time of the latest run's kernels by the device's clock, if the driver knows it.
    fn kernel_seconds(&self) -> Option<f64>;
}

pub struct Setup {
    pub devices: Vec<DeviceInfo>,
    pub compiler: Compiler,
    meter: Meter,
    rounds: u32,
    input: Vec<Input>,
    expected: Vec<f64>,
}

impl Setup {
    pub fn new(count: usize, rounds: u32, shared: &Options, report: &mut Report) -> Result<Self> {
        if rounds > MAX_ROUNDS {
            return Err(Error::Input(format!(
                "more than {MAX_ROUNDS} rounds would overflow a float"
            )));
        }
        let mut devices = shared.devices(report)?;
        // A lone device is split in two, where its driver can.
        if let [lone] = &devices[..] {
            devices = report.unless_skipped("sub-devices", lone.split(2))?.unwrap_or(devices);
        }
        let buffers = [count * size_of::<Input>(), count * size_of::<f32>()];
        for device in &devices {
            // The host holds the input, the right answer in `f64`, and for each device a copy of both buffers.
            memory::require_room(
                device,
                &buffers.repeat(2),
                (2 + devices.len()) * (buffers[0] + buffers[1]),
            )?;
        }

        let (mut random, meter) = (sdk_common::seeded(shared.seed()), report.meter());
        let input: Vec<Input> = (0..count).map(|_| random.random_range(0.0..INPUT_LIMIT)).collect();
        let expected =
            input.iter().filter(|_| meter.checks()).map(|&x| reference(x, rounds)).collect();
        Ok(Self {
            devices,
            compiler: Compiler::with_options(KERNELS, shared)?,
            meter,
            rounds,
            input,
            expected,
        })
    }

    pub fn defines(&self) -> String {
        format!("-D ROUNDS={}", self.rounds)
    }

    pub fn input(&self, part: &Part) -> &[Input] {
        &self.input[part.range.clone()]
    }

    /// Times `drive`, which has each of the `runners` compute its part. It goes by the host's clock,
    /// because each device has a clock of its own.
    pub fn measure<R: Runner>(
        &self,
        name: &str,
        parts: &[Part],
        mut runners: Vec<R>,
        drive: impl Fn(&mut [R]) -> Result<()>,
    ) -> Result<Row> {
        let poison = |runners: &mut Vec<R>| runners.iter_mut().try_for_each(R::poison);
        let compare = |runners: &Vec<R>| {
            let compare_part = |(part, runner): (&Part, &R)| {
                compare(runner.results(), &self.expected[part.range.clone()], self.rounds)
            };
            Ok(parts.iter().zip(runners).map(compare_part).fold(Check::default(), Check::and))
        };
        let (timing, check) =
            self.meter.on_host(&mut runners, poison, |runners| drive(runners), compare)?;

        let names = Vec::from_iter(parts.iter().map(|part| &*part.device.name));
        let elements: usize = parts.iter().map(|part| part.range.len()).sum();
        let bytes = elements * (size_of::<Input>() + size_of::<f32>());
        let mut row = Row::new(name, &names.join(" + "), timing, bytes as u64)
            .section(Report::FROM_HOST)
            .work(elements as u64 * 2 * u64::from(self.rounds), "hypot")
            .param("number", self.input.len())
            .param("rounds", self.rounds);
        for (part, runner) in parts.iter().zip(&runners) {
            let share = part.range.len() as f64 / self.input.len() as f64;
            row = row.part(&part.device.name, share, runner.kernel_seconds());
        }
        Ok(row.checked(check))
    }
}

/// The right answer for one element. `hypot` adds squares, and an `f64` has the range to keep them.
fn reference(x: Input, rounds: u32) -> f64 {
    let square = f64::from(x).powi(2);
    let (mut a_squared, mut b_squared) = ((square + 1.0).powi(2), (square + 2.0).powi(2));
    for _ in 0..rounds {
        a_squared += b_squared;
        b_squared += a_squared;
    }
    a_squared.sqrt() + b_squared.sqrt()
}

/// OpenCL lets each `hypot` be off by 4 units in the last place. It passes on no more relative error
/// than its arguments have, so the errors only add up. Three more units cover the other operations.
fn compare(results: &[f32], expected: &[f64], rounds: u32) -> Check {
    let tolerance = f64::from(2 * rounds * 4 + 3) * f64::from(f32::EPSILON);
    verify::within(results, expected, |i| tolerance * expected[i])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_the_last_round_that_fits() {
        assert!(reference(INPUT_LIMIT, MAX_ROUNDS) * 1.001 < f32::MAX.into());
        assert!(reference(INPUT_LIMIT, MAX_ROUNDS + 1) > f32::MAX.into());
    }

    #[test]
    fn the_check_is_relative() {
        // From 0: hypot(1, 2) is the root of 5, and hypot(that, 2) is 3.
        assert!(compare(&[3.0 + 5_f32.sqrt()], &[reference(0.0, 1)], 1).passed());
        for right in [0.0, 60_000.0].map(|x| reference(x, 100)) {
            let off_by = |share: f32| compare(&[right as f32 * (1.0 + share)], &[right], 100);
            assert!(off_by(5e-5).passed() && !off_by(2e-4).passed());
        }
    }
}
