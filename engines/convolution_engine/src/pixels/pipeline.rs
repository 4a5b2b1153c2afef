//! The kernels that were built for one [`Request`], and the cutting of an image into the bands of
//! rows that they work on.

use sdk_common::Result;

use super::convert::Stored;
use super::counter::Counter;
use super::reach::{self, Rect, Steps};
use super::request::Request;
use super::route::Route;
use super::{Layout, Sample, zeroed};
use crate::executor::Executor;
use crate::tuning::{BAND_PIXELS_PER_CORE, MOST_BAND_PIXELS};
use crate::{Rung, Size};
use engine_common::transfer::Link;

/// What takes a pipeline's slices to the device and back, and brings its count back. Both outlast a pipeline.
pub(crate) type Way<'a, I, O> = (&'a mut Link<I, O>, &'a mut Counter);

pub(crate) struct Pipeline {
    pub request: Request,
    pub executor: Executor,
    pub steps: Steps,
    route: Route,
    /// Whether the output holds floats that the route's own kernel does not look at.
    needs_finite: bool,
    is_warm: bool,
}

impl Pipeline {
    pub fn build<I: Sample, O: Sample>(
        counter: &mut Counter,
        steps: &Steps,
        request: Request,
    ) -> Result<Self> {
        let route = Route::build::<I, O>(&counter.executor, steps, request, &counter.on_device)?;
        let needs_finite = O::TOP.is_none() && !route.counts_non_finite();
        needs_finite.then(|| counter.build_finite()).transpose()?;
        Ok(Self {
            needs_finite,
            request,
            executor: counter.executor.clone(),
            steps: steps.clone(),
            route,
            is_warm: false,
        })
    }

    pub fn rung(&self) -> Rung {
        self.route.rung()
    }

    /// Runs every kernel once, since some drivers finish compiling only at the first launch. The
    /// input is a black image that is just large enough for the first output.
    pub fn warm_up<I: Sample, O: Sample>(&mut self, way: &mut Way<I, O>) -> Result<()> {
        if self.is_warm {
            return Ok(());
        }
        let Layout { size, channels, .. } = self.request.layout;
        let output_size = self.steps.output_size(size)?;
        let least = [0, 1].map(|axis| size[axis] - output_size[axis] + 1);
        let input = zeroed::<I>(least[0] * least[1] * channels)?;
        let mut output = zeroed::<O>(channels)?;
        self.run(way, (&input, least), (&mut output, &reach::whole([1, 1])))?;
        self.is_warm = true;
        Ok(())
    }

    /// Filters `input`, an image of `size` that fits the device, and puts the `kept` part of the
    /// result in `output`. Returns the number of clipped integers. For floats, it returns 0 if every
    /// result is finite, and otherwise some number above 0.
    pub fn run<I: Sample, O: Sample>(
        &mut self,
        (link, counter): &mut Way<I, O>,
        (input, size): (&[I], Size),
        (output, kept): (&mut [O], &Rect),
    ) -> Result<usize> {
        let (bands, len) = (self.bands(size, kept)?, output.len());
        counter.reset()?;
        let launch = |_: &_, input: &_, output: &_| {
            let input = Stored { buffer: input, size };
            let output = Stored { buffer: output, size: reach::size_of(kept) };
            let (steps, layout, mut events) = (&self.steps, self.request.layout, Vec::new());
            for band in &bands {
                events.extend(self.route.enqueue_band(steps, layout, &input, &output, kept, band)?);
            }
            events.extend(
                self.needs_finite
                    .then(|| counter.enqueue_finite(output.buffer, len))
                    .transpose()?,
            );
            // SAFETY: the trip finishes this queue.
            events.push(unsafe { counter.enqueue_read()? });
            Ok(events)
        };
        // SAFETY: the link starts with the executor's queue. The kernels only read the input, and keep no clone.
        link.trip(|trip| unsafe { trip.send(input, output, launch) })?;
        Ok(counter.take())
    }

    fn bands(&self, size: Size, kept: &Rect) -> Result<Vec<Rect>> {
        let limits = &self.executor.device.limits;
        let wanted = (BAND_PIXELS_PER_CORE * limits.compute_units).min(MOST_BAND_PIXELS);
        let step = self.route.row_step();
        if !self.route.makes_planes() {
            // This route has no intermediate planes that must fit a cache, so a band is as wide as
            // the image, and taller.
            let rows = (2 * MOST_BAND_PIXELS / size[0]).max(3 * self.steps.apron()[1]);
            let rows = rows.next_multiple_of(step);
            let band = |top: isize| [kept[0].clone(), top..kept[1].end.min(top + rows as isize)];
            return Ok(kept[1].clone().step_by(rows).map(band).collect());
        }
        let most = limits.buffer_bytes.min(limits.memory_bytes / 16) / size_of::<f32>();
        self.steps.cut(kept, size, [wanted, most], step)
    }
}
