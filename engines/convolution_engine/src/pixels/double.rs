//! Filtering in double precision, with `double.cl`. The host converts one channel of one piece of
//! the image at a time, and the device runs each of the filters' matrices on it.

use ocl::prm::Int2;
use ocl::{Buffer, Kernel};
use sdk_common::{Error, Result, memory};

use super::reach::{self, Rect, Steps, shifted};
use super::{Layout, Sample, zeroed};
use crate::Size;
use crate::executor::Executor;
use crate::filter::Matrix;
use crate::launch::{self, int2};
use crate::scratch::Scratch;
use crate::tuning;

/// The outputs of one work-item, which the kernel holds in a `double8`.
const OUTPUTS_PER_ITEM: usize = 8;

pub(crate) struct Double {
    executor: Executor,
    steps: Steps,
    kernel: Kernel,
    group: usize,
    /// The weights of each matrix, in the order in which the matrices run.
    weights: Vec<Buffer<f64>>,
    /// Each launch reads one of these two buffers and writes the other.
    planes: [Scratch<f64>; 2],
}

impl Double {
    pub fn is_possible(executor: &Executor) -> bool {
        executor.device.has_doubles()
    }

    pub fn build(executor: &Executor, steps: &Steps) -> Result<Self> {
        if !Self::is_possible(executor) {
            return Err(Error::Unavailable(format!(
                "an accurate result needs double precision, which {} does not have",
                executor.device.name
            )));
        }
        let (program, recipe) =
            executor.build(|limits| Ok(tuning::double(steps.border, executor.is_cpu(), limits)))?;
        let mut builder = executor.kernel(&program, "convolve");
        builder.arg_named("input", None::<&Buffer<f64>>).arg_named("input_size", Int2::zero());
        builder.arg_named("output", None::<&Buffer<f64>>).arg_named("output_size", Int2::zero());
        builder.arg_named("origin", Int2::zero());
        builder.arg_named("filter", None::<&Buffer<f64>>).arg_named("filter_size", Int2::zero());
        let matrices = steps.filters.iter().flat_map(|filter| &filter.exact);
        let weights = matrices.map(|matrix| memory::upload(&executor.queue, &matrix.weights));
        Ok(Self {
            executor: executor.clone(),
            steps: steps.clone(),
            kernel: builder.build()?,
            group: recipe.group[0],
            weights: weights.collect::<Result<_>>()?,
            planes: [Scratch::new(executor), Scratch::new(executor)],
        })
    }

    /// Filters `input` into `output`. Returns the number of results that the output's type cannot hold.
    pub fn run<I: Sample, O: Sample>(
        &mut self,
        input: &[I],
        layout: Layout,
        output: &mut [O],
    ) -> Result<usize> {
        let output_size = self.steps.output_size(layout.size)?;
        let limits = &self.executor.device.limits;
        let most = limits.buffer_bytes.min(limits.memory_bytes / 4) / size_of::<f64>();
        let sizes = [tuning::MOST_BAND_PIXELS, most];
        let mut clipped = 0;
        for piece in self.steps.cut(&reach::whole(output_size), layout.size, sizes, 1)? {
            let rects = self.steps.rects(layout.size, &piece)?;
            for channel in 0..layout.channels {
                let results = if layout.alpha == Some(channel) {
                    let centre = self.steps.first_centre().map(|at| at as isize);
                    gather(input, layout, channel, &shifted(&piece, centre))?
                } else {
                    self.filter(&gather(input, layout, channel, &rects[0])?, &rects)?
                };
                clipped += scatter(&results, layout, channel, &piece, output, output_size[0]);
            }
        }
        Ok(clipped)
    }

    /// Takes `pixels`, which fill the first of `rects`, through every filter. The result fills the last.
    fn filter(&mut self, pixels: &[f64], rects: &[Rect]) -> Result<Vec<f64>> {
        let mut input = (self.planes[0].holding(pixels)?, reach::size_of(&rects[0]));
        let mut launches = 0;
        for (index, filter) in self.steps.filters.iter().enumerate() {
            let wanted_size = reach::size_of(&rects[index + 1]);
            let wanted_origin = self.steps.origin(index, &rects[index + 1], &rects[index]);
            for (pass, matrix) in filter.exact.iter().enumerate() {
                // A separable filter's first matrix works along x alone, and its second along y.
                let is_along = |axis: usize| filter.exact.len() == 1 || axis == pass;
                let size = [0, 1]
                    .map(|axis| if is_along(axis) { wanted_size[axis] } else { input.1[axis] });
                let origin =
                    [0, 1].map(|axis| if is_along(axis) { wanted_origin[axis] as i32 } else { 0 });
                let output = (self.planes[(launches + 1) % 2].buffer(size[0] * size[1])?, size);
                self.kernel.set_arg("origin", Int2::from(origin))?;
                self.kernel.set_arg("filter", &self.weights[launches])?;
                self.launch(&input, matrix, &output)?;
                (input, launches) = (output, launches + 1);
            }
        }
        let (buffer, [width, height]) = input;
        let mut results = zeroed(width * height)?;
        memory::read(&buffer, &mut results)?;
        Ok(results)
    }

    fn launch(
        &self,
        (input, input_size): &(Buffer<f64>, Size),
        matrix: &Matrix<f64>,
        (output, output_size): &(Buffer<f64>, Size),
    ) -> Result<()> {
        self.kernel.set_arg("input", input)?;
        self.kernel.set_arg("input_size", int2(*input_size))?;
        self.kernel.set_arg("output", output)?;
        self.kernel.set_arg("output_size", int2(*output_size))?;
        self.kernel.set_arg("filter_size", int2(matrix.size))?;

        let items = output_size[0].div_ceil(OUTPUTS_PER_ITEM) * output_size[1];
        let group_cost = self.group * OUTPUTS_PER_ITEM * matrix.weights.len();
        let groups =
            tuning::per_launch(group_cost, tuning::SLOW_RATE, &self.executor.device.limits);
        let most = groups.saturating_mul(self.group);
        for first in (0..items).step_by(most) {
            let count = most.min(items - first);
            // SAFETY: the kernel stays within the two sizes, which the buffers have room for.
            unsafe { launch::start("double", &self.kernel, [first], [count], [self.group])? }
                .wait_for()?;
        }
        Ok(())
    }
}

/// One channel of `rect`. A rectangle that runs past an edge continues from the opposite edge.
fn gather<I: Sample>(image: &[I], layout: Layout, channel: usize, rect: &Rect) -> Result<Vec<f64>> {
    let (Layout { size: [width, height], channels, .. }, [columns, rows]) = (layout, rect);
    let mut plane = zeroed(columns.len() * rows.len())?;
    for (line, y) in plane.chunks_mut(columns.len()).zip(rows.clone()) {
        let row = &image[y.rem_euclid(height as isize) as usize * width * channels..];
        let sources = reach::runs(columns, width).into_iter().flat_map(|(_, run)| run);
        line.iter_mut()
            .zip(sources)
            .for_each(|(value, x)| *value = row[x * channels + channel].into());
    }
    Ok(plane)
}

/// Stores `results` in one channel of `rect`, in an image that is `width` pixels wide. Returns the
/// number of them that were clipped.
fn scatter<O: Sample>(
    results: &[f64],
    Layout { channels, divisor, .. }: Layout,
    channel: usize,
    [columns, rows]: &Rect,
    image: &mut [O],
    width: usize,
) -> usize {
    let lines = image.chunks_mut(width * channels).skip(rows.start as usize);
    let mut clipped = 0;
    for (line, results) in lines.zip(results.chunks(columns.len())) {
        let places =
            line[columns.start as usize * channels + channel..].iter_mut().step_by(channels);
        for (place, result) in places.zip(results) {
            let is_clipped;
            (*place, is_clipped) = O::nearest(result / f64::from(divisor));
            clipped += usize::from(is_clipped);
        }
    }
    clipped
}
