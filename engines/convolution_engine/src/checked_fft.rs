//! The FFT as `auto` runs it: checked tile by tile, and mended with direct sums wherever it is not
//! accurate enough.
//!
//! The FFT's error is proportional to the largest pixel of a tile. That error swamps an output
//! whose own pixels are far fainter, and one NaN spoils the whole tile. So the kernels record the
//! extremes of each pair of tiles: the largest input, the faintest input and the faintest output.
//! The extremes alone show most images to be accurate.
//!
//! Any other image is split in two. Its outliers, such as stars and NaNs, are summed directly, and
//! only the rest goes through the FFT. A correlation is linear, so the two results can be added.

use ocl::Event;
use sdk_common::{Result, timeline};

use crate::careful::Careful;
use crate::direct::{self, Direct};
use crate::executor::Executor;
use crate::fft::{Extras, Fft};
use crate::filter::Matrix;
use crate::launch::Region;
use crate::scratch::Scratch;
use crate::sparse::{Faults, Sparse};
use crate::survey::Survey;
use crate::tiling::Tiling;
use crate::tuning::{CELL, MOST_TERMS_TO_REDO, Task};
use crate::{Plane, Size};

/// With pixels or outputs outside this range, the transform's sums could overflow or underflow.
const MODERATE: std::ops::RangeInclusive<f64> = 1e-18..=1e18;

/// The bound on the FFT's error, as a fraction of a tile's largest pixel times the filter's gain.
const FFT_ERROR: f64 = 64.0 * f32::EPSILON as f64 / 2.0;

/// How far each output may lie from the exact result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ErrorBound {
    /// Each output is within a thousandth of the sum of its own products' magnitudes.
    Relative,
    /// Each output is within `error`.
    Absolute { error: f64 },
}

impl ErrorBound {
    /// The error bound that the input of a filter with this `gain` must meet, so that the filter's
    /// output meets `self`.
    pub fn before(self, gain: f64) -> Self {
        match self {
            Self::Relative => self,
            Self::Absolute { error } => Self::Absolute { error: error / gain },
        }
    }
}

pub(crate) struct CheckedFft {
    transform: Transform,
    repair: Repair,
}

/// The FFT, and what is needed to judge its results.
struct Transform {
    fft: Fft,
    gain: f64,
    bound: ErrorBound,
    extremes: Scratch<u32>,
}

/// What is done with a region that the FFT has not computed accurately enough.
enum Repair {
    /// The `rows` rung redoes all of it. For a small filter on a CPU, that is faster than mending.
    Redo(Box<Direct>),
    Mend(Box<Mending>),
}

struct Mending {
    sparse: Sparse,
    /// The direct rung that redoes a whole region, where too little of it can be skipped.
    dense: Careful,
    has_negative_weights: bool,
    doubted: Scratch<u32>,
    magnitudes: Scratch<f32>,
}

impl CheckedFft {
    pub fn build(
        executor: &Executor,
        task: &Task,
        matrix: &Matrix,
        bound: ErrorBound,
    ) -> Result<Self> {
        let fft = Fft::build(executor, matrix, executor.is_cpu(), task.tuning)?;
        let repair = match executor.is_cpu() && task.terms <= MOST_TERMS_TO_REDO {
            true => Repair::Redo(direct::rows::build(executor, task, matrix)?.into()),
            false => Repair::Mend(Box::new(Mending {
                dense: Careful::build(executor, task, matrix)?,
                sparse: Sparse::build(executor, matrix, task.tuning.border, fft.tiling.step())?,
                has_negative_weights: matrix.weights.iter().any(|&weight| weight < 0.0),
                doubted: Scratch::new(executor),
                magnitudes: Scratch::new(executor),
            })),
        };
        let (gain, extremes) = (matrix.gain(), Scratch::new(executor));
        Ok(Self { transform: Transform { fft, gain, bound, extremes }, repair })
    }

    pub fn tiling(&self) -> Tiling {
        self.transform.fft.tiling
    }

    /// Runs the FFT, and starts repairing its result. This call waits for the FFT, since the extremes
    /// that the FFT records decide what runs next.
    pub fn enqueue(&mut self, input: &Plane, output: &Plane, region: Region) -> Result<Vec<Event>> {
        let Self { transform, repair } = self;
        let mut events = Vec::new();
        let limits = transform.run(input, output, region, None, &mut events)?;
        if limits.iter().any(|&limit| limit != 0.0) {
            events.extend(match repair {
                Repair::Redo(rows) => rows.enqueue(input, output, region)?,
                Repair::Mend(mending) => {
                    mending.enqueue(transform, input, output, region, limits)?
                }
            });
        }
        Ok(events)
    }
}

impl Mending {
    /// `limits` are those of a run of the FFT on all the pixels.
    fn enqueue(
        &mut self,
        transform: &mut Transform,
        input: &Plane,
        output: &Plane,
        region: Region,
        mut limits: Vec<f32>,
    ) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        // 1. Find the outliers, and run the FFT again without them. If every pixel is an outlier or
        //    zero, the direct sums do all the work.
        let survey = self.sparse.survey(input, region, &mut events)?;
        let most = 0.5 * MODERATE.end() / transform.gain.max(1.0);
        let cutoff = survey.cutoff(most as f32, self.sparse.affordable_blocks(region.size));
        if cutoff == 0 {
            limits.fill(f32::INFINITY);
        } else if survey.has_any_above(cutoff) {
            limits = transform.run(input, output, region, Some(cutoff), &mut events)?;
        }

        // 2. If the direct sums could skip little, a plain direct rung is faster.
        if transform.share_to_sum(&survey, cutoff, &limits, region.size) > 0.5 {
            events.extend(self.dense.enqueue(input, output, region)?);
            return Ok(events);
        }

        // 3. An output may be small only because its terms cancel, and a relative bound goes by the
        //    sum of the terms' magnitudes. That sum is a correlation too, so another FFT computes
        //    it for the pairs of tiles that are in doubt.
        let is_doubted = |pair: &u32| limits[*pair as usize].is_normal();
        let doubted: Vec<u32> = (0..limits.len() as u32).filter(is_doubted).collect();
        let may_cancel = self.has_negative_weights || survey.has_negatives();
        let mut magnitudes = None;
        if transform.bound == ErrorBound::Relative && may_cancel && !doubted.is_empty() {
            let plane = magnitudes.insert(self.magnitudes.plane(region.size)?);
            let list = self.doubted.holding(&doubted)?;
            let (only, cutoff) = (Some((&list, doubted.len())), Some(cutoff));
            let extras = Extras { only, cutoff, of_magnitudes: true, extremes: None };
            let whole_plane = Region { first_output: 0, ..region };
            events.extend(transform.fft.enqueue(input, plane, whole_plane, extras)?);
        }

        // 4. Add the outliers, and redo the cells that are too faint for the FFT.
        let faults = Faults { survey: &survey, cutoff, limits: &limits, magnitudes };
        events.extend(self.sparse.mend(input, output, region, faults)?);
        Ok(events)
    }
}

impl Transform {
    /// An estimate of the share of the blocks that the direct sums must visit: the outliers, and the
    /// blocks that are too faint for the limit of their tile. Zeros and NaNs cost next to nothing.
    fn share_to_sum(&self, survey: &Survey, cutoff: u32, limits: &[f32], size: Size) -> f64 {
        let step = self.fft.tiling.step();
        let tiles = |axis: usize, blocks: usize| {
            Vec::from_iter(
                (0..blocks).map(|block| (block * CELL[axis]).min(size[axis] - 1) / step[axis]),
            )
        };
        let [columns, rows] = [0, 1].map(|axis| tiles(axis, survey.blocks[axis]));
        // An absolute bound fails for bright and faint outputs alike.
        let gain = if self.bound == ErrorBound::Relative { self.gain as f32 } else { 0.0 };
        let (tiles_across, mut count) = (size[0].div_ceil(step[0]), 0_usize);
        for (peaks, row) in survey.peaks.chunks(survey.blocks[0]).zip(rows) {
            for (&peak, column) in peaks.iter().zip(&columns) {
                let (peak, limit) =
                    (f32::from_bits(peak).abs(), limits[(row * tiles_across + column) / 2]);
                count += usize::from(
                    peak > f32::from_bits(cutoff) || (peak > 0.0 && peak * gain < limit),
                );
            }
        }
        count as f64 / survey.peaks.len() as f64
    }

    /// Runs the FFT on the pixels up to `cutoff`, and returns the [`limit`](Self::limit) of each
    /// pair of tiles.
    fn run(
        &mut self,
        input: &Plane,
        output: &Plane,
        region: Region,
        cutoff: Option<u32>,
        events: &mut Vec<Event>,
    ) -> Result<Vec<f32>> {
        let mut extremes = [0, u32::MAX, u32::MAX].repeat(self.fft.tiling.pairs(region.size));
        let on_device = self.extremes.holding(&extremes)?;
        let extras = Extras { extremes: Some(&on_device), cutoff, ..Extras::default() };
        events.extend(self.fft.enqueue(input, output, region, extras)?);
        let mut event = Event::empty();
        on_device.read(&mut extremes).enew(&mut event).enq()?;
        timeline::transfer("extremes", &event);
        events.push(event);
        Ok(extremes.as_chunks().0.iter().map(|&extremes| self.limit(extremes)).collect())
    }

    /// The faintest value that can be trusted in a pair of tiles with these `extremes`. The limit
    /// is 0 if every value can be trusted, and infinity if none can.
    fn limit(&self, extremes: [u32; 3]) -> f32 {
        let [largest, faintest_input, faintest_output] =
            extremes.map(|bits| f64::from(f32::from_bits(bits)));
        if largest == 0.0 {
            return 0.0;
        }
        // A NaN or an infinity is not moderate either.
        if !MODERATE.contains(&largest) || !MODERATE.contains(&(largest * self.gain)) {
            return f32::INFINITY;
        }
        let error = FFT_ERROR * largest * self.gain;
        let limit = match self.bound {
            ErrorBound::Relative if faintest_input * self.gain >= 1000.0 * error => 0.0,
            ErrorBound::Relative => 1000.0 * error + error,
            ErrorBound::Absolute { error: allowed } if error <= allowed => 0.0,
            ErrorBound::Absolute { .. } => f64::INFINITY,
        };
        if faintest_output >= limit { 0.0 } else { limit as f32 }
    }
}
