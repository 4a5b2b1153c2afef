//! A route is the sequence of kernels that takes stored input pixels to stored output pixels. This
//! module chooses the route, and launches its kernels for one band.

use std::any::Any;

use ocl::{Buffer, Event};
use sdk_common::{Error, Kind, Result};

use super::convert::{Convert, Stored};
use super::reach::{self, Rect, Steps, shifted};
use super::request::Request;
use super::{Layout, Sample, Storage};
use crate::auto::{self, Allowed};
use crate::checked_fft::ErrorBound;
use crate::direct::{self, Direct};
use crate::executor::Executor;
use crate::launch::{Region, View};
use crate::scratch::Scratch;
use crate::tuning::{NARROW, TALL, Task};
use crate::{Filter, Plan, Plane, Rung, Tuning, Values};

pub(crate) enum Route {
    /// One kernel of the `rows` rung, which converts the pixels as it goes. On a CPU, converting to
    /// planes and back in separate steps would cost more than the filter.
    Rows(Box<Direct>),
    /// One plan, for an input and an output that are already planes: one channel of `f32`.
    Plane(Box<Plan>),
    /// The general route, which converts the pixels to planes and back.
    Converted(Box<Converted>),
}

/// Each channel is unpacked into a plane, goes through a plan for each filter, and is packed.
pub(crate) struct Converted {
    convert: Convert,
    plans: Vec<Plan>,
    /// Two scratch planes. Each plan reads one of them and writes the other.
    planes: [Scratch<f32>; 2],
}

impl Route {
    /// Builds the shortest route that can serve `request`. The route's kernels count the values
    /// that they clip in `clipped`.
    pub fn build<I: Sample, O: Sample>(
        executor: &Executor,
        steps: &Steps,
        request: Request,
        clipped: &Buffer<u32>,
    ) -> Result<Self> {
        let layout @ Layout { size: [width, height], .. } = request.layout;
        let output_size = steps.output_size(layout.size)?;
        let is_turned = width < NARROW && height >= TALL;
        let values = match request.rung {
            // The convolver refuses an image with NaN or infinity before such a rung sees it.
            Some(rung) if rung.needs_finite_values() => Values::Finite,
            _ if I::TOP.is_some() => Values::Finite,
            _ => Values::Any,
        };
        // On slices, the transfers take far longer than a shared kernel loses.
        let (border, shares_builds) = (steps.border, request.rung.is_none());
        let mut tuning =
            Tuning { values, border, size: output_size, shares_builds, ..Tuning::default() };
        if request.rung.is_none() {
            tuning.longest_plain_sum = request.demand.longest_plain_sum(&steps.filters);
        }
        let storage = Storage::of::<I, O>(layout);
        let allowed = allowed(steps, request);

        let is_one_step = steps.filters.len() == 1 && layout.alpha.is_none() && !is_turned;
        if is_one_step
            && let Some(rows) =
                build_rows(executor, &steps.filters[0], request, tuning, storage, allowed)?
        {
            rows.count_clipped_in(clipped)?;
            return Ok(Self::Rows(rows.into()));
        }

        let mut plans = build_plans(executor, steps, request, tuning, allowed, is_turned)?;
        // A CPU device uses the caller's slice in place, and the slice may lack the 16-byte
        // alignment that reading quads (`float4`s) needs.
        let rung = plans[0].rung();
        let suits_slices = !(executor.device.kind == Kind::Cpu && rung.reads_quads());
        if is_one_step && storage == Storage::PLANES && suits_slices {
            return Ok(Self::Plane(plans.remove(0).into()));
        }
        let convert = Convert::build::<I, O>(executor, layout, is_turned, clipped)?;
        let planes = [Scratch::new(executor), Scratch::new(executor)];
        Ok(Self::Converted(Converted { convert, plans, planes }.into()))
    }

    /// The route's rung. With several filters, this is an FFT rung if any filter uses one, and
    /// otherwise the first filter's rung.
    pub fn rung(&self) -> Rung {
        match self {
            Self::Rows(_) => Rung::ROWS,
            Self::Plane(plan) => plan.rung(),
            Self::Converted(converted) => {
                let mut rungs = converted.plans.iter().map(Plan::rung);
                rungs.find(|rung| rung.is_fft()).unwrap_or(converted.plans[0].rung())
            }
        }
    }

    /// The number of rows that a band's height should be a multiple of, so that no work is wasted.
    pub fn row_step(&self) -> usize {
        match self {
            Self::Rows(_) => 1,
            Self::Plane(plan) => plan.row_step(),
            Self::Converted(converted) => converted.plans.last().map_or(1, Plan::row_step),
        }
    }

    /// Whether the route's kernel counts the float results that are NaN or infinite.
    pub fn counts_non_finite(&self) -> bool {
        matches!(self, Self::Rows(_))
    }

    pub fn makes_planes(&self) -> bool {
        matches!(self, Self::Converted(_))
    }

    /// Starts the kernels that make `band`. `output` holds the `kept` part of the whole result.
    pub fn enqueue_band<I: Sample, O: Sample>(
        &mut self,
        steps: &Steps,
        layout: Layout,
        input: &Stored<I>,
        output: &Stored<O>,
        kept: &Rect,
        band: &Rect,
    ) -> Result<Vec<Event>> {
        let in_output = shifted(band, [-kept[0].start, -kept[1].start]);

        // `Rows` and `Plane` take whole rows, and count x in values and not in pixels.
        let channels = layout.channels;
        let [left, top] = steps.origin(0, band, &reach::whole(input.size));
        let region = Region {
            origin: [left * channels as isize, top],
            size: [band[0].len() * channels, band[1].len()],
            first_output: in_output[1].start as usize * output.size[0] * channels,
        };
        match self {
            Self::Rows(rows) => {
                rows.enqueue_images(as_image(input, channels), as_image(output, channels), region)
            }
            Self::Plane(plan) => plan.enqueue_region(&as_plane(input)?, &as_plane(output)?, region),
            Self::Converted(converted) => {
                converted.enqueue_band(steps, layout, input, output, band, &in_output)
            }
        }
    }
}

impl Converted {
    fn enqueue_band<I: Sample, O: Sample>(
        &mut self,
        steps: &Steps,
        layout: Layout,
        input: &Stored<I>,
        output: &Stored<O>,
        band: &Rect,
        in_output: &Rect,
    ) -> Result<Vec<Event>> {
        let Self { convert, plans, planes } = self;
        let rects = steps.rects(input.size, band)?;
        let mut events = Vec::new();
        for channel in 0..layout.channels {
            let (plans, source) = match layout.alpha == Some(channel) {
                true => (&mut [][..], shifted(band, steps.first_centre().map(|at| at as isize))),
                false => (&mut plans[..], rects[0].clone()),
            };
            let mut plane = planes[0].plane(convert.turn(reach::size_of(&source)))?;
            events.extend(convert.unpack(input, channel, &source, &plane)?);
            for (index, plan) in plans.iter_mut().enumerate() {
                let origin = convert.turn(steps.origin(index, &rects[index + 1], &rects[index]));
                let size = convert.turn(reach::size_of(&rects[index + 1]));
                let next = planes[(index + 1) % 2].plane(size)?;
                let region = Region { origin, size, first_output: 0 };
                events.extend(plan.enqueue_region(&plane, &next, region)?);
                plane = next;
            }
            events.extend(convert.pack(output, channel, in_output, &plane)?);
        }
        Ok(events)
    }
}

/// What `auto` may choose for the last filter of a slice. Nothing checks the accuracy of `paired` or
/// `tensor` as they run, and only integer pixels are known to suit `tensor` without scanning the
/// image.
fn allowed(steps: &Steps, request: Request) -> Allowed {
    let absolute = request.demand.most_error.map(|error| ErrorBound::Absolute { error });
    let bound = absolute.unwrap_or(ErrorBound::Relative);
    let largest_pixel = request.demand.top.filter(|_| steps.filters.len() == 1);
    Allowed { fft: request.allows_fft, paired: false, largest_pixel, bound }
}

/// Builds the one kernel of [`Route::Rows`]. Returns `None` unless `rows` is the rung for this
/// filter, and one of that rung's kernels can do the whole job.
fn build_rows(
    executor: &Executor,
    filter: &Filter,
    request: Request,
    tuning: Tuning,
    storage: Storage,
    allowed: Allowed,
) -> Result<Option<Direct>> {
    let (rung, tuning) = match request.rung {
        Some(rung) => (rung, tuning),
        None => auto::candidates(executor, filter, tuning, allowed)[0],
    };
    if rung != Rung::ROWS {
        return Ok(None);
    }
    let passes = Vec::from_iter(filter.passes_for(tuning.values));
    let task = &Task {
        storage,
        counts_non_finite: storage.top.is_none(),
        ..Task::new(&executor.device, &passes, tuning)
    };
    let built = match passes[..] {
        [row, column] => direct::rows::build_separable(executor, task, row, column),
        _ => direct::rows::build(executor, task, passes[0]),
    };
    match built {
        Err(Error::Unavailable(_)) => Ok(None),
        built => built.map(Some),
    }
}

/// A plan for each filter.
fn build_plans(
    executor: &Executor,
    steps: &Steps,
    request: Request,
    tuning: Tuning,
    mut allowed: Allowed,
    is_turned: bool,
) -> Result<Vec<Plan>> {
    // The plans are built from the last filter back to the first, since each filter's error bound
    // follows from the bound of the filter after it.
    let (sizes, mut plans) = (steps.sizes(request.layout.size)?, Vec::new());
    for (filter, &[across, down]) in steps.filters.iter().zip(&sizes[1..]).rev() {
        let (filter, size) = match is_turned {
            true => (filter.transposed(), [down, across]),
            false => (filter.clone(), [across, down]),
        };
        let tuning = Tuning { size, ..tuning };
        let plan = match request.rung {
            Some(rung) => Plan::named(executor, &filter, rung, tuning)?,
            None => Plan::best(executor, &filter, tuning, allowed)?,
        };
        plans.insert(0, plan);
        allowed.bound = allowed.bound.before(filter.gain());
    }
    Ok(plans)
}

fn as_image<'a, T: Sample>(stored: &Stored<'a, T>, channels: usize) -> View<'a, T> {
    let [width, height] = stored.size;
    View { buffer: stored.buffer, size: [width * channels, height], pitch: width * channels }
}

fn as_plane<T: Sample>(image: &Stored<T>) -> Result<Plane> {
    let floats = (image.buffer as &dyn Any).downcast_ref::<Buffer<f32>>();
    Plane::wrap(floats.expect("only floats go unconverted").clone(), image.size, image.size[0])
}

#[cfg(test)]
mod tests {
    use std::any::TypeId;

    use sdk_common::{Compiler, memory};

    use super::*;
    use crate::precision::Demand;
    use crate::{Border, KERNELS};

    #[test]
    fn rows_makes_no_planes_while_a_row_of_the_filter_fits_its_line() {
        let device = sdk_common::default_device().unwrap();
        let executor = Executor::new(&Compiler::new(KERNELS), &device, &device.open().unwrap());
        let clipped = memory::upload(&executor.queue, &[0]).unwrap();
        let makes_planes = |width: usize| {
            let filter = Filter::new(width, 1, &vec![1.0; width]).unwrap();
            let steps = Steps { filters: vec![filter], border: Border::Reflect };
            let (layout, types) = (Layout::new([640, 480], 4), [TypeId::of::<u8>(); 2]);
            let demand = Demand { top: Some(255.0), most_error: Some(0.5) };
            let request =
                Request { layout, types, rung: Some(Rung::ROWS), allows_fft: false, demand };
            Route::build::<u8, u8>(&executor, &steps, request, &clipped).unwrap().makes_planes()
        };
        assert_eq!([128, 129].map(makes_planes), [false, true]);
    }
}
