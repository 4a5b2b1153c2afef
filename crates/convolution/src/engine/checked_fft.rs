//! The FFT as `auto` runs it: checked tile by tile, and redone with direct sums wherever it is not
//! accurate enough.
//!
//! The FFT's error is proportional to the largest pixel of a tile. That error swamps an output
//! whose own pixels are far fainter, and one NaN spoils the whole tile. So the kernels record the
//! extremes of each pair of tiles: the largest input, the faintest input and the faintest output.
//! The extremes alone show most tiles to be accurate, and the other tiles are checked cell by cell.

use ocl::{Buffer, Event, Kernel};
use sdk_common::{Result, memory, timeline};

use crate::Plane;
use crate::engine::careful::{self, Careful};
use crate::engine::executor::Executor;
use crate::engine::fft::{Extras, Fft};
use crate::engine::filter::Matrix;
use crate::engine::launch::{self, Region, int2};
use crate::engine::scratch::Scratch;
use crate::engine::tuning::{self, Task};

/// The bound on the FFT's error, as a fraction of a tile's largest pixel times the filter's gain.
const FFT_ERROR: f64 = 64.0 * f32::EPSILON as f64 / 2.0;

/// How far each output may lie from the exact result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ErrorBound {
    /// Each output is within a thousandth of the sum of its own products' magnitudes.
    Relative,
    /// Each output is within `error`, unless its magnitude is past `ceiling`, where it will be
    /// clipped anyway.
    Absolute { error: f64, ceiling: f64 },
}

impl ErrorBound {
    /// The error bound that the input of a filter with this `gain` must meet, so that the filter's
    /// output meets `self`.
    pub fn before(self, gain: f64) -> Self {
        match self {
            Self::Relative => self,
            Self::Absolute { error, .. } => {
                Self::Absolute { error: error / gain, ceiling: f64::INFINITY }
            }
        }
    }
}

pub(crate) struct CheckedFft {
    pub fft: Fft,
    careful: Careful,
    /// The kernel `list_inexact_cells`, which lists the cells that `careful` must redo.
    lister: Kernel,
    lister_group: usize,
    gain: f64,
    bound: ErrorBound,
    extremes: Scratch<u32>,
    limits: Scratch<f32>,
    doubted: Scratch<u32>,
    magnitudes: Scratch<f32>,
    cells: Scratch<u32>,
    count: Scratch<u32>,
}

impl CheckedFft {
    pub fn build(
        executor: &Executor,
        task: &Task,
        matrix: &Matrix,
        bound: ErrorBound,
    ) -> Result<Self> {
        let fft = Fft::build(executor, matrix, executor.is_cpu(), task.tuning)?;
        let (program, recipe) = executor.build(|limits| Ok(tuning::inexact_cells(limits)))?;
        let mut builder = executor.kernel(&program, "list_inexact_cells");
        builder.arg_named("values", None::<&Buffer<f32>>);
        for name in ["start", "pitch", "width", "height"] {
            builder.arg_named(name, 0_u32);
        }
        builder.arg(int2(fft.tiling.step())).arg_named("limits", None::<&Buffer<f32>>);
        builder.arg_named("cells", None::<&Buffer<u32>>).arg_named("count", None::<&Buffer<u32>>);
        Ok(Self {
            fft,
            careful: Careful::build(executor, task, matrix)?,
            lister: builder.build()?,
            lister_group: recipe.group[0],
            gain: matrix.gain(),
            bound,
            extremes: Scratch::new(executor),
            limits: Scratch::new(executor),
            doubted: Scratch::new(executor),
            magnitudes: Scratch::new(executor),
            cells: Scratch::new(executor),
            count: Scratch::new(executor),
        })
    }

    /// Runs the FFT, and starts redoing the inexact cells. This call waits for the FFT, since the
    /// extremes that the FFT records decide what runs next.
    pub fn enqueue(&mut self, input: &Plane, output: &Plane, region: Region) -> Result<Vec<Event>> {
        // 1. Run the FFT, and read back the extremes of each pair of tiles.
        let mut extremes = [0, u32::MAX, u32::MAX].repeat(self.fft.tiling.pairs(region.size));
        let on_device = self.extremes.holding(&extremes)?;
        let extras = Extras { extremes: Some(&on_device), ..Extras::default() };
        let mut events = self.fft.enqueue(input, output, region, extras)?;
        let mut event = Event::empty();
        on_device.read(&mut extremes).enew(&mut event).enq()?;
        timeline::transfer("extremes", &event);
        events.push(event);

        // 2. Stop if the extremes show that every tile is accurate, as they nearly always do.
        let limits: Vec<f32> =
            extremes.as_chunks().0.iter().map(|&extremes| self.limit(extremes)).collect();
        if limits.iter().all(|&limit| limit == 0.0) {
            return Ok(events);
        }

        // 3. An output may be small only because its terms cancel, and a relative bound goes by the
        //    sum of the terms' magnitudes. That sum is a correlation too, so a second FFT computes
        //    it for the pairs of tiles that are in doubt.
        let (mut to_compare, mut first_output) = (output.clone(), region.first_output);
        let is_doubted = |pair: &u32| limits[*pair as usize].is_normal();
        let doubted: Vec<u32> = (0..limits.len() as u32).filter(is_doubted).collect();
        if self.bound == ErrorBound::Relative && !doubted.is_empty() {
            (to_compare, first_output) = (self.magnitudes.plane(region.size)?, 0);
            let list = self.doubted.holding(&doubted)?;
            let extras =
                Extras { only: Some((&list, doubted.len())), of_magnitudes: true, extremes: None };
            events.extend(self.fft.enqueue(
                input,
                &to_compare,
                Region { first_output, ..region },
                extras,
            )?);
        }

        // 4. List the cells that are too faint for the FFT, and redo them with direct sums.
        let all_cells = careful::cells_in(region.size);
        let (cells, counter) = (self.cells.buffer(all_cells)?, self.count.holding(&[0])?);
        self.lister.set_arg("values", to_compare.buffer())?;
        self.lister.set_arg("start", first_output as u32)?;
        self.lister.set_arg("pitch", to_compare.pitch() as u32)?;
        self.lister.set_arg("width", region.size[0] as u32)?;
        self.lister.set_arg("height", region.size[1] as u32)?;
        self.lister.set_arg("limits", &self.limits.holding(&limits)?)?;
        self.lister.set_arg("cells", &cells)?;
        self.lister.set_arg("count", &counter)?;
        // SAFETY: there is a limit for each pair of tiles, and room to list every cell.
        events.push(unsafe {
            launch::start(
                "list_inexact_cells",
                &self.lister,
                [0],
                [all_cells],
                [self.lister_group],
            )?
        });
        let count = memory::download(&counter)?[0] as usize;
        events.extend(self.careful.enqueue(input, output, region, Some((&cells, count)))?);
        Ok(events)
    }

    /// The faintest value that can be trusted in a pair of tiles with these `extremes`. The limit
    /// is 0 if every value can be trusted, and infinity if none can.
    fn limit(&self, extremes: [u32; 3]) -> f32 {
        let [largest, faintest_input, faintest_output] =
            extremes.map(|bits| f64::from(f32::from_bits(bits)));
        if largest == 0.0 {
            return 0.0;
        }
        // No output is trusted if the pair holds a NaN or an infinity, or if its values are so far
        // from 1 that the transform's sums could overflow or underflow.
        let is_moderate = |value: f64| (1e-18..1e18).contains(&value);
        if !is_moderate(largest) || !is_moderate(largest * self.gain) {
            return f32::INFINITY;
        }
        let error = FFT_ERROR * largest * self.gain;
        let limit = match self.bound {
            ErrorBound::Relative if faintest_input * self.gain >= 1000.0 * error => 0.0,
            ErrorBound::Relative => 1000.0 * error + error,
            ErrorBound::Absolute { error: allowed, .. } if error <= allowed => 0.0,
            ErrorBound::Absolute { ceiling, .. } => ceiling + error,
        };
        if faintest_output >= limit { 0.0 } else { limit as f32 }
    }
}
