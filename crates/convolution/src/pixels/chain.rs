//! All the kernels that one kind of image passes through, and their launches for one band of it.

use std::any::{Any, TypeId};

use ocl::{Buffer, Event};
use sdk_common::Result;

use super::convert::{Convert, Stored};
use super::reach::{self, Rect, Steps};
use super::transport::{Progress, Transport};
use super::{Layout, Sample, zeroed};
use crate::auto::Allowed;
use crate::guard::Promise;
use crate::scratch::Scratch;
use crate::site::{Region, Site};
use crate::tuning::{BAND_PIXELS_PER_CORE, MOST_BAND_PIXELS, NARROW};
use crate::{Plan, Plane, Rung, Size, Tuning, Values};

/// Everything that a [`Chain`] is built for, besides its filters.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Order {
    pub layout: Layout,
    pub types: [TypeId; 2],
    pub rung: Option<Rung>,
    pub allows_fft: bool,
}

pub(crate) struct Chain {
    pub order: Order,
    pub site: Site,
    pub steps: Steps,
    plans: Vec<Plan>,
    /// `None` where the stored pixels are a plane already, and the one plan works on them directly.
    convert: Option<Convert>,
    /// Each plan reads one of these and writes the other.
    planes: [Scratch<f32>; 2],
}

impl Chain {
    pub fn build<I: Sample, O: Sample>(site: &Site, steps: &Steps, order: Order) -> Result<Self> {
        let layout @ Layout { size: [width, height], .. } = order.layout;
        let sizes = steps.sizes(layout.size)?;
        let is_turned = width < NARROW && height > NARROW;
        let values = match order.rung {
            // The convolver looks at the image before it gives one to such a rung.
            Some(rung) if rung.needs_finite_values() => Values::Finite,
            _ if I::TOP.is_some() => Values::Finite,
            _ => Values::Any,
        };

        // From the last filter back, since each must be as good as the later ones need.
        let mut promise = match O::TOP.map(f64::from) {
            Some(top) => {
                let level = f64::from(layout.divisor);
                Promise::Absolute { error: 0.5 * level, ceiling: (top + 1.0) * level }
            }
            None => Promise::Relative,
        };
        let mut plans = Vec::new();
        for (filter, &[across, down]) in steps.filters.iter().zip(&sizes[1..]).rev() {
            let (filter, size) = match is_turned {
                true => (filter.transposed(), [down, across]),
                false => (filter.clone(), [across, down]),
            };
            let tuning = Tuning { values, border: steps.border, size, ..Tuning::default() };
            // Transfers hide what `paired` would gain, and nothing checks its accuracy.
            let allowed = Allowed { fft: order.allows_fft, paired: false };
            let plan = match order.rung {
                Some(rung) => Plan::named(site, &filter, rung, tuning)?,
                None => Plan::best(site, &filter, tuning, allowed, promise)?,
            };
            plans.insert(0, plan);
            promise = promise.before(filter.gain());
        }

        let is_plane =
            I::TOP.is_none() && O::TOP.is_none() && layout == Layout::new(layout.size, 1);
        // A slice on a CPU is used where it lies, which may not be where a quad can be read.
        let suits = |rung: Rung| rung.knows_borders() && !(site.is_cpu() && rung.reads_quads());
        let convert = match &plans[..] {
            [plan] if is_plane && !is_turned && suits(plan.rung()) => None,
            _ => Some(Convert::build::<I, O>(site, layout, sizes[plans.len()][0], is_turned)?),
        };
        let planes = [Scratch::new(site), Scratch::new(site)];
        Ok(Self { order, site: site.clone(), steps: steps.clone(), plans, convert, planes })
    }

    pub fn rung(&self) -> Rung {
        let mut rungs = self.plans.iter().map(Plan::rung);
        rungs.find(|rung| rung.is_fft()).unwrap_or(self.plans[0].rung())
    }

    /// Runs every kernel, for the first output of a black image that is just large enough.
    pub fn warm_up<I: Sample, O: Sample>(&mut self) -> Result<()> {
        let Layout { size, channels, .. } = self.order.layout;
        let output_size = self.steps.output_size(size)?;
        // A narrow image keeps its width, which is built into the conversions.
        let kept_size = [if size[0] < NARROW { output_size[0] } else { 1 }, 1];
        let least = [0, 1].map(|axis| size[axis] - output_size[axis] + kept_size[axis]);
        let input = zeroed::<I>(least[0] * least[1] * channels)?;
        let mut output = zeroed::<O>(kept_size[0] * channels)?;
        let (mut transport, kept) = (Transport::new(&self.site), reach::whole(kept_size));
        self.run(&mut transport, (&input, least), (&mut output, &kept)).map(drop)
    }

    /// Filters `input`, an image of `size` that fits the device, and puts the `kept` part of the
    /// result in `output`. Returns the number of clipped values.
    pub fn run<I: Sample, O: Sample>(
        &mut self,
        transport: &mut Transport<I, O>,
        (input, size): (&[I], Size),
        (output, kept): (&mut [O], &Rect),
    ) -> Result<usize> {
        let bands = self.bands(size, kept)?;
        let channels = self.order.layout.channels;
        let mut progress = Vec::new();
        for band in &bands {
            let rows = &self.steps.rects(size, band)?[0][1];
            let rows_needed = if rows.start < 0 { size[1] } else { size[1].min(rows.end as usize) };
            let ends_its_rows = band[0].end == kept[0].end;
            let rows_done = if ends_its_rows { band[1].end } else { band[1].start } - kept[1].start;
            progress.push(Progress {
                input_needed: rows_needed * size[0] * channels,
                output_done: rows_done as usize * kept[0].len() * channels,
            });
        }

        let outcome = transport.carry(input, output, &progress, |index, input, output| {
            let input = Stored { buffer: input, size };
            let output = Stored { buffer: output, size: reach::size_of(kept) };
            self.enqueue_band(&input, &output, kept, &bands[index])
        });
        let clipped = self.convert.as_ref().map_or(Ok(0), Convert::take_clipped);
        outcome.and(clipped)
    }

    fn bands(&self, size: Size, kept: &Rect) -> Result<Vec<Rect>> {
        let limits = &self.site.device.limits;
        let wanted = (BAND_PIXELS_PER_CORE * limits.compute_units).min(MOST_BAND_PIXELS);
        let step = self.plans[self.plans.len() - 1].row_step();
        if self.convert.is_none() {
            // No planes are made, so a band can be as wide as the image, and on a CPU taller.
            let wanted = if self.site.is_cpu() { 2 * MOST_BAND_PIXELS } else { wanted };
            let rows = (wanted / size[0]).max(3 * self.steps.apron()[1]).next_multiple_of(step);
            let band = |top: isize| [kept[0].clone(), top..kept[1].end.min(top + rows as isize)];
            return Ok(kept[1].clone().step_by(rows).map(band).collect());
        }
        // The early rungs make a padded copy, which can be larger than the image.
        let bounds = if self.rung().knows_borders() { size } else { [usize::MAX; 2] };
        let most = limits.buffer_bytes.min(limits.memory_bytes / 16) / size_of::<f32>();
        self.steps.cut(kept, bounds, [wanted, most], step)
    }

    fn enqueue_band<I: Sample, O: Sample>(
        &mut self,
        input: &Stored<I>,
        output: &Stored<O>,
        kept: &Rect,
        band: &Rect,
    ) -> Result<Vec<Event>> {
        let Self { steps, plans, planes, .. } = self;
        let origin_of = |filter, output: &Rect, input: &Rect| {
            let first_origin = steps.border.first_origin(filter);
            [0, 1].map(|axis| first_origin[axis] + output[axis].start - input[axis].start)
        };
        let in_output = shifted(band, [-kept[0].start, -kept[1].start]);
        let Some(convert) = &self.convert else {
            let origin = origin_of(&steps.filters[0], band, &reach::whole(input.size));
            let first_output = in_output[1].start as usize * output.size[0];
            let region = Region { origin, size: reach::size_of(band), first_output };
            return plans[0].enqueue_region(&as_plane(input)?, &as_plane(output)?, region);
        };

        let rects = steps.rects(input.size, band)?;
        let plane_size = |rect| convert.turn(reach::size_of(rect));
        let mut events = Vec::new();
        for channel in 0..self.order.layout.channels {
            let (plans, source) = match self.order.layout.alpha == Some(channel) {
                true => (&mut [][..], shifted(band, steps.first_centre().map(|at| at as isize))),
                false => (&mut plans[..], rects[0].clone()),
            };
            let mut plane = planes[0].plane(convert.turn(reach::size_of(&source)))?;
            events.extend(convert.unpack(input, channel, &source, &plane)?);
            for (index, plan) in plans.iter_mut().enumerate() {
                let origin = origin_of(&steps.filters[index], &rects[index + 1], &rects[index]);
                let (origin, size) = (convert.turn(origin), plane_size(&rects[index + 1]));
                let next = planes[(index + 1) % 2].plane(size)?;
                events.extend(plan.enqueue_region(
                    &plane,
                    &next,
                    Region { origin, size, first_output: 0 },
                )?);
                plane = next;
            }
            events.extend(convert.pack(output, channel, &in_output, &plane)?);
        }
        Ok(events)
    }
}

pub(crate) fn shifted(rect: &Rect, by: [isize; 2]) -> Rect {
    [0, 1].map(|axis| rect[axis].start + by[axis]..rect[axis].end + by[axis])
}

fn as_plane<T: Sample>(image: &Stored<T>) -> Result<Plane> {
    let floats = (image.buffer as &dyn Any).downcast_ref::<Buffer<f32>>();
    Plane::wrap(floats.expect("only floats go unconverted").clone(), image.size, image.size[0])
}
