//! The FFT rungs: the filter's spectrum, scratch memory, and the launches.

use std::f64::consts::TAU;

use num_complex::Complex64;
use ocl::{Buffer, Event, Kernel, Queue};
use rayon::prelude::*;
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Recipe, Result, memory, timeline};

use crate::filter::Matrix;
use crate::plane::{kernel_builder, set_images};
use crate::rung::Kind;
use crate::{Plane, Size};

/// A tile's side, as in `fft16.h`.
const SIZE: usize = 256;

/// Beyond this, hardly any of a tile's outputs are left.
const MAX_FILTER_SIDE: usize = 224;

/// The floats of scratch for a pair of tiles, with `fft_cpu.cl`'s spare entries.
const PAIR_FLOATS: usize = 2 * SIZE * (SIZE + 1);

/// The local memory for each line that a group of `fft.cl` transforms.
const LINE_BYTES: usize = 8 * (16 * 17 + 1);

/// The pairs of tiles that a GPU takes at a time. Fewer leave it idle between launches.
const MAX_BATCH: usize = 640;

const SCRATCH_ARGUMENT: u32 = 10;
const PAIR_ARGUMENT: u32 = 11;

/// One FFT rung, built for one matrix.
pub(crate) struct Fft {
    /// `fft.cl`'s three, or `fft_cpu.cl`'s one.
    kernels: Vec<Kernel>,
    /// The lines that a group of `fft.cl` transforms together.
    lines: usize,
    /// The most pairs of tiles that are in scratch at once.
    batch: usize,
    filter: Size,
    queue: Queue,
    scratch: Option<Buffer<f32>>,
    _tables: [Buffer<f32>; 2],
}

/// The points that are transformed for an output of `size`, if the filter is not too large.
pub(crate) fn points(filter: Size, size: Size) -> Option<usize> {
    (filter[0].max(filter[1]) <= MAX_FILTER_SIDE).then(|| 2 * pairs(filter, size) * SIZE * SIZE)
}

fn pairs(filter: Size, size: Size) -> usize {
    let [across, down] = [0, 1].map(|axis| size[axis].div_ceil(SIZE + 1 - filter[axis]));
    (across * down).div_ceil(2)
}

struct Shape(Recipe);

impl AsRef<Recipe> for Shape {
    fn as_ref(&self) -> &Recipe {
        &self.0
    }
}

fn shape(kind: Kind, limits: &Limits) -> Result<Shape> {
    if kind == Kind::FftCpu {
        let (file, kernels) = ("fft_cpu.cl", &["convolve"]);
        return Ok(Shape(Recipe { file, kernels, options: String::new(), group: [1, 1] }));
    }
    let require = |lines: usize| {
        limits.require_group(&[16, lines], lines * LINE_BYTES)?;
        limits.require_group(&[lines, 16], lines * LINE_BYTES)
    };
    let lines = [16, 8, 4, 2].into_iter().find(|&lines| require(lines).is_ok()).unwrap_or(1);
    require(lines)?;
    let (file, kernels) = ("fft.cl", &["forward_rows", "filter_columns", "inverse_rows"]);
    Ok(Shape(Recipe { file, kernels, options: format!("-D LINES={lines}"), group: [16, lines] }))
}

impl Fft {
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        matrix: &Matrix,
        kind: Kind,
    ) -> Result<Self> {
        if points(matrix.size, [1, 1]).is_none() {
            return Err(Error::Unavailable(format!(
                "takes filters of up to {MAX_FILTER_SIDE} a side"
            )));
        }
        let limits = &device.limits;
        let batch = if kind == Kind::FftCpu { limits.compute_units } else { MAX_BATCH };
        let room = limits.buffer_bytes.min(limits.memory_bytes / 8) / (4 * PAIR_FLOATS);
        if room == 0 {
            return Err(Error::Unavailable("the device's buffers cannot hold a tile".into()));
        }

        let (program, Shape(recipe)) =
            compiler.build_to_fit(&queue.context(), device, |limits| shape(kind, limits))?;
        let [_, lines] = recipe.group;
        let spectrum = memory::upload(queue, &lay_out(&spectrum(matrix), kind))?;
        let twiddles: Vec<_> =
            (0..256).flat_map(|i| parts(turn(i / 16 * (i % 16)).conj())).collect();
        let twiddles = memory::upload(queue, &twiddles)?;
        let mut kernels = Vec::new();
        for name in recipe.kernels {
            let mut builder = kernel_builder(&program, name, queue);
            builder
                .arg(matrix.size[0] as u32)
                .arg(matrix.size[1] as u32)
                .arg(&spectrum)
                .arg(&twiddles);
            let kernel = builder.arg(None::<&Buffer<f32>>).arg(0_u32).build()?;
            kernels.push(kernel);
        }
        let (batch, filter, queue) = (batch.min(room), matrix.size, queue.clone());
        Ok(Self {
            kernels,
            lines,
            batch,
            filter,
            queue,
            scratch: None,
            _tables: [spectrum, twiddles],
        })
    }

    /// The caller has checked that `input` is larger than `output` by the matrix's size minus 1.
    pub fn enqueue(&mut self, input: &Plane, output: &Plane) -> Result<Vec<Event>> {
        let pairs = pairs(self.filter, output.size());
        let batch = pairs.div_ceil(pairs.div_ceil(self.batch));
        if self.scratch.as_ref().is_none_or(|scratch| scratch.len() < batch * PAIR_FLOATS) {
            self.scratch = Some(memory::buffer(&self.queue, batch * PAIR_FLOATS)?);
        }
        for kernel in &self.kernels {
            set_images(kernel, input, output)?;
            kernel.set_arg(SCRATCH_ARGUMENT, self.scratch.as_ref())?;
        }

        let launch = |name, kernel: &Kernel, pair: usize, global: [usize; 3], local: [usize; 3]| {
            kernel.set_arg(PAIR_ARGUMENT, pair as u32)?;
            let mut event = Event::empty();
            let command = kernel.cmd().global_work_size(global).local_work_size(local);
            // SAFETY: the kernels stay within the planes, and scratch holds a batch of pairs.
            unsafe { command.enew(&mut event).enq()? };
            timeline::kernel(name, &event);
            Ok::<_, Error>(event)
        };
        let [forward, columns, inverse] = &self.kernels[..] else {
            return Ok(vec![launch("convolve", &self.kernels[0], pairs, [batch, 1, 1], [1; 3])?]);
        };
        let lines = self.lines;
        let kept_rows = (SIZE + 1 - self.filter[1]).next_multiple_of(lines);
        let mut events = Vec::new();
        for first in (0..pairs).step_by(batch) {
            let count = batch.min(pairs - first);
            events.push(launch("forward_rows", forward, first, [16, SIZE, count], [16, lines, 1])?);
            events.push(launch(
                "filter_columns",
                columns,
                first,
                [SIZE, 16, count],
                [lines, 16, 1],
            )?);
            events.push(launch(
                "inverse_rows",
                inverse,
                first,
                [16, kept_rows, count],
                [16, lines, 1],
            )?);
        }
        Ok(events)
    }
}

/// `steps` 256ths of the way round the unit circle.
fn turn(steps: usize) -> Complex64 {
    Complex64::cis(TAU * steps as f64 / SIZE as f64)
}

fn parts(number: Complex64) -> [f32; 2] {
    [number.re as f32, number.im as f32]
}

/// What a tile's spectrum is multiplied by, row by row: the conjugate of the filter's, which
/// makes it a correlation, divided by the number of points, which the inverse transform needs.
/// It is worked out once, from the definition and in `f64`.
fn spectrum(matrix: &Matrix) -> Vec<Complex64> {
    let turns: Vec<_> = (0..SIZE).map(turn).collect();
    let transform = |line: &mut dyn Iterator<Item = Complex64>, frequency: usize| -> Complex64 {
        line.enumerate().map(|(place, value)| value * turns[place * frequency % SIZE]).sum()
    };
    let rows: Vec<Vec<_>> = (matrix.rows())
        .map(|row| {
            (0..SIZE).map(|u| transform(&mut row.iter().map(|&w| f64::from(w).into()), u)).collect()
        })
        .collect();
    let point = |i: usize| transform(&mut rows.iter().map(|row| row[i % SIZE]), i / SIZE);
    (0..SIZE * SIZE).into_par_iter().map(|i| point(i) / (SIZE * SIZE) as f64).collect()
}

/// Pairs of floats for a GPU. For a CPU, 8 real parts down a column and then their 8 imaginary.
fn lay_out(spectrum: &[Complex64], kind: Kind) -> Vec<f32> {
    if kind == Kind::Fft {
        return spectrum.iter().copied().flat_map(parts).collect();
    }
    let float = |i: usize| {
        let (band, x, part, lane) = (i / 16 / SIZE, i / 16 % SIZE, i / 8 % 2, i % 8);
        parts(spectrum[(8 * band + lane) * SIZE + x])[part]
    };
    (0..2 * spectrum.len()).map(float).collect()
}
