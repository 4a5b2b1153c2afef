//! The launches of `sparse.cl`, whose direct sums mend what the FFT cannot do accurately.

use ocl::{Buffer, Event, Kernel};
use sdk_common::{Result, memory};

use crate::careful::cells_in;
use crate::executor::Executor;
use crate::filter::Matrix;
use crate::launch::{self, Region, int2};
use crate::scratch::Scratch;
use crate::survey::Survey;
use crate::tuning::{self, CAREFUL_WEIGHTS, CELL, SPARSE_WINDOWS};
use crate::{Border, Plane, Size};

pub(crate) struct Sparse {
    survey: Kernel,
    mend: Kernel,
    group: usize,
    /// How many blocks a cell's window covers, across and down.
    window: Size,
    block_rows_per_launch: usize,
    cells_per_launch: usize,
    peaks: Scratch<u32>,
    maps: Scratch<u32>,
    limits: Scratch<f32>,
    redone: Scratch<u8>,
    _weights: Buffer<f32>,
}

/// What the FFT has left for [`Sparse::mend`] to do.
pub(crate) struct Faults<'a> {
    pub survey: &'a Survey,
    /// The FFT has left out the pixels whose magnitudes, compared as integers, exceed this.
    pub cutoff: u32,
    /// The faintest value that can be trusted in each pair of tiles.
    pub limits: &'a [f32],
    /// The values to compare with the limits. With `None`, the outputs themselves are compared.
    pub magnitudes: Option<Plane>,
}

impl Sparse {
    /// `step` is the number of outputs in a tile of the FFT, across and down.
    pub fn build(executor: &Executor, matrix: &Matrix, border: Border, step: Size) -> Result<Self> {
        let (program, recipe) =
            executor.build(|limits| Ok(tuning::sparse(border, executor.is_cpu(), limits)))?;
        let margin = [0.0; CELL[0] - 1];
        let reversed = matrix.rows().flat_map(|row| margin.iter().chain(row).chain(&margin).rev());
        let reversed: Vec<f32> = reversed.copied().collect();
        memory::require_room(&executor.device, &[size_of_val(&reversed[..])], 0)?;
        let weights = memory::upload(&executor.queue, &reversed)?;

        let (no_floats, no_words) = (None::<&Buffer<f32>>, None::<&Buffer<u32>>);
        let mut survey = executor.kernel(&program, "survey");
        survey.arg_named("input", no_floats).arg_named("input_pitch", 0_u32);
        launch::declare_place(&mut survey);
        survey.arg_named("blocks", int2([0; 2])).arg_named("peaks", no_words);

        let mut mend = executor.kernel(&program, "mend");
        launch::declare_images(&mut mend);
        launch::declare_place(&mut mend);
        mend.arg(&weights).arg(int2(matrix.size));
        mend.arg_named("magnitudes", no_floats).arg_named("magnitudes_pitch", 0_u32);
        mend.arg(int2(step)).arg_named("limits", no_floats).arg_named("cutoff", 0_u32);
        mend.arg_named("maps", no_words).arg_named("map_size", int2([0; 2]));
        mend.arg_named("redone", None::<&Buffer<u8>>).arg_named("block_rows", int2([0; 2]));

        let window = [0, 1].map(|axis| (matrix.size[axis] - 1).div_ceil(CELL[axis]) + 1);
        let ([group, _], block_pixels) = (recipe.group, CELL[0] * CELL[1]);
        let block_rows_per_launch = (CAREFUL_WEIGHTS / (window[0] * block_pixels)).min(window[1]);
        // A GPU's launches must end in time even if no block is skipped. A CPU has no such limit.
        // A product then takes about twice as long as one of `careful`.
        let group_cost =
            2 * group * block_pixels * block_pixels * window[0] * block_rows_per_launch;
        let groups = match executor.is_cpu() {
            true => usize::MAX,
            false => tuning::per_launch(group_cost, tuning::TUNED_RATE, &executor.device.limits),
        };
        Ok(Self {
            survey: survey.build()?,
            mend: mend.build()?,
            group,
            window,
            block_rows_per_launch,
            cells_per_launch: groups.saturating_mul(group),
            peaks: Scratch::new(executor),
            maps: Scratch::new(executor),
            limits: Scratch::new(executor),
            redone: Scratch::new(executor),
            _weights: weights,
        })
    }

    /// How many blocks can be summed into an output of `size` in about the time of one FFT.
    pub fn affordable_blocks(&self, size: Size) -> usize {
        SPARSE_WINDOWS * cells_in(size) / (self.window[0] * self.window[1])
    }

    /// Surveys the input that `region` needs, waits for the result, and adds the launch to `events`.
    pub fn survey(
        &mut self,
        input: &Plane,
        region: Region,
        events: &mut Vec<Event>,
    ) -> Result<Survey> {
        let blocks =
            [0, 1].map(|axis| region.size[axis].div_ceil(CELL[axis]) + self.window[axis] - 1);
        let mut peaks = memory::zeros(blocks[0] * blocks[1])?;
        let on_device = self.peaks.buffer(peaks.len())?;
        self.survey.set_arg("input", input.buffer())?;
        self.survey.set_arg("input_pitch", input.pitch() as u32)?;
        launch::set_place(&self.survey, input.size(), region)?;
        self.survey.set_arg("blocks", int2(blocks))?;
        self.survey.set_arg("peaks", &on_device)?;
        // SAFETY: the kernel reads within the input, and there is a peak for each block.
        events.push(unsafe {
            launch::start("survey", &self.survey, [0], [peaks.len()], [self.group])?
        });
        memory::read(&on_device, &mut peaks)?;
        Ok(Survey { blocks, peaks })
    }

    /// Starts adding the outliers to `region` of `output`, and redoing its inexact cells.
    pub fn mend(
        &mut self,
        input: &Plane,
        output: &Plane,
        region: Region,
        Faults { survey, cutoff, limits, magnitudes }: Faults,
    ) -> Result<Vec<Event>> {
        let (kernel, count) = (&self.mend, cells_in(region.size));
        let maps: Vec<u32> = survey.map_above(cutoff).chain(survey.map_above(0)).collect();
        launch::set_images(kernel, input.into(), output.into(), region.size)?;
        launch::set_place(kernel, input.size(), region)?;
        kernel.set_arg("magnitudes", magnitudes.as_ref().map(Plane::buffer))?;
        kernel.set_arg("magnitudes_pitch", magnitudes.as_ref().map_or(0, Plane::pitch) as u32)?;
        kernel.set_arg("limits", &self.limits.holding(limits)?)?;
        kernel.set_arg("cutoff", cutoff)?;
        kernel.set_arg("maps", &self.maps.holding(&maps)?)?;
        kernel.set_arg("map_size", int2(survey.map_size()))?;
        kernel.set_arg("redone", &self.redone.buffer(count)?)?;

        let mut events = Vec::new();
        for top in (0..self.window[1]).step_by(self.block_rows_per_launch) {
            let bottom = self.window[1].min(top + self.block_rows_per_launch);
            kernel.set_arg("block_rows", int2([top, bottom]))?;
            for first in (0..count).step_by(self.cells_per_launch) {
                let cells = self.cells_per_launch.min(count - first);
                // SAFETY: the maps cover every cell's window, each pair of tiles has a limit, and
                // the kernel stays within the planes.
                events.push(unsafe {
                    launch::start("mend", kernel, [first], [cells], [self.group])?
                });
            }
        }
        Ok(events)
    }
}
