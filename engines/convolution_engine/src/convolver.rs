//! The [`Convolver`], which takes whole images, in slices or planes, through one filter or several.

use std::any::{Any, TypeId};
use std::fmt;

use engine_common::transfer::Link;
use ocl::{Event, Queue};
use sdk_common::verify::Check;
use sdk_common::{Compiler, DeviceInfo, Error, Result};

use crate::auto::Allowed;
use crate::executor::Executor;
use crate::layout::largest_finite;
use crate::pixels::counter::Counter;
use crate::pixels::double::Double;
use crate::pixels::pipeline::{Pipeline, Way};
use crate::pixels::reach::{self, Steps};
use crate::pixels::request::Request;
use crate::pixels::{pieces, zeroed};
use crate::precision::Demand;
use crate::scratch::Scratch;
use crate::tuning::FEWEST_TERMS_AUTO_FFT;
use crate::{Applied, Border, Filter, Layout, Plan, Plane, Rung, Sample, Size, Tuning, Values};

/// A filter and a border on one device. Kernels and buffers are made when first needed, and then
/// reused.
pub struct Convolver {
    executor: Executor,
    steps: Steps,
    rung: Option<Rung>,
    is_single_only: bool,
    double: Option<Double>,
    /// The pipeline that was built for the latest request, kept in case the next is the same.
    pipeline: Option<Pipeline>,
    /// Calls on slices run on this counter's queue, which has no profiling.
    counter: Option<Counter>,
    /// A [`Link`] for the input and output sample types that were used last.
    link: Box<dyn Any + Send>,
    /// A plan for each filter, with the plane size and the [`Values`] that the plans were built
    /// for.
    plans: Option<((Size, Values), Vec<Plan>)>,
    between: [Scratch<f32>; 2],
}

impl fmt::Debug for Convolver {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Convolver")
            .field("rung", &self.rung)
            .field("border", &self.steps.border)
            .finish_non_exhaustive()
    }
}

impl Convolver {
    /// A convolver that runs on `queue`, which is on `device`, with the fastest rung.
    pub fn new(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        filter: Filter,
        border: Border,
    ) -> Self {
        let executor = Executor::new(compiler, device, queue);
        let steps = Steps { filters: vec![filter], border };
        let between = [Scratch::new(&executor), Scratch::new(&executor)];
        Self {
            executor,
            steps,
            rung: None,
            is_single_only: false,
            double: None,
            pipeline: None,
            counter: None,
            link: Box::new(()),
            plans: None,
            between,
        }
    }

    /// Uses `rung` for every image, or with `None` the fastest for each.
    pub fn with_rung(self, rung: Option<Rung>) -> Self {
        Self { rung, pipeline: None, plans: None, ..self }
    }

    /// Computes in `f32` even where that cannot keep the promise of [`apply_into`](Self::apply_into).
    /// A device without doubles can then take any slice but one of `f64`.
    pub fn in_single_precision(self) -> Self {
        Self { is_single_only: true, ..self }
    }

    /// Adds a filter that runs on the result so far. Nothing is rounded to an integer between filters.
    pub fn then(mut self, filter: Filter) -> Self {
        self.steps.filters.push(filter);
        Self { pipeline: None, plans: None, double: None, ..self }
    }

    /// Replaces the filters with this one, and keeps the buffers. Other weights of the same shape
    /// need no new build, and on slices Gaussians of every sigma up to 8 share three builds at most.
    pub fn set_filter(&mut self, filter: Filter) {
        (self.steps.filters, self.pipeline, self.plans) = (vec![filter], None, None);
        self.double = None;
    }

    /// The size of what the filters make of an image of `size`.
    ///
    /// # Errors
    ///
    /// If there would be no output.
    pub fn output_size(&self, size: Size) -> Result<Size> {
        self.steps.output_size(size)
    }

    /// Builds the kernels for an `f32` image of `size` that holds `values`, and returns their rung.
    ///
    /// # Errors
    ///
    /// If the sizes are out of range, the kernel is past the device's limits, or it does not build.
    pub fn prepare(&mut self, size: Size, values: Values) -> Result<Rung> {
        let mut rungs: Vec<_> = self.plans(size, values)?.iter().map(Plan::rung).collect();
        let request = self.request::<f32, f32>(Layout::new(size, 1), Allowed::by(values).fft);
        rungs.push(self.pipeline::<f32, f32>(request)?.0.rung());
        Ok(rungs.iter().copied().find(|rung| rung.is_fft()).unwrap_or(rungs[0]))
    }

    /// Builds the kernels for [`apply_into`](Self::apply_into), and runs them on one pixel, since
    /// some drivers finish compiling only then.
    ///
    /// # Errors
    ///
    /// If the sizes are out of range, the kernel is past the device's limits, or it does not build.
    pub fn prepare_for<I: Sample, O: Sample>(&mut self, layout: Layout) -> Result<()> {
        layout.check()?;
        if self.is_always_double::<I, O>()? {
            return self.double().map(drop);
        }
        // Whether a call needs doubles depends on its values, so a dump holds that kernel as well.
        if self.executor.compiler.is_dumping()
            && self.may_choose()
            && Double::is_possible(&self.executor)
        {
            self.double()?;
        }
        let request = self.request::<I, O>(layout, true);
        let (pipeline, mut way) = self.pipeline::<I, O>(request)?;
        pipeline.warm_up(&mut way)
    }

    /// Filters `image`, which is `size` and has no gaps between its rows, into a new vector. The
    /// result has [`output_size`](Self::output_size).
    ///
    /// # Errors
    ///
    /// As for [`apply_into`](Self::apply_into).
    pub fn apply(&mut self, image: &[f32], size: Size) -> Result<Vec<f32>> {
        let layout = Layout::new(size, 1);
        layout.require_len(image, size)?;
        let [width, height] = self.output_size(size)?;
        let mut output = zeroed(width * height)?;
        // `apply` takes the FFT only where `prepare` says so. Only for a large filter does that
        // depend on the values, so only then is the image scanned.
        let is_small = |filter: &Filter| filter.multiply_adds() < FEWEST_TERMS_AUTO_FFT;
        let allows_fft =
            !self.steps.filters.iter().all(is_small) && Allowed::by(Values::of(image)).fft;
        self.run(image, self.request::<f32, f32>(layout, allows_fft), &mut output)?;
        Ok(output)
    }

    /// Filters `input` into `output`, which has [`output_size`](Self::output_size) and the same
    /// channels. Integers are rounded to the nearest, ties to even, and clipped.
    ///
    /// Unless a rung was named, each float is within a thousandth of the sum of its products'
    /// magnitudes, and each integer is within one level. A pixel, a weight or a product below 2^-126
    /// may count as zero. Where `f32` cannot keep that promise, and for slices of `f64`, the device
    /// computes in double precision.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] if the promise cannot be kept: the device has no double precision, or
    /// the values are too large even for that. [`Error::Input`] if a slice has the wrong length.
    pub fn apply_into<I: Sample, O: Sample>(
        &mut self,
        input: &[I],
        layout: Layout,
        output: &mut [O],
    ) -> Result<Applied> {
        self.run(input, self.request::<I, O>(layout, true), output)
    }

    /// Compares what [`apply_into`](Self::apply_into) made with the host's reference.
    ///
    /// # Errors
    ///
    /// If a slice has the wrong length. A wrong result is in the check, and is no error.
    pub fn verify<I: Sample, O: Sample>(
        &self,
        input: &[I],
        layout: Layout,
        output: &[O],
        applied: Applied,
    ) -> Result<Check> {
        self.require_slices(input, layout, output)?;
        let Steps { filters, border } = &self.steps;
        let (rung, is_auto) = (applied.rung, self.rung.is_none());
        crate::reference::check_pixels(input, layout, filters, *border, rung, is_auto, output)
    }

    /// Starts filtering `image`, a plane that is on the device, into `output`, a plane of
    /// [`output_size`](Self::output_size). `values` says what `image` holds, and is not checked;
    /// [`Values::Any`] is always right. The sums are always in `f32`.
    ///
    /// # Errors
    ///
    /// If `output` has the wrong size, a kernel does not build, or an OpenCL call fails.
    pub fn enqueue(&mut self, image: &Plane, values: Values, output: &Plane) -> Result<Vec<Event>> {
        let sizes = self.steps.sizes(image.size())?;
        let mut planes = vec![image.clone()];
        for (index, &size) in sizes[1..sizes.len() - 1].iter().enumerate() {
            // If a later step needs this scratch buffer to be larger, it gets a new buffer, and
            // this plane keeps the old one alive.
            planes.push(self.between[index % 2].plane(size)?);
        }
        planes.push(output.clone());
        let mut events = Vec::new();
        for (plan, pair) in self.plans(image.size(), values)?.iter_mut().zip(planes.windows(2)) {
            events.extend(plan.enqueue(&pair[0], &pair[1])?);
        }
        Ok(events)
    }

    fn plans(&mut self, size: Size, values: Values) -> Result<&mut Vec<Plan>> {
        let mut plans = Vec::new();
        match self.plans.take() {
            Some((key, kept)) if key == (size, values) => plans = kept,
            _ => {
                let mut allowed = Allowed::by(values);
                for (filter, &size) in self.steps.filters.iter().zip(&self.steps.sizes(size)?[1..])
                {
                    let tuning =
                        Tuning { values, border: self.steps.border, size, ..Tuning::default() };
                    plans.push(match self.rung {
                        Some(rung) => Plan::named(&self.executor, filter, rung, tuning)?,
                        None => Plan::best(&self.executor, filter, tuning, allowed)?,
                    });
                    // `values` describes the caller's image. A filter's result may have outliers,
                    // so only the first filter may use the rungs that nothing checks.
                    (allowed.paired, allowed.largest_pixel) = (false, None);
                }
            }
        }
        Ok(&mut self.plans.insert(((size, values), plans)).1)
    }

    fn request<I: Sample, O: Sample>(&self, layout: Layout, allows_fft: bool) -> Request {
        Request {
            layout,
            types: [TypeId::of::<I>(), TypeId::of::<O>()],
            rung: self.rung,
            allows_fft,
            demand: Demand {
                top: I::TOP.map(f64::from),
                // Rounding to an integer takes the other half of a level.
                most_error: (O::TOP.is_some() || layout.is_rounded_later)
                    .then(|| 0.5 * f64::from(layout.divisor)),
            },
        }
    }

    /// Whether the convolver may choose double precision for itself.
    fn may_choose(&self) -> bool {
        self.rung.is_none() && !self.is_single_only
    }

    fn is_always_double<I: Sample, O: Sample>(&self) -> Result<bool> {
        let has_f64 = size_of::<I>().max(size_of::<O>()) == size_of::<f64>();
        match self.rung {
            Some(Rung::DOUBLE) => Ok(true),
            Some(rung) if has_f64 => Err(Error::Unavailable(format!(
                "these values need double precision, and the {rung} kernel has only single"
            ))),
            _ => Ok(has_f64),
        }
    }

    fn double(&mut self) -> Result<&mut Double> {
        let double =
            self.double.take().map_or_else(|| Double::build(&self.executor, &self.steps), Ok)?;
        Ok(self.double.insert(double))
    }

    /// The pipeline for `request`, and the link for its types. Those of the last call are kept if they suit.
    fn pipeline<I: Sample, O: Sample>(
        &mut self,
        request: Request,
    ) -> Result<(&mut Pipeline, Way<'_, I, O>)> {
        let Executor { compiler, device, queue } = &self.executor;
        let counter = match &mut self.counter {
            Some(counter) => counter,
            none => {
                let own_queue = device.queue_without_timestamps(&queue.context())?;
                none.insert(Counter::new(Executor::new(compiler, device, &own_queue))?)
            }
        };
        let pipeline = match self.pipeline.take().filter(|pipeline| pipeline.request == request) {
            Some(pipeline) => pipeline,
            None => Pipeline::build::<I, O>(counter, &self.steps, request)?,
        };
        if !self.link.is::<Link<I, O>>() {
            let link = Link::<I, O>::new(device, queue.context(), Some(1));
            self.link = Box::new(link.starting_with(&counter.executor.queue));
        }
        let link = self.link.downcast_mut().expect("it has just been given this type");
        Ok((self.pipeline.insert(pipeline), (link, counter)))
    }

    fn require_slices<I, O>(&self, input: &[I], layout: Layout, output: &[O]) -> Result<()> {
        layout.check()?;
        layout.require_len(input, layout.size)?;
        layout.require_len(output, self.output_size(layout.size)?)
    }

    fn run<I: Sample, O: Sample>(
        &mut self,
        input: &[I],
        request: Request,
        output: &mut [O],
    ) -> Result<Applied> {
        self.require_slices(input, request.layout, output)?;
        if self.is_always_double::<I, O>()? {
            return self.run_double(input, request, output);
        }
        let (demand, may_choose) = (request.demand, self.may_choose());
        let is_met = |filters: &[Filter], largest| demand.is_met_by_f32(filters, largest);
        // From floats to floats, the only danger is an overflow, and with one filter an overflow
        // shows in the results. The input is then scanned only if some result is not finite.
        let looks_later =
            demand.top.or(demand.most_error).is_none() && self.steps.filters.len() == 1;
        if may_choose
            && !looks_later
            && !demand.top.is_some_and(|top| is_met(&self.steps.filters, top))
            && !is_met(&self.steps.filters, largest_finite(input))
        {
            return self.run_double(input, request, output);
        }
        let applied = self.run_single(input, request, output)?;
        if may_choose && looks_later && applied.clipped > 0 {
            // An overflow gives NaN only if two parts of a sum overflow with opposite signs, and
            // that takes twice the magnitude. Below that, a NaN has come from the input.
            let has_infinity = output.iter().any(|&value| f64::is_infinite(value.into()));
            let largest = largest_finite(input) / if has_infinity { 1.0 } else { 2.0 };
            if !is_met(&self.steps.filters, largest) {
                return self.run_double(input, request, output);
            }
        }
        Ok(Applied { clipped: if O::TOP.is_some() { applied.clipped } else { 0 }, ..applied })
    }

    fn run_double<I: Sample, O: Sample>(
        &mut self,
        input: &[I],
        request: Request,
        output: &mut [O],
    ) -> Result<Applied> {
        let largest = largest_finite(input);
        if !request.demand.is_met_by_f64(&self.steps.filters, largest) {
            return Err(Error::Unavailable(format!(
                "with values as large as {largest:e}, even double precision cannot give an accurate result"
            )));
        }
        let clipped = self.double()?.run(input, request.layout, output)?;
        Ok(Applied { rung: Rung::DOUBLE, clipped })
    }

    fn run_single<I: Sample, O: Sample>(
        &mut self,
        input: &[I],
        request: Request,
        output: &mut [O],
    ) -> Result<Applied> {
        if let Some(rung) = self.rung.filter(|rung| rung.needs_finite_values() && I::TOP.is_none())
        {
            rung.require_values(Values::of(bytemuck::cast_slice(input)))?;
        }
        let whole = reach::whole(self.output_size(request.layout.size)?);
        let (pipeline, mut way) = self.pipeline::<I, O>(request)?;
        let clipped = pieces::run(pipeline, &mut way, input, output, &whole)?;
        Ok(Applied { rung: pipeline.rung(), clipped })
    }
}
