//! The kernels that were built for one [`Request`], and the cutting of an image into the bands of
//! rows that they work on.

use ocl::Buffer;
use sdk_common::{Result, memory};

use super::convert::Stored;
use super::reach::{self, Rect, Steps};
use super::request::Request;
use super::route::Route;
use super::transfers::Transfers;
use super::{Layout, Sample, zeroed};
use crate::executor::Executor;
use crate::tuning::{BAND_PIXELS_PER_CORE, MOST_BAND_PIXELS};
use crate::{Rung, Size};

pub(crate) struct Pipeline {
    pub request: Request,
    pub executor: Executor,
    pub steps: Steps,
    route: Route,
    /// Where the kernels count the values that an integer output cannot hold.
    clipped: Buffer<u32>,
    is_warm: bool,
}

impl Pipeline {
    pub fn build<I: Sample, O: Sample>(
        executor: &Executor,
        steps: &Steps,
        request: Request,
    ) -> Result<Self> {
        let clipped = memory::upload(&executor.queue, &[0])?;
        let route = Route::build::<I, O>(executor, steps, request, &clipped)?;
        Ok(Self {
            request,
            executor: executor.clone(),
            steps: steps.clone(),
            route,
            clipped,
            is_warm: false,
        })
    }

    pub fn rung(&self) -> Rung {
        self.route.rung()
    }

    /// Runs every kernel once, since some drivers finish compiling only at the first launch. The
    /// input is a black image that is just large enough for the first output.
    pub fn warm_up<I: Sample, O: Sample>(&mut self, transfers: &mut Transfers<I, O>) -> Result<()> {
        if self.is_warm {
            return Ok(());
        }
        let Layout { size, channels, .. } = self.request.layout;
        let output_size = self.steps.output_size(size)?;
        let least = [0, 1].map(|axis| size[axis] - output_size[axis] + 1);
        let input = zeroed::<I>(least[0] * least[1] * channels)?;
        let mut output = zeroed::<O>(channels)?;
        self.run(transfers, (&input, least), (&mut output, &reach::whole([1, 1])))?;
        self.is_warm = true;
        Ok(())
    }

    /// Filters `input`, an image of `size` that fits the device, and puts the `kept` part of the
    /// result in `output`. Returns the number of clipped integers. For floats, it returns 0 if every
    /// result is finite, and otherwise some number above 0.
    pub fn run<I: Sample, O: Sample>(
        &mut self,
        transfers: &mut Transfers<I, O>,
        (input, size): (&[I], Size),
        (output, kept): (&mut [O], &Rect),
    ) -> Result<usize> {
        let bands = self.bands(size, kept)?;
        let is_counted = O::TOP.is_some() || self.route.counts_non_finite();
        let has_non_finite = transfers.run(input, output, !is_counted, |input, output| {
            let input = Stored { buffer: input, size };
            let output = Stored { buffer: output, size: reach::size_of(kept) };
            let (steps, layout, mut events) = (&self.steps, self.request.layout, Vec::new());
            for band in &bands {
                events.extend(self.route.enqueue_band(steps, layout, &input, &output, kept, band)?);
            }
            Ok(events)
        });
        let clipped = if is_counted { self.take_clipped() } else { Ok(0) };
        Ok(usize::from(has_non_finite?) + clipped?)
    }

    /// Returns the number of values that were clipped since the last call, and resets the counter.
    fn take_clipped(&self) -> Result<usize> {
        let count = memory::download(&self.clipped)?[0];
        // A reset is a round trip to the device, which takes as long as filtering a small image.
        if count != 0 {
            memory::write(&self.clipped, &[0])?;
        }
        Ok(count as usize)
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
