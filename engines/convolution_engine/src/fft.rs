//! The FFT rungs: the filter's spectrum, scratch memory, and the launches.

use std::f64::consts::TAU;

use engine_common::Recipe;
use ocl::{Buffer, Event, Kernel, OclPrm};
use sdk_common::{Error, Result, memory};

use crate::executor::Executor;
use crate::filter::Matrix;
use crate::launch::{self, Region, int2};
use crate::scratch::Scratch;
use crate::tiling::{Tiling, pair_floats};
use crate::tuning::{self, FFT_SCRATCH_BYTES_ON_CPU, FFT_SCRATCH_BYTES_ON_GPU};
use crate::{Plane, Size, Tuning};

/// No magnitude exceeds this as an integer, not even a NaN's.
const NO_CUTOFF: u32 = i32::MAX as u32;

/// One FFT rung, built for one matrix.
pub(crate) struct Fft {
    pub tiling: Tiling,
    /// `make_spectrum`, followed by the three other kernels of `fft.cl` or by `convolve` of
    /// `fft_cpu.cl`.
    kernels: Vec<Kernel>,
    /// The work-group's size: the work-items that share one line of a tile, and the number of
    /// lines.
    group: Size,
    pair_floats: usize,
    /// The most pairs of tiles that the scratch buffer holds at once.
    pairs_in_scratch: usize,
    /// The most pairs of tiles that one launch takes.
    pairs_per_launch: usize,
    weights: Plane,
    /// What the spectrum buffer holds: the corner of the part of the filter that was transformed,
    /// and whether the weights' signs were dropped.
    spectrum_of: Option<(Size, bool)>,
    scratch: Scratch<f32>,
    /// The numbers 0, 1, 2 and so on: the list of pairs for a run that transforms every pair.
    counting: Buffer<u32>,
    executor: Executor,
    _tables: [Buffer<f32>; 2],
}

/// What a run is to do, beyond the plain correlation of every tile.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras<'a> {
    /// The only pairs of tiles to transform: a buffer that lists their numbers, and how many it
    /// lists.
    pub only: Option<(&'a Buffer<u32>, usize)>,
    /// Pixels count as zero if their magnitudes, compared as integers, exceed this.
    pub cutoff: Option<u32>,
    /// Whether to drop the signs of the pixels and the weights.
    pub of_magnitudes: bool,
    /// The buffer in which the kernels record the extremes that `tiles.h` describes.
    pub extremes: Option<&'a Buffer<u32>>,
}

impl Fft {
    pub fn build(
        executor: &Executor,
        matrix: &Matrix,
        for_cpu: bool,
        tuning: Tuning,
    ) -> Result<Self> {
        // Without AVX-512, its compiler turns each vector store into branches, and the time that it takes
        // grows with the square of their number.
        if executor.is_llvmpipe() {
            return Err(Error::Unavailable("llvmpipe can take many minutes to compile it".into()));
        }
        let choose = |limits: &_| Tiling::best(matrix.size, tuning.size, for_cpu, limits);
        let (program, Chosen(tiling, recipe)) = executor.build(|limits| {
            let tiling = choose(limits)?;
            let recipe = match for_cpu {
                true => tuning::fft_cpu(tiling.side, tuning.border, limits),
                false => tuning::fft(tiling.side, tuning.border, limits)?,
            };
            Ok(Chosen(tiling, recipe))
        })?;

        let (side, limits) = (tiling.side, &executor.device.limits);
        memory::require_room(&executor.device, &[8 * side * side, 4 * matrix.weights.len()], 0)?;
        let spectrum = memory::buffer::<f32>(&executor.queue, 2 * side * side)?;
        let twiddles = memory::upload(&executor.queue, &twiddles(side, for_cpu))?;
        let weights = memory::upload(&executor.queue, &matrix.weights)?;
        let mut kernels = Vec::new();
        for name in recipe.kernels {
            let mut builder = executor.kernel(&program, name);
            launch::declare_images(&mut builder);
            launch::declare_place(&mut builder);
            builder.arg(int2(tiling.step())).arg_named("reach", int2([0; 2]));
            builder.arg_named("pairs", None::<&Buffer<u32>>);
            builder.arg_named("first_pair", 0_u32).arg_named("pair_count", 0_u32);
            builder.arg(&spectrum).arg(&twiddles).arg_named("scratch", None::<&Buffer<f32>>);
            builder.arg_named("cutoff", 0_u32);
            builder.arg_named("of_magnitudes", 0_u32).arg_named("adds", 0_u32);
            builder.arg_named("input_extremes", None::<&Buffer<u32>>);
            kernels.push(builder.arg_named("output_extremes", None::<&Buffer<u32>>).build()?);
        }

        let wanted =
            if executor.is_cpu() { FFT_SCRATCH_BYTES_ON_CPU } else { FFT_SCRATCH_BYTES_ON_GPU };
        let scratch_bytes = wanted.min(limits.buffer_bytes).min(limits.memory_bytes / 8);
        let pair_floats = pair_floats(side, for_cpu);
        let mut pairs_in_scratch = scratch_bytes / (4 * pair_floats);
        let pair_cost = 2 * side * side * tuning::FFT_COSTS_ON_GPU[0].1 as usize;
        // Only a GPU has a watchdog that limits a launch's time.
        let mut pairs_per_launch = match executor.is_cpu() {
            true => usize::MAX,
            false => tuning::per_launch(pair_cost, tuning::TUNED_RATE, limits),
        };
        match for_cpu {
            true => pairs_in_scratch = pairs_in_scratch.min(limits.compute_units),
            false => pairs_per_launch = pairs_per_launch.min(pairs_in_scratch),
        }
        Ok(Self {
            tiling,
            kernels,
            group: recipe.group,
            pair_floats,
            pairs_in_scratch,
            pairs_per_launch,
            weights: Plane::wrap(weights, matrix.size, matrix.size[0])?,
            spectrum_of: None,
            scratch: Scratch::new(executor),
            counting: memory::upload(&executor.queue, &[0])?,
            executor: executor.clone(),
            _tables: [spectrum, twiddles],
        })
    }

    pub fn enqueue(
        &mut self,
        input: &Plane,
        output: &Plane,
        region: Region,
        extras: Extras,
    ) -> Result<Vec<Event>> {
        let all_pairs = self.tiling.pairs(region.size);
        if self.counting.len() < all_pairs {
            self.counting =
                memory::upload(&self.executor.queue, &Vec::from_iter(0..all_pairs as u32))?;
        }
        let counting = self.counting.clone();
        let (list, count) = extras.only.unwrap_or((&counting, all_pairs));
        // The pairs are shared evenly between the launches, so that the last is not nearly empty.
        let per_launch = count.div_ceil(count.div_ceil(self.pairs_per_launch));
        let slots = per_launch.min(self.pairs_in_scratch);
        let scratch = self.scratch.buffer(slots * self.pair_floats)?;
        self.set_buffer("scratch", Some(&scratch))?;
        self.set_number("of_magnitudes", u32::from(extras.of_magnitudes))?;

        let (filter, part) = (self.weights.size(), self.tiling.part);
        let corners = |axis: usize| (0..filter[axis]).step_by(part[axis]);
        let corners: Vec<Size> = corners(1).flat_map(|y| corners(0).map(move |x| [x, y])).collect();
        let mut events = Vec::new();
        for (index, &corner) in corners.iter().enumerate() {
            let reach = [0, 1].map(|axis| part[axis].min(filter[axis] - corner[axis]) - 1);
            self.set_number("reach", int2(reach))?;
            if self.spectrum_of != Some((corner, extras.of_magnitudes)) {
                self.spectrum_of = None;
                events.extend(self.make_spectrum(corner, output)?);
                self.spectrum_of = Some((corner, extras.of_magnitudes));
            }

            let origin = [0, 1].map(|axis| region.origin[axis] + corner[axis] as isize);
            self.set_planes(input, output, Region { origin, ..region })?;
            self.set_buffer("pairs", Some(list))?;
            self.set_number("cutoff", extras.cutoff.unwrap_or(NO_CUTOFF))?;
            self.set_number("adds", u32::from(index > 0))?;
            self.set_buffer("input_extremes", extras.extremes)?;
            self.set_buffer(
                "output_extremes",
                extras.extremes.filter(|_| index + 1 == corners.len()),
            )?;
            for first in (0..count).step_by(per_launch) {
                events.extend(self.filter_pairs(first, per_launch.min(count - first), slots)?);
            }
        }
        Ok(events)
    }

    /// Transforms the part of the filter at `corner`, as if it were an image of one tile. `output`
    /// is never written, and is passed only because the kernels have such a parameter.
    fn make_spectrum(&self, corner: Size, output: &Plane) -> Result<Vec<Event>> {
        let region = Region { origin: corner.map(|at| at as isize), size: [1, 1], first_output: 0 };
        self.set_planes(&self.weights, output, region)?;
        self.set_buffer("pairs", Some(&self.counting))?;
        self.set_number("first_pair", 0_u32)?;
        self.set_number("cutoff", NO_CUTOFF)?;
        self.set_buffer("input_extremes", None::<&Buffer<u32>>)?;
        self.set_buffer("output_extremes", None::<&Buffer<u32>>)?;
        let (side, [parts, lines]) = (self.tiling.side, self.group);
        match &self.kernels[..] {
            [columns, forward, _, _] => Ok(vec![
                launch("forward_rows", forward, [parts, side, 1], [parts, lines])?,
                launch("make_spectrum", columns, [side, parts, 1], [lines, parts])?,
            ]),
            on_cpu => Ok(vec![launch("make_spectrum", &on_cpu[0], [1; 3], [1; 2])?]),
        }
    }

    fn filter_pairs(&self, first: usize, count: usize, slots: usize) -> Result<Vec<Event>> {
        self.set_number("first_pair", first as u32)?;
        self.set_number("pair_count", count as u32)?;
        let (side, [parts, lines], [_, kept_rows]) =
            (self.tiling.side, self.group, self.tiling.step());
        match &self.kernels[..] {
            [_, forward, columns, inverse] => Ok(vec![
                launch("forward_rows", forward, [parts, side, count], [parts, lines])?,
                launch("filter_columns", columns, [side, parts, count], [lines, parts])?,
                launch("inverse_rows", inverse, [parts, kept_rows, count], [parts, lines])?,
            ]),
            on_cpu => Ok(vec![launch("convolve", &on_cpu[1], [slots, 1, 1], [1; 2])?]),
        }
    }

    fn set_planes(&self, input: &Plane, output: &Plane, region: Region) -> Result<()> {
        self.kernels.iter().try_for_each(|kernel| {
            launch::set_images(kernel, input.into(), output.into(), region.size)?;
            launch::set_place(kernel, input.size(), region)
        })
    }

    /// Sets an argument of every kernel. All the FFT kernels have the same parameters.
    fn set_number(&self, name: &'static str, value: impl OclPrm) -> Result<()> {
        Ok(self.kernels.iter().try_for_each(|kernel| kernel.set_arg(name, value))?)
    }

    fn set_buffer<T: OclPrm>(&self, name: &'static str, value: Option<&Buffer<T>>) -> Result<()> {
        Ok(self.kernels.iter().try_for_each(|kernel| kernel.set_arg(name, value))?)
    }
}

/// A tiling, and the program for it.
struct Chosen(Tiling, Recipe);

impl AsRef<Recipe> for Chosen {
    fn as_ref(&self) -> &Recipe {
        &self.1
    }
}

fn launch(name: &'static str, kernel: &Kernel, items: [usize; 3], group: Size) -> Result<Event> {
    // SAFETY: the kernels stay within the planes, and scratch has a slot for each pair at work.
    unsafe { launch::start(name, kernel, [0; 3], items, [group[0], group[1], 1]) }
}

/// The FFT's twiddle factors, as pairs of a cosine and a sine. `side` steps make a full circle. For
/// `fft_cpu.cl`, entry `k` is a rotation by `k` steps. For `fft.cl`, entry `k * side / 16 + part` is a
/// rotation by `k * part` steps.
fn twiddles(side: usize, for_cpu: bool) -> Vec<f32> {
    let parts = side / 16;
    let turn = |index: usize| {
        let steps = if for_cpu { index } else { (index / parts) * (index % parts) };
        let angle = -TAU * steps as f64 / side as f64;
        [angle.cos() as f32, angle.sin() as f32]
    };
    (0..side).flat_map(turn).collect()
}
