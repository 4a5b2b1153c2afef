//! The host reference, in `f64`, and how far from it a correct result may lie. The reference has
//! its own code for borders, and uses a filter's weights as they were given, not as the engine has
//! separated them.

mod sums;
mod transform;

use std::ops::Range;

use rayon::prelude::*;
use sdk_common::Result;
use sdk_common::verify::{self, Check};

use crate::filter::Matrix;
use crate::tuning::tensor::Band;
use crate::{Border, Filter, Layout, Rung, Sample, Size, Values};
use sums::Problem;

/// The largest relative error of one `f32` operation.
const ROUNDING: f64 = f32::EPSILON as f64 / 2.0;

/// The most error, counted in [`ROUNDING`]s, that comes from rounding a filter's weights to `f32`
/// and separating them into a row and a column.
const WEIGHT_ROUNDINGS: f64 = 10.0;

/// The FFT's working error bound, counted in [`ROUNDING`]s of the largest possible output.
const FFT_ROUNDINGS: f64 = 64.0;

/// The error bound that `auto` keeps for a float output, as a fraction of the sum of that output's
/// products' magnitudes.
const AUTO_TOLERANCE: f64 = 1e-3;

/// The outputs that are checked at a time, so that a large image needs little more memory.
const BAND_PIXELS: usize = 1 << 22;

/// The right answer for some rows of the output.
#[derive(Debug)]
pub struct Expected {
    values: Vec<f64>,
    /// Each output's sum of |weight * pixel|. `None` if no pixel or weight is negative, since
    /// `values` then holds the same sums.
    magnitudes: Option<Vec<f64>>,
    filters: f64,
    /// The roundings in one output's sums, as the device separates the filters and as they were given.
    terms: f64,
    exact_terms: f64,
    largest_possible: f64,
    /// The most error of the `tensor` rung, as a fraction of the sum of the products' magnitudes.
    tensor_error: f64,
    /// The most that an output loses if every pixel, weight and product below 2^-126 counts as zero.
    underflow: f64,
}

/// The right answer for the whole of `image`.
///
/// # Errors
///
/// If the sizes do not fit each other.
pub fn expect(image: &[f32], size: Size, filter: &Filter, border: Border) -> Result<Expected> {
    Layout::new(size, 1).require_len(image, size)?;
    let [_, height] = border.output_size(size, filter)?;
    let channel = Channel::new(image, Layout::new(size, 1), 0);
    channel.expect(std::slice::from_ref(filter), border, 0..height, true)
}

/// Checks `actual` a band of rows at a time, so that a large image needs little more memory.
///
/// # Errors
///
/// If the sizes do not fit each other.
pub fn check(
    image: &[f32],
    size: Size,
    filter: &Filter,
    border: Border,
    rung: Rung,
    actual: &[f32],
) -> Result<Check> {
    let layout = Layout::new(size, 1);
    layout.require_len(image, size)?;
    layout.require_len(actual, border.output_size(size, filter)?)?;
    check_pixels(image, layout, std::slice::from_ref(filter), border, rung, false, actual)
}

/// Checks `output` a band of rows at a time, for pixels of any stored type and for several filters.
/// Mismatches are counted channel by channel.
pub(crate) fn check_pixels<I: Sample, O: Sample>(
    input: &[I],
    layout: Layout,
    filters: &[Filter],
    border: Border,
    rung: Rung,
    is_auto: bool,
    output: &[O],
) -> Result<Check> {
    let [width, _] =
        filters.iter().try_fold(layout.size, |size, filter| border.output_size(size, filter))?;
    let apron: usize = filters.iter().map(|filter| filter.size()[1]).sum();
    let band_rows = (BAND_PIXELS / layout.size[0]).max(apron);
    let unfiltered: Vec<_> = filters.iter().map(Filter::identity_of_its_size).collect();

    let mut check = Check::default();
    for index in 0..layout.channels {
        let channel = Channel::new(input, layout, index);
        let filters = if layout.alpha == Some(index) { &unfiltered } else { filters };
        for (number, band) in output.chunks(band_rows * width * layout.channels).enumerate() {
            let mut actual = sdk_common::memory::zeros(band.len() / layout.channels)?;
            let stored = band[index..].iter().step_by(layout.channels);
            actual.iter_mut().zip(stored).for_each(|(value, &stored)| *value = stored);
            let rows = number * band_rows..number * band_rows + actual.len() / width;
            let expected = channel.expect(filters, border, rows, rung != Rung::DOUBLE)?;
            let expected = expected.divided_by(layout.divisor);
            check = check.and(match O::TOP {
                Some(top) => expected.check_levels(&actual, rung, is_auto, top.into()),
                None if is_auto && layout.is_rounded_later => {
                    expected.check_floats(&actual, |_| 0.5)
                }
                None => {
                    expected.check_floats(&actual, |i| expected.tolerance::<O>(i, rung, is_auto))
                }
            });
        }
    }
    Ok(check)
}

impl Expected {
    /// Compares every element of what `rung` gave.
    ///
    /// A direct sum of n products, added in any order, is off by at most n roundings of the sum of
    /// the products' magnitudes. The FFT's error is spread evenly, so its tolerance is relative to
    /// the largest possible output. The tolerance of `paired` is also relative to the largest
    /// possible output, and allows for terms that are three times as large before they cancel.
    /// `tensor` keeps only 16 bits of each factor.
    pub fn check(&self, actual: &[f32], rung: Rung) -> Check {
        self.check_floats(actual, |i| self.tolerance::<f32>(i, rung, false))
    }

    /// Compares every element as [`check`](Self::check) does, for a rung that `auto` chose. Each
    /// output must then also be within a thousandth of the sum of its products' magnitudes.
    pub fn check_auto(&self, actual: &[f32], rung: Rung) -> Check {
        self.check_floats(actual, |i| self.tolerance::<f32>(i, rung, true))
    }

    /// The right values, row by row.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    fn magnitude(&self, i: usize) -> f64 {
        self.magnitudes.as_ref().unwrap_or(&self.values)[i]
    }

    fn tolerance<O: Sample>(&self, i: usize, rung: Rung, is_auto: bool) -> f64 {
        let direct = (self.terms + self.filters * WEIGHT_ROUNDINGS) * ROUNDING;
        let spread = self.filters * FFT_ROUNDINGS * ROUNDING * self.largest_possible;
        let bound = match rung {
            // Some sums may still be computed directly: those of another filter, or of a cell
            // that was recomputed.
            _ if rung.is_fft() && is_auto => spread + direct * self.magnitude(i),
            _ if rung.is_fft() => spread,
            // The reference's own error is as large as the device's, and an `f32` output is rounded.
            Rung::DOUBLE => {
                let stored = if size_of::<O>() == size_of::<f32>() { ROUNDING } else { 0.0 };
                (self.exact_terms * f64::EPSILON + stored) * self.magnitude(i)
            }
            Rung::TENSOR => self.tensor_error * self.magnitude(i),
            Rung::PAIRED => 3.0 * direct * self.largest_possible,
            _ => direct * self.magnitude(i),
        };
        self.underflow + if is_auto { bound.min(AUTO_TOLERANCE * self.magnitude(i)) } else { bound }
    }

    fn check_floats<O: Sample>(&self, actual: &[O], tolerance: impl Fn(usize) -> f64) -> Check {
        // The image's own NaN and infinity must reach exactly the same outputs.
        verify::each(actual, &self.values, |i| match (self.values[i], actual[i].into()) {
            (value, actual) if value.is_nan() => f64::is_nan(actual),
            (value, _) if !O::nearest(value).0.is_finite() => actual[i] == O::nearest(value).0,
            (value, actual) => actual.is_finite() && (actual - value).abs() <= tolerance(i),
        })
    }

    /// Compares integer outputs from 0 to `top`. With `auto`, each must be within one level. For a
    /// named rung, rounding to an integer adds half a level to that rung's tolerance.
    fn check_levels<O: Sample>(&self, actual: &[O], rung: Rung, is_auto: bool, top: f64) -> Check {
        verify::each(actual, &self.values, |i| {
            let (value, actual): (f64, f64) = (self.values[i], actual[i].into());
            if !value.is_finite() {
                return actual == if value > 0.0 { top } else { 0.0 };
            }
            let slack = if is_auto { 0.5 } else { self.tolerance::<O>(i, rung, false) };
            let [low, high] = [value - slack, value + slack].map(|value| value.clamp(0.0, top));
            (low - 0.5..=high + 0.5).contains(&actual)
        })
    }

    fn divided_by(mut self, divisor: f32) -> Self {
        let all = self.values.iter_mut().chain(self.magnitudes.iter_mut().flatten());
        all.chain([&mut self.largest_possible, &mut self.underflow])
            .for_each(|value| *value /= f64::from(divisor));
        self
    }
}

/// One channel of an image.
struct Channel<'a, T> {
    image: &'a [T],
    layout: Layout,
    index: usize,
    largest: f64,
    has_negatives: bool,
}

impl<'a, T: Sample> Channel<'a, T> {
    fn new(image: &'a [T], layout: Layout, index: usize) -> Self {
        let values =
            || image.par_chunks(layout.channels).map(|pixel| -> f64 { pixel[index].into() });
        let largest =
            values().map(f64::abs).filter(|value| value.is_finite()).reduce(|| 0.0, f64::max);
        Self { image, layout, index, largest, has_negatives: values().any(|value| value < 0.0) }
    }

    fn expect(
        &self,
        filters: &[Filter],
        border: Border,
        rows: Range<usize>,
        may_transform: bool,
    ) -> Result<Expected> {
        let Layout { size, channels, .. } = self.layout;
        let pixel = |x: usize, y: usize| -> f64 {
            self.image[(y * size[0] + x) * channels + self.index].into()
        };
        let matrices = || filters.iter().flat_map(|filter| &filter.exact);
        let has_negatives = self.has_negatives
            || matrices().flat_map(|matrix| &matrix.weights).any(|&weight| weight < 0.0);
        let solve = |of_magnitudes| {
            Problem { filters, border, of_magnitudes, may_transform }.solve(
                size,
                pixel,
                rows.clone(),
            )
        };
        let passes = filters.iter().flat_map(|filter| filter.passes_for(Values::Finite));
        let bands = passes.filter_map(|matrix| Band::for_filter(matrix.size).ok());
        let exact_terms = matrices().map(|matrix| matrix.weights.len() + 2).sum::<usize>() as f64;
        let tiny = f64::from(f32::MIN_POSITIVE);
        let weights = matrices().flat_map(|matrix| &matrix.weights).map(|weight| weight.abs());
        let tiny_weights: f64 = weights.filter(|&weight| weight < tiny).sum();
        let most_gain: f64 = matrices().map(|matrix| matrix.gain().max(1.0)).product();
        Ok(Expected {
            exact_terms,
            underflow: (exact_terms * tiny + tiny_weights * self.largest) * most_gain,
            tensor_error: bands.map(Band::error).sum(),
            values: solve(false)?,
            magnitudes: has_negatives.then(|| solve(true)).transpose()?,
            filters: filters.len() as f64,
            terms: filters.iter().map(Filter::multiply_adds).sum::<usize>() as f64,
            largest_possible: self.largest * matrices().map(Matrix::gain).product::<f64>(),
        })
    }
}
