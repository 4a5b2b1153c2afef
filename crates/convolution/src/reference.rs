//! The host reference, in `f64`, and how far from it a correct `f32` result may lie.
//! It shares nothing with the device's path: not the borders, and not the separation.

use std::ops::Range;

use rayon::prelude::*;
use sdk_common::Result;
use sdk_common::verify::{self, Check};

use crate::filter::Matrix;
use crate::plane::require_size;
use crate::{Border, Filter, Rung, Size};

/// The most that one `f32` operation is off by, relative to its result.
const ROUNDING: f64 = f32::EPSILON as f64 / 2.0;

/// Rounding and separating the weights costs up to this many roundings.
const WEIGHT_ROUNDINGS: f64 = 10.0;

/// The FFT's bound, in roundings of the largest possible output: two for each of the 32 radix-2
/// stages there and back.
const FFT_ROUNDINGS: f64 = 64.0;

/// The right answer for some rows of the output.
pub struct Expected {
    values: Vec<f64>,
    /// Each output's sum of |weight * pixel|, where that is not the value itself.
    magnitudes: Option<Vec<f64>>,
    terms: f64,
    largest_possible: f64,
}

/// The right answer for the whole of `image`.
pub fn expect(image: &[f32], size: Size, filter: &Filter, border: Border) -> Result<Expected> {
    require_size(image, size)?;
    let [_, height] = border.output_size(size, filter)?;
    Ok(expect_rows(image, size, filter, border, 0..height, largest(image)))
}

/// Checks `actual` a band of rows at a time, so that a large image needs little more memory.
pub fn check(
    image: &[f32],
    size: Size,
    filter: &Filter,
    border: Border,
    rung: Rung,
    actual: &[f32],
) -> Result<Check> {
    require_size(image, size)?;
    let output @ [width, _] = border.output_size(size, filter)?;
    require_size(actual, output)?;
    let (band, largest) = (((1 << 22) / width).max(filter.size()[1]), largest(image));
    let checks = actual.chunks(band * width).enumerate().map(|(index, part)| {
        let rows = index * band..index * band + part.len() / width;
        expect_rows(image, size, filter, border, rows, largest).check(part, rung)
    });
    Ok(checks.fold(Check::default(), Check::and))
}

impl Expected {
    /// Compares every element of what `rung` gave.
    ///
    /// A direct sum of n products is within n roundings of the sum of their magnitudes, in any
    /// order. The FFT's error is spread evenly, so it goes by the largest possible output. So
    /// does that of `paired`, whose terms can be three times as large before they cancel.
    pub fn check(&self, actual: &[f32], rung: Rung) -> Check {
        let magnitudes = self.magnitudes.as_ref().unwrap_or(&self.values);
        // A device may flush each tiny product to zero.
        let flushed = self.terms * f64::from(f32::MIN_POSITIVE);
        let direct = (self.terms + WEIGHT_ROUNDINGS) * ROUNDING;
        let tolerance = |i: usize| match rung {
            _ if rung.is_fft() => FFT_ROUNDINGS * ROUNDING * self.largest_possible + flushed,
            Rung::PAIRED => 3.0 * direct * self.largest_possible + flushed,
            _ => direct * magnitudes[i] + flushed,
        };
        if self.values.iter().all(|&value| (value as f32).is_finite()) {
            return verify::within(actual, &self.values, tolerance);
        }
        // The image itself has NaN or infinity, which must reach exactly the same outputs.
        verify::each(actual, &self.values, |i| match self.values[i] {
            value if value.is_nan() => actual[i].is_nan(),
            value if (value as f32).is_infinite() => actual[i] == value as f32,
            value => (f64::from(actual[i]) - value).abs() <= tolerance(i),
        })
    }
}

fn largest(image: &[f32]) -> f64 {
    image.par_iter().map(|pixel| pixel.abs()).reduce(|| 0.0, f32::max).into()
}

fn expect_rows(
    image: &[f32],
    size: Size,
    filter: &Filter,
    border: Border,
    rows: Range<usize>,
    largest: f64,
) -> Expected {
    let [filter_width, filter_height] = filter.size();
    let ([left, top], width) = match border {
        Border::Valid => ([0, 0], size[0]),
        _ => (filter.centre().map(|centre| centre as isize), size[0] + filter_width - 1),
    };
    let columns: Vec<_> = (0..width).map(|x| inside(x as isize - left, size[0], border)).collect();
    let padded_row = |y: usize| {
        let row = inside(y as isize - top, size[1], border);
        let pixel =
            |x: &Option<usize>| row.zip(*x).map_or(0.0, |(y, x)| image[y * size[0] + x].into());
        columns.iter().map(pixel).collect()
    };
    let padded: Vec<Vec<f64>> =
        (rows.start..rows.end + filter_height - 1).into_par_iter().map(padded_row).collect();

    let run = |rows, map| {
        filter.given.iter().fold(rows, |rows, matrix| correlate(rows, matrix, map)).concat()
    };
    let has_negatives = padded.iter().flatten().any(|&pixel| pixel < 0.0)
        || filter.given.iter().flat_map(|matrix| &matrix.weights).any(|&weight| weight < 0.0);
    let absolute = |row: &Vec<f64>| row.iter().map(|pixel| pixel.abs()).collect();
    Expected {
        magnitudes: has_negatives
            .then(|| run(padded.iter().map(absolute).collect(), f64::abs as fn(f64) -> f64)),
        values: run(padded, |weight| weight),
        terms: filter.multiply_adds() as f64,
        largest_possible: largest * filter.given.iter().map(Matrix::gain).product::<f64>(),
    }
}

/// Steps back into the image, one crossing of an edge at a time.
fn inside(mut place: isize, len: usize, border: Border) -> Option<usize> {
    let last = len as isize - 1;
    while place < 0 || place > last {
        let (edge, outwards) = if place < 0 { (0, -1) } else { (last, 1) };
        place = match border {
            Border::Constant | Border::Valid => return None,
            Border::Nearest => edge,
            Border::Mirror if last == 0 => edge,
            Border::Mirror => 2 * edge - place,
            Border::Reflect => 2 * edge - place + outwards,
            Border::Wrap => place - outwards * len as isize,
        };
    }
    Some(place as usize)
}

/// The valid region, with each weight passed through `map`.
fn correlate(rows: Vec<Vec<f64>>, matrix: &Matrix, map: fn(f64) -> f64) -> Vec<Vec<f64>> {
    /// Outputs at a time, few enough to stay in the first-level cache.
    const STRETCH: usize = 512;
    // Each row's weights with their places. Zeros are left out, so NaN under one has no effect.
    let terms_of = |row: &[f32]| {
        (0..).zip(row).filter(|(_, w)| **w != 0.0).map(|(x, &w)| (x, map(w.into()))).collect()
    };
    let terms: Vec<Vec<(usize, f64)>> = matrix.rows().map(terms_of).collect();
    let output_row = |window: &[Vec<f64>]| {
        let mut sums = vec![0.0; window[0].len() + 1 - matrix.size[0]];
        for (index, stretch) in sums.chunks_mut(STRETCH).enumerate() {
            for (pixels, weights) in window.iter().zip(&terms) {
                add_products(stretch, &pixels[index * STRETCH..], weights);
            }
        }
        sums
    };
    rows.par_windows(matrix.size[1]).map(output_row).collect()
}

/// Four terms at a time, so that each sum is read and written less often.
fn add_products(sums: &mut [f64], pixels: &[f64], terms: &[(usize, f64)]) {
    let (fours, rest) = terms.as_chunks::<4>();
    for four in fours {
        let [a, b, c, d] = four.map(|(x, _)| &pixels[x..x + sums.len()]);
        let [p, q, r, s] = four.map(|(_, weight)| weight);
        for (sum, (((a, b), c), d)) in sums.iter_mut().zip(a.iter().zip(b).zip(c).zip(d)) {
            *sum += p * a + q * b + r * c + s * d;
        }
    }
    for &(x, weight) in rest {
        sums.iter_mut().zip(&pixels[x..]).for_each(|(sum, pixel)| *sum += weight * pixel);
    }
}
