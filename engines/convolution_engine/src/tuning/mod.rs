//! The launch shapes and build options, and the costs that `auto` compares. A kernel gets each number that it shares with
//! the host as a define, so the two cannot disagree.

mod blocks;
mod candidates;
mod rows;
pub(crate) mod tensor;

use engine_common::Recipe;
use sdk_common::{DeviceInfo, Error, Limits, Result};

use crate::filter::Matrix;
use crate::layout::Storage;
use crate::precision::LONGEST_PLAIN_SUM;
use crate::{Border, Size, Values};
pub(crate) use blocks::{blocked, separable};
pub(crate) use candidates::{problem, shaped};
pub(crate) use rows::{rows, separable_cpu};

/// What a [`Plan`](crate::Plan) is built for, besides its filter.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tuning {
    /// What the images hold. The default, [`Values::Any`], is right for all of them.
    pub values: Values,
    /// The work-group of the direct rungs, or `None` for their own choice.
    pub group: Option<Size>,
    /// What lies past the input's edge. The default is [`Border::Valid`].
    pub border: Border,
    /// The output size that the FFT rungs choose their tiles for. They are right at any other size too,
    /// but can be far slower on a much larger output.
    pub size: Size,
    /// The rows of a work-item's block, where a measurement has chosen them.
    pub(crate) rows: Option<usize>,
    /// Whether separable filters of several sizes should share one kernel, at some cost in speed.
    pub(crate) shares_builds: bool,
    /// The most terms that a kernel adds up without Kahan's summation.
    pub(crate) longest_plain_sum: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            values: Values::Any,
            group: None,
            border: Border::Valid,
            size: [2048; 2],
            rows: None,
            shares_builds: false,
            longest_plain_sum: LONGEST_PLAIN_SUM,
        }
    }
}

/// Each side that an FFT tile may have, and what one point of it costs in direct multiply-adds.
pub(crate) const FFT_COSTS_ON_GPU: &[(usize, f64)] =
    &[(256, 235.0), (512, 245.0), (1024, 270.0), (2048, 330.0)];
pub(crate) const FFT_COSTS_ON_CPU: &[(usize, f64)] =
    &[(64, 106.0), (128, 122.0), (256, 135.0), (512, 230.0), (1024, 400.0)];

/// With fewer multiply-adds for an output than this, the FFT's costs are higher on every device.
pub(crate) const FEWEST_TERMS_AUTO_FFT: usize = 144;

/// On a CPU, the direct sum of this many terms takes about as long as mending the FFT's result.
pub(crate) const MOST_TERMS_TO_REDO: usize = 300;

/// The cost of one multiply-add of `careful.cl` on a GPU, counted in multiply-adds of `blocked.cl`.
pub(crate) const CAREFUL_COST: f64 = 6.0;

/// The most scratch that the FFT takes. With less, a GPU idles between launches.
pub(crate) const FFT_SCRATCH_BYTES_ON_GPU: usize = 320 << 20;
pub(crate) const FFT_SCRATCH_BYTES_ON_CPU: usize = 64 << 20;

/// The size of a cell: the outputs of one work-item of `careful.cl` or `sparse.cl`. Those kernels
/// hold a row of a cell in a `float8`, so the width must be 8.
pub(crate) const CELL: Size = [8, 4];

/// The most weights that one launch of `careful.cl` or `sparse.cl` takes, so that no work-item runs
/// for long.
pub(crate) const CAREFUL_WEIGHTS: usize = 1 << 18;

/// The blocks of outliers in an average cell's window that `sparse.cl` sums in the time of one FFT.
pub(crate) const SPARSE_WINDOWS: usize = 8;

/// The pixels in a band for each compute unit. A band is the part of an image that goes through all
/// the kernels at once. On a CPU, its planes should stay in the cache, but give every core a share.
pub(crate) const BAND_PIXELS_PER_CORE: usize = 1 << 19;
/// The most pixels that a band aims for, however many compute units there are. A route with no
/// intermediate planes aims for twice as many.
pub(crate) const MOST_BAND_PIXELS: usize = 1 << 22;

/// An image narrower than this is transposed, so that its rows are long enough to fill a vector.
pub(crate) const NARROW: usize = 32;
/// A narrow image with fewer rows than this is not transposed. It is too small to repay the builds.
pub(crate) const TALL: usize = 1024;

/// The longest that a launch is planned to last. A desktop resets its GPU if a launch takes two
/// seconds.
const LAUNCH_SECONDS: f64 = 0.5;
/// The multiply-adds per second that a compute unit of a slow device is assumed to do with
/// `double.cl`, when launches are planned.
pub(crate) const SLOW_RATE: f64 = 0.2e9;
/// The multiply-adds per second that a compute unit of a slow device is assumed to do with the other
/// direct kernels, when launches are planned.
pub(crate) const TUNED_RATE: f64 = 2e9;

/// The tallest filter for the kernels that unroll their loop over the filter's rows.
const MAX_UNROLLED_HEIGHT: usize = 255;
/// The longest side of a separable filter that one kernel applies in both directions.
const MAX_ONE_PASS_SIDE: usize = 65;
/// The sides that a GPU's separable filters are padded to, where they share builds.
pub(crate) const SHARED_SIDES: [usize; 3] = [17, 33, MAX_ONE_PASS_SIDE];

/// The bytes to leave for a kernel's other arguments when its weights are passed by value.
const OTHER_ARGUMENT_BYTES: usize = 128;

/// What a direct kernel is built for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Task {
    pub filter: Size,
    /// The multiply-adds of one output.
    pub terms: usize,
    /// Whether a sum is long enough to need Kahan's summation.
    pub has_long_sums: bool,
    /// Whether NaN and infinity must be kept from weights that are zero or tiny.
    pub has_tiny_weights: bool,
    /// Whether the weights may be passed by value, as a kernel argument. Only NVIDIA's compiler
    /// does well with such an argument. Other compilers copy the weights for each work-item.
    pub may_pass_by_value: bool,
    /// How the input and the output are stored. Every rung but `rows` needs planes of floats.
    pub storage: Storage,
    /// Whether `rows` counts the float results that are NaN or infinite.
    pub counts_non_finite: bool,
    pub tuning: Tuning,
}

/// How a direct kernel is built and launched.
#[derive(Debug)]
pub(crate) struct Shape {
    pub recipe: Recipe,
    /// The outputs of one work-group.
    pub outputs: Size,
    pub weights_by_value: bool,
}

impl AsRef<Recipe> for Shape {
    fn as_ref(&self) -> &Recipe {
        &self.recipe
    }
}

impl Task {
    /// `matrices` holds the one matrix that the kernel applies, or a separable filter's row and
    /// column.
    pub fn new(device: &DeviceInfo, matrices: &[&Matrix], tuning: Tuning) -> Self {
        let has_tiny_weights = matrices.iter().any(|matrix| matrix.has_tiny_weights());
        Self {
            filter: [0, 1].map(|axis| matrices.iter().map(|matrix| matrix.size[axis]).product()),
            terms: matrices.iter().map(|matrix| matrix.weights.len()).sum(),
            has_long_sums: matrices
                .iter()
                .any(|matrix| matrix.weights.len() > tuning.longest_plain_sum),
            counts_non_finite: false,
            has_tiny_weights: has_tiny_weights && tuning.values == Values::Any,
            may_pass_by_value: device.has_extension("cl_nv_compiler_options"),
            storage: Storage::PLANES,
            tuning,
        }
    }

    fn group(&self, wanted: Size, limits: &Limits) -> Size {
        self.tuning.group.unwrap_or_else(|| limits.fit_group(wanted))
    }

    /// A shape with the options that every direct kernel takes. `block` is a work-item's outputs.
    fn shape(&self, file: &'static str, group: Size, block: Size, limits: &Limits) -> Shape {
        let mut options = format!("-D LONG_SUMS={}", u8::from(self.has_long_sums));
        if self.has_tiny_weights {
            options += " -D TINY_WEIGHT=0x1p-52f";
        }
        // The weights go to global memory if they might not fit constant memory. No kernel's layout
        // takes more than twice the filter's rows, each padded to whole quads.
        if 8 * self.terms.max(self.filter[1] * 4) > limits.constant_bytes {
            options += " -D FILTER_SPACE=global";
        }
        let recipe = Recipe { file, kernels: &["convolve"], options, group };
        let outputs = [group[0] * block[0], group[1] * block[1]];
        Shape { recipe, outputs, weights_by_value: false }
    }

    /// A direct kernel's shape, with the border as one more define.
    fn tuned_shape(&self, file: &'static str, group: Size, block: Size, limits: &Limits) -> Shape {
        self.shape(file, group, block, limits).with(&border_option(self.tuning.border))
    }

    fn passes_by_value(&self, quads: usize, limits: &Limits) -> bool {
        self.may_pass_by_value && 16 * quads + OTHER_ARGUMENT_BYTES <= limits.parameter_bytes
    }

    fn require_unrollable(&self) -> Result<()> {
        match self.filter[1] <= MAX_UNROLLED_HEIGHT {
            true => Ok(()),
            false => refuse(format!("takes at most {MAX_UNROLLED_HEIGHT} filter rows")),
        }
    }

    fn require_one_pass(&self) -> Result<()> {
        match self.filter[0].max(self.filter[1]) <= MAX_ONE_PASS_SIDE {
            true => Ok(()),
            false => refuse(format!("one pass takes at most {MAX_ONE_PASS_SIDE} a side")),
        }
    }
}

impl Shape {
    fn with(mut self, options: &str) -> Self {
        self.recipe.options = format!("{} {options}", self.recipe.options).trim().into();
        self
    }

    fn with_filter_size(self, task: &Task) -> Self {
        let [width, height] = task.filter;
        self.with(&format!("-D FILTER_WIDTH={width} -D FILTER_HEIGHT={height}"))
    }

    fn with_group(self) -> Self {
        let [x, y] = self.recipe.group;
        self.with(&format!("-D GROUP_X={x} -D GROUP_Y={y}"))
    }

    fn with_quads(self, task: &Task, quads: usize, limits: &Limits) -> Self {
        match task.passes_by_value(quads, limits) {
            true => Self { weights_by_value: true, ..self }
                .with(&format!("-D WEIGHTS_BY_VALUE -D WEIGHT_QUADS={quads}")),
            false => self,
        }
    }
}

fn refuse<T>(why: String) -> Result<T> {
    Err(Error::Unavailable(why))
}

fn border_option(border: Border) -> String {
    format!("-D BORDER_{}", format!("{border:?}").to_uppercase())
}

/// How many pieces of work, of `cost` multiply-adds each, one launch may have.
pub(crate) fn per_launch(cost: usize, rate: f64, limits: &Limits) -> usize {
    let per_unit = (LAUNCH_SECONDS * rate / cost as f64) as usize;
    per_unit.max(1).saturating_mul(limits.compute_units)
}

pub(crate) fn careful(task: &Task, is_cpu: bool, limits: &Limits) -> Shape {
    let group = limits.fit_group([if is_cpu { 1 } else { 64 }, 1]);
    let shape = task.shape("careful.cl", group, CELL, limits);
    shape.with(&cell_options()).with(&border_option(task.tuning.border))
}

pub(crate) fn sparse(border: Border, is_cpu: bool, limits: &Limits) -> Recipe {
    let options = format!("{} {}", cell_options(), border_option(border));
    let group = limits.fit_group([if is_cpu { 1 } else { 64 }, 1]);
    Recipe { file: "sparse.cl", kernels: &["survey", "mend"], options, group }
}

pub(crate) fn double(border: Border, is_cpu: bool, limits: &Limits) -> Recipe {
    let group = limits.fit_group([if is_cpu { 16 } else { 64 }, 1]);
    Recipe { file: "double.cl", kernels: &["convolve"], options: border_option(border), group }
}

fn cell_options() -> String {
    format!("-D CELL_WIDTH={} -D CELL_HEIGHT={}", CELL[0], CELL[1])
}

/// The work-items in a group of `convert.cl`, and the values that each of them moves.
pub(crate) fn convert_shape(is_cpu: bool, limits: &Limits) -> [usize; 2] {
    if is_cpu { [1, 8192] } else { [limits.fit_group([128])[0], 8] }
}

/// With `is_turned`, the distance between a plane's neighbours depends on the image's width, and so
/// is an argument. Otherwise it is a constant, which lets a CPU's compiler use vectors.
pub(crate) fn convert([group, run]: [usize; 2], storage: Storage, is_turned: bool) -> Recipe {
    let step = if is_turned { "stored_step".into() } else { storage.channels.to_string() };
    let options = format!("-D GROUP={group} -D RUN={run} {} -D STEP={step}", type_options(storage));
    Recipe { file: "convert.cl", kernels: &["unpack", "pack"], options, group: [group, 1] }
}

fn type_options(Storage { input, output, top, .. }: Storage) -> String {
    let top = top.map(|top| format!(" -D TOP={top:?}f")).unwrap_or_default();
    format!("-D Input={input} -D Output={output}{top}")
}

pub(crate) fn fft_cpu(side: usize, border: Border, limits: &Limits) -> Recipe {
    // A small transform's complex points take half of the registers. Larger ones mean fewer steps in
    // all, so each step must prefetch more cache lines.
    let [radix, fetches] = if rows::has_many_registers(limits) { [8, 5] } else { [4, 1] };
    // The last stage has no twiddle factors, so it may be twice as large.
    let mut last_radix = side;
    while last_radix > 2 * radix {
        last_radix /= radix;
    }
    let options = format!(
        "-D SIZE={side} -D RADIX={radix} -D LAST_RADIX={last_radix} -D FETCHES={fetches} \
         -D LANES={} -D CHANNELS=1 {} {}",
        rows::lanes(limits),
        type_options(Storage::PLANES),
        border_option(border)
    );
    Recipe { file: "fft_cpu.cl", kernels: &["make_spectrum", "convolve"], options, group: [1, 1] }
}

/// The recipe for `fft.cl`, whose work-group is `parts` x `lines`. A group transforms `lines` lines
/// of a tile at once, and `parts` work-items share each line, with 16 points each.
pub(crate) fn fft(side: usize, border: Border, limits: &Limits) -> Result<Recipe> {
    let parts = side / 16;
    let require = |lines: usize| {
        let local_bytes = 8 * (lines * (side + 16) + 16 + 1);
        limits.require_group(&[parts, lines], local_bytes)?;
        limits.require_group(&[lines, parts], local_bytes)
    };
    let mut lines = 256 / parts;
    while lines > 1 && require(lines).is_err() {
        lines /= 2;
    }
    require(lines)?;
    let kernels = &["make_spectrum", "forward_rows", "filter_columns", "inverse_rows"];
    let (radix, border) = (side / 256, border_option(border));
    let options = format!("-D SIZE={side} -D RADIX={radix} -D LINES={lines} {border}");
    Ok(Recipe { file: "fft.cl", kernels, options, group: [parts, lines] })
}
