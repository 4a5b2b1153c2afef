//! What every rung works with: a device, an image, a square filter, and the right answer.

use ocl::{Buffer, Event, Kernel, Queue};
use rand::RngExt;
use sdk_common::{Compiler, DeviceInfo, Error, Kind, Meter, Options, Report, Result, Row};
use sdk_common::{count_up_to, default_size, memory, verify};
use structopt::StructOpt;

/// The most pixels in the input.
const MAX_PIXELS: usize = 1 << 29;

/// The largest filter whose sums an `f32` holds exactly, with the pixels and weights of [`Setup::new`].
const MAX_SIDE: usize = 31;

/// A desktop resets its GPU if one launch takes two seconds. A compute unit of even a slow GPU does
/// this many multiply-adds in less.
const MOST_WORK_PER_UNIT: usize = 300_000_000;

/// The default work-group. Its rows are as long as a warp: the 32 work-items that a GPU runs in step.
const GROUP: [usize; 2] = [32, 8];

// The options that describe the image. A doc comment here would replace the program's help text.
#[derive(Clone, Copy, StructOpt)]
pub struct ImageOptions {
    /// Width of the output
    #[structopt(short = "x", long, value_name = "N", default_value = default_size("2048", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<MAX_PIXELS>))]
    pub width: usize,
    /// Height of the output
    #[structopt(short = "y", long, value_name = "N", default_value = default_size("2048", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<MAX_PIXELS>))]
    pub height: usize,
    /// Side of the square filter
    #[structopt(short, long, value_name = "N", default_value = "7")]
    #[structopt(parse(try_from_str = count_up_to::<MAX_PIXELS>))]
    pub filter_width: usize,
    /// The shape of a work-group, such as 16x16
    #[structopt(long, value_name = "WxH", parse(try_from_str = group))]
    pub local: Option<[usize; 2]>,
}

fn group(text: &str) -> Result<[usize; 2], String> {
    let (width, height) = text.split_once(['x', 'X']).ok_or("give WxH, such as 16x16")?;
    Ok([count_up_to::<65_536>(width)?, count_up_to::<65_536>(height)?])
}

pub struct Setup<'a> {
    pub compiler: &'a Compiler,
    pub device: DeviceInfo,
    pub queue: Queue,
    meter: Meter,
    local: Option<[usize; 2]>,
    pub width: usize,
    pub height: usize,
    pub side: usize,
    pub pixels: Vec<f32>,
    pub weights: Vec<f32>,
    expected: Vec<f32>,
}

impl<'a> Setup<'a> {
    /// The error is `Unavailable` if the job is too large for the teaching kernels.
    pub fn new(
        image: ImageOptions,
        shared: &Options,
        compiler: &'a Compiler,
        report: &mut Report,
    ) -> Result<Self> {
        let ImageOptions { width, height, filter_width: side, local } = image;
        let (device, inputs) =
            (shared.device(report)?, (width + side - 1).saturating_mul(height + side - 1));
        if inputs > MAX_PIXELS {
            return Err(Error::Input(format!(
                "the input would be past the limit of {MAX_PIXELS} pixels"
            )));
        }
        if let Some(group) = local {
            device.limits.require_group(&group, 0).map_err(Error::input("--local"))?;
        }
        if side > MAX_SIDE {
            return Err(Error::Unavailable(format!(
                "they take filters of up to {MAX_SIDE} x {MAX_SIDE}"
            )));
        }
        if device.kind != Kind::Cpu
            && width * height * side * side > MOST_WORK_PER_UNIT * device.limits.compute_units
        {
            return Err(Error::Unavailable(
                "at this size, one launch might take long enough to reset the GPU".into(),
            ));
        }
        memory::require_room(&device, &[4 * inputs; 2], 12 * inputs)?;

        // Pixels and weights are small whole numbers, so no sum is rounded, in any order of adding,
        // and the check can be exact.
        let (mut random, meter) = (sdk_common::seeded(shared.seed()), report.meter());
        let pixels: Vec<f32> = (0..inputs).map(|_| random.random::<u8>().into()).collect();
        let weights: Vec<f32> =
            (0..side * side).map(|_| random.random_range(1..64_u8).into()).collect();
        let expected = if meter.checks() {
            reference(&pixels, &weights, [width, height], side)
        } else {
            Vec::new()
        };
        Ok(Self {
            compiler,
            queue: device.open()?,
            device,
            meter,
            local,
            width,
            height,
            side,
            pixels,
            weights,
            expected,
        })
    }

    /// The input is larger than the output, so that the filter never reaches past its edge.
    pub fn input_size(&self) -> [usize; 2] {
        [self.width + self.side - 1, self.height + self.side - 1]
    }

    /// The work-group of `--local`, or else the default, made small enough for the device.
    pub fn group(&self) -> [usize; 2] {
        self.local.unwrap_or(self.device.limits.fit_group(GROUP))
    }

    /// The work-group for a built kernel, which may allow smaller groups than its device does.
    pub fn group_for(&self, kernel: &Kernel) -> Result<[usize; 2]> {
        let limits = self.device.limits_for(kernel)?;
        let group = self.local.unwrap_or(limits.fit_group(GROUP));
        limits.require_group(&group, 0).map(|()| group)
    }

    /// Times `start`, which launches a kernel. With -e, `output` is filled with a wrong value first, and
    /// compared with the right answer afterwards.
    pub fn measure(
        &self,
        rung: &str,
        output: &Buffer<f32>,
        start: impl Fn() -> Result<Event>,
    ) -> Result<Row> {
        let compare = || Ok(verify::exact(&memory::download(output)?, &self.expected));
        let (timing, check) =
            self.meter.on_device(&self.device, output, || Ok(vec![start()?]), compare)?;
        let bytes = size_of::<f32>() * (self.pixels.len() + output.len());
        Ok(Row::new(rung, &self.device.name, timing, bytes as u64)
            .section(Report::KERNEL_ALONE)
            .flops(2 * output.len() as u64 * self.weights.len() as u64)
            .param("width", self.width)
            .param("height", self.height)
            .param("filter_width", self.side)
            .param("filter", "dense")
            .checked(check))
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
