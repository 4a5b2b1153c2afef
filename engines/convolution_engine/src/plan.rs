//! A filter built on one rung.

use std::fmt;

use ocl::{Event, Queue};
use sdk_common::tune::Problem;
use sdk_common::{Compiler, DeviceInfo, Error, Result};

use crate::auto::{self, Allowed};
use crate::careful::Careful;
use crate::checked_fft::{CheckedFft, ErrorBound};
use crate::direct::{self, Direct};
use crate::executor::Executor;
use crate::fft::{Extras, Fft};
use crate::filter::Matrix;
use crate::launch::Region;
use crate::rung::Kind;
use crate::scratch::Scratch;
use crate::tuning::Task;
use crate::{Border, Filter, Plane, Rung, Size, Tuning};

/// A filter, built on one rung for one queue.
pub struct Plan {
    rung: Rung,
    filter: Filter,
    border: Border,
    /// The plan's passes: a single one, or a separable filter's row pass and column pass.
    passes: Vec<Pass>,
    /// The plane that the row pass writes and the column pass reads.
    between: Scratch<f32>,
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Plan")
            .field("rung", &self.rung)
            .field("border", &self.border)
            .finish_non_exhaustive()
    }
}

enum Pass {
    Direct(Box<Direct>),
    Careful(Box<Careful>),
    Fft(Box<Fft>),
    CheckedFft(Box<CheckedFft>),
}

impl Plan {
    /// Builds `rung`. [`Error::Unavailable`] says which of the device's limits it is past.
    ///
    /// # Errors
    ///
    /// If the sizes are out of range, the kernel is past the device's limits, or it does not build.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        filter: &Filter,
        rung: Rung,
        tuning: Tuning,
    ) -> Result<Self> {
        Self::named(&Executor::new(compiler, device, queue), filter, rung, tuning)
    }

    /// Builds the fastest rung that the device's limits allow, for outputs of about `size`.
    ///
    /// If that rung is an FFT, each tile's accuracy is checked and the inexact outputs are redone
    /// with direct sums, so [`enqueue`](Self::enqueue) waits for the transform.
    ///
    /// # Errors
    ///
    /// If the sizes are out of range, the kernel is past the device's limits, or it does not build.
    pub fn build_best(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        filter: &Filter,
        size: Size,
        tuning: Tuning,
    ) -> Result<Self> {
        let (executor, allowed) =
            (Executor::new(compiler, device, queue), Allowed::by(tuning.values));
        Self::best(&executor, filter, Tuning { size, ..tuning }, allowed)
    }

    /// The candidates that `--tune` tries for filters like `filter`, with outputs of about
    /// `tuning.size`.
    pub fn problem(device: &DeviceInfo, filter: &Filter, tuning: Tuning) -> Problem {
        crate::tuning::problem(device, filter, tuning)
    }

    pub(crate) fn named(
        executor: &Executor,
        filter: &Filter,
        rung: Rung,
        tuning: Tuning,
    ) -> Result<Self> {
        rung.require_values(tuning.values)?;
        Self::on_rung(executor, filter, rung, tuning, None)
    }

    pub(crate) fn best(
        executor: &Executor,
        filter: &Filter,
        tuning: Tuning,
        allowed: Allowed,
    ) -> Result<Self> {
        let mut outcome = Err(Error::Unavailable("no rung suits the device".into()));
        for (rung, tuning) in auto::candidates(executor, filter, tuning, allowed) {
            // The next rung is tried only if this one is past the device's limits. Any other failure,
            // such as a failed build, is returned as an error.
            if let Err(Error::Unavailable(_)) = outcome {
                outcome = Self::on_rung(executor, filter, rung, tuning, Some(allowed.bound));
            }
        }
        outcome
    }

    fn on_rung(
        executor: &Executor,
        filter: &Filter,
        rung: Rung,
        tuning: Tuning,
        bound: Option<ErrorBound>,
    ) -> Result<Self> {
        let build = |matrix, bound| Pass::build(executor, matrix, rung.kind, tuning, bound);
        let passes = match filter.passes_for(tuning.values) {
            [row, column] => match Pass::build_both(executor, row, column, rung.kind, tuning) {
                Err(Error::Unavailable(_)) => {
                    let row_bound = bound.map(|bound| bound.before(column.gain()));
                    vec![build(row, row_bound)?, build(column, bound)?]
                }
                both => vec![both?],
            },
            dense => vec![build(&dense[0], bound)?],
        };
        let (filter, border) = (filter.clone(), tuning.border);
        Ok(Self { rung, filter, border, passes, between: Scratch::new(executor) })
    }

    /// The rung that was built.
    pub fn rung(&self) -> Rung {
        self.rung
    }

    /// Starts the kernels. `output` must have [`Border::output_size`], and be in another buffer.
    ///
    /// # Errors
    ///
    /// If `output` is not such a plane, or an OpenCL call fails.
    pub fn enqueue(&mut self, input: &Plane, output: &Plane) -> Result<Vec<Event>> {
        let size @ [width, height] = self.border.output_size(input.size(), &self.filter)?;
        if output.size() != size || output.buffer().as_ptr() == input.buffer().as_ptr() {
            return Err(Error::Input(format!(
                "the output must be a separate {width} x {height} plane"
            )));
        }
        let origin = self.border.first_origin(&self.filter);
        self.enqueue_region(input, output, Region { origin, size, first_output: 0 })
    }

    /// Starts the kernels that compute `region`. `output` must have room for the region.
    pub(crate) fn enqueue_region(
        &mut self,
        input: &Plane,
        output: &Plane,
        region: Region,
    ) -> Result<Vec<Event>> {
        let [row_pass, column_pass] = &mut self.passes[..] else {
            return self.passes[0].enqueue(input, output, region);
        };
        // The row pass makes the rows that the column pass reads. If the column pass needs more
        // rows than the image has, the row pass makes only the image's own rows, and the column
        // pass applies the border to them.
        let ([left, top], [width, height]) = (region.origin, region.size);
        let (needed_rows, image_rows) = (height + self.filter.size()[1] - 1, input.size()[1]);
        let (first, rows) =
            if needed_rows <= image_rows { (top, needed_rows) } else { (0, image_rows) };

        let between = self.between.plane([width, rows])?;
        let row_region = Region { origin: [left, first], size: [width, rows], first_output: 0 };
        let mut events = row_pass.enqueue(input, &between, row_region)?;
        let column_region = Region { origin: [0, top - first], ..region };
        events.extend(column_pass.enqueue(&between, output, column_region)?);
        Ok(events)
    }

    /// The number of rows that a region's height should be a multiple of, so that no work is
    /// wasted.
    pub(crate) fn row_step(&self) -> usize {
        match self.passes.last() {
            Some(Pass::Fft(fft)) => fft.tiling.step()[1],
            Some(Pass::CheckedFft(checked)) => checked.tiling().step()[1],
            _ => 1,
        }
    }
}

impl Pass {
    fn build(
        executor: &Executor,
        matrix: &Matrix,
        kind: Kind,
        tuning: Tuning,
        bound: Option<ErrorBound>,
    ) -> Result<Self> {
        let task = &Task::new(&executor.device, &[matrix], tuning);
        let direct = |built: Result<Direct>| Ok(Self::Direct(built?.into()));
        match (kind, bound) {
            (Kind::Blocked, _) => direct(direct::blocked::build(executor, task, matrix)),
            (Kind::Paired, _) => direct(direct::blocked::build_paired(executor, task, matrix)),
            (Kind::Tensor, _) => direct(direct::tensor::build(executor, task, matrix)),
            (Kind::Rows, _) => direct(direct::rows::build(executor, task, matrix)),
            (Kind::Careful, _) => Ok(Self::Careful(Careful::build(executor, task, matrix)?.into())),
            (Kind::Double, _) => Err(Error::Input("a plane holds floats, and not doubles".into())),
            (Kind::Fft | Kind::FftCpu, Some(bound)) => {
                Ok(Self::CheckedFft(CheckedFft::build(executor, task, matrix, bound)?.into()))
            }
            (Kind::Fft | Kind::FftCpu, None) => {
                Ok(Self::Fft(Fft::build(executor, matrix, kind == Kind::FftCpu, tuning)?.into()))
            }
        }
    }

    /// One kernel for both passes of a separable filter, if the rung has one that fits.
    fn build_both(
        executor: &Executor,
        row: &Matrix,
        column: &Matrix,
        kind: Kind,
        tuning: Tuning,
    ) -> Result<Self> {
        let task = &Task::new(&executor.device, &[row, column], tuning);
        let both = match kind {
            Kind::Blocked => direct::blocked::build_separable(executor, task, row, column),
            Kind::Rows => direct::rows::build_separable(executor, task, row, column),
            _ => Err(Error::Unavailable("the rung takes one pass at a time".into())),
        };
        Ok(Self::Direct(both?.into()))
    }

    fn enqueue(&mut self, input: &Plane, output: &Plane, region: Region) -> Result<Vec<Event>> {
        match self {
            Self::Direct(direct) => direct.enqueue(input, output, region),
            Self::Careful(careful) => careful.enqueue(input, output, region),
            Self::Fft(fft) => fft.enqueue(input, output, region, Extras::default()),
            Self::CheckedFft(checked) => checked.enqueue(input, output, region),
        }
    }
}
