//! The reference's sums of products, computed from the definition of a correlation.

use std::ops::Range;

use rayon::prelude::*;
use sdk_common::{Result, memory};

use super::transform;
use crate::{Border, Filter, Size};

/// The outputs that are summed at a time: few enough to stay in the first-level cache.
const STRETCH: usize = 1024;
/// The outputs that are recomputed together, if any is too small for the transform to be accurate.
const SHORT_STRETCH: usize = 64;

/// An image narrower than this is transposed, so that the inner loops are long.
const NARROW: usize = 32;

/// A pass uses the Fourier transform only if it has more weights than this.
const MANY_WEIGHTS: usize = 1500;
/// A pass uses the Fourier transform only if it has more products in all than this.
const MANY_PRODUCTS: usize = 1 << 32;

pub struct Problem<'a> {
    pub filters: &'a [Filter],
    pub border: Border,
    /// Whether to drop the sign of every pixel and weight.
    pub of_magnitudes: bool,
    /// Whether large sums may go through the Fourier transform, which is too inexact to check doubles.
    pub may_transform: bool,
}

/// One matrix of a filter, as it was given.
struct Pass {
    /// For each row of the matrix, the weights that are not tiny, each with its column.
    terms: Vec<Vec<(usize, f64)>>,
    /// For each row, the non-zero weights of at most 2^-52, each with its column. As in scipy,
    /// these weights do not propagate NaN or infinity.
    tiny_terms: Vec<Vec<(usize, f64)>>,
    size: Size,
    /// The column and row of the weight that lies over the output pixel.
    centre: Size,
    input_size: Size,
    output_size: Size,
}

/// Some rows of an image, in order.
struct Rows {
    numbers: Vec<usize>,
    values: Vec<f64>,
}

impl Problem<'_> {
    /// Some `rows` of the result, for an image of `size` whose values `pixel` gives.
    pub fn solve(
        &self,
        size @ [width, height]: Size,
        pixel: impl Fn(usize, usize) -> f64 + Sync,
        rows: Range<usize>,
    ) -> Result<Vec<f64>> {
        if width >= NARROW || height <= width {
            let passes = self.passes(size, false);
            return self.run(&passes, &pixel, Vec::from_iter(rows));
        }
        let passes = self.passes([height, width], true);
        let [down, across] = passes[passes.len() - 1].output_size;
        let columns = self.run(&passes, &|x, y| pixel(y, x), Vec::from_iter(0..across))?;
        let mut values = memory::zeros(rows.len() * across)?;
        for (i, value) in values.iter_mut().enumerate() {
            *value = columns[i % across * down + rows.start + i / across];
        }
        Ok(values)
    }

    /// With `is_transposed`, the passes are for an image whose rows and columns have been swapped.
    fn passes(&self, mut input_size: Size, is_transposed: bool) -> Vec<Pass> {
        let swap = |[x, y]: Size| if is_transposed { [y, x] } else { [x, y] };
        let mut passes = Vec::new();
        for (filter, matrix) in
            self.filters.iter().flat_map(|f| f.exact.iter().map(move |m| (f, m)))
        {
            let (size, is_valid) = (swap(matrix.size), self.border == Border::Valid);
            let weight_at = |place: Size| {
                let [x, y] = swap(place);
                self.signed(matrix.weights[y * matrix.size[0] + x])
            };
            let terms_where = |keep: fn(f64) -> bool| {
                let terms_of = |y: usize| {
                    let terms = (0..size[0]).map(|x| (x, weight_at([x, y])));
                    terms.filter(|(_, weight)| keep(weight.abs())).collect()
                };
                (0..size[1]).map(terms_of).collect()
            };
            let lost = size.map(|side| if is_valid { side - 1 } else { 0 });
            let output_size = [0, 1].map(|axis| input_size[axis] - lost[axis]);
            let has_centre = |axis: usize| !is_valid && size[axis] > 1;
            passes.push(Pass {
                terms: terms_where(|weight| weight > f64::EPSILON),
                tiny_terms: terms_where(|weight| weight > 0.0 && weight <= f64::EPSILON),
                size,
                centre: [0, 1]
                    .map(|axis| if has_centre(axis) { swap(filter.centre())[axis] } else { 0 }),
                input_size,
                output_size,
            });
            input_size = output_size;
        }
        passes
    }

    fn signed(&self, value: f64) -> f64 {
        if self.of_magnitudes { value.abs() } else { value }
    }

    /// The rows with these `numbers`, after all of `passes`.
    fn run(
        &self,
        passes: &[Pass],
        pixel: &(impl Fn(usize, usize) -> f64 + Sync),
        numbers: Vec<usize>,
    ) -> Result<Vec<f64>> {
        let (pass, earlier) = passes.split_last().expect("there is at least one filter");
        let [width, height] = pass.input_size;
        let row_at = self.axis(height, pass.size[1], pass.centre[1]);
        let mut needed = Vec::new();
        let mut covered = 0;
        for &y in &numbers {
            needed.extend((covered.max(y)..y + pass.size[1]).filter_map(&row_at));
            covered = y + pass.size[1];
        }
        needed.sort_unstable();
        needed.dedup();

        let mut values;
        if earlier.is_empty() {
            values = memory::zeros(needed.len() * width)?;
            values.par_chunks_mut(width).zip(&needed).for_each(|(row, &y)| {
                row.iter_mut().enumerate().for_each(|(x, value)| *value = self.signed(pixel(x, y)));
            });
        } else {
            values = self.run(earlier, pixel, needed.clone())?;
        }
        self.correlate(pass, &Rows { numbers: needed, values }, &numbers)
    }

    fn correlate(&self, pass: &Pass, input: &Rows, numbers: &[usize]) -> Result<Vec<f64>> {
        let ([width, height], [output_width, _]) = (pass.input_size, pass.output_size);
        let column_at = self.axis(width, pass.size[0], pass.centre[0]);
        let row_at = self.axis(height, pass.size[1], pass.centre[1]);
        let add_row = |sums: &mut [f64], left: usize, row: &[f64], j: usize| {
            let places = left..left + sums.len() + pass.size[0] - 1;
            let start = left.checked_sub(pass.centre[0]);
            let gathered: Vec<f64>;
            let pixels = match start.and_then(|start| row.get(start..start + places.len())) {
                Some(inside) => inside,
                None => {
                    gathered = places.map(|x| column_at(x).map_or(0.0, |x| row[x])).collect();
                    &gathered
                }
            };
            if pixels.iter().all(|&pixel| pixel == 0.0) {
                return;
            }
            add_products(sums, pixels, &pass.terms[j]);
            for &(x, weight) in &pass.tiny_terms[j] {
                let finite =
                    sums.iter_mut().zip(&pixels[x..]).filter(|(_, pixel)| pixel.is_finite());
                finite.for_each(|(sum, pixel)| *sum += weight * pixel);
            }
        };

        let mut output = memory::zeros(numbers.len() * output_width)?;
        let find_row = |y| input.numbers.binary_search(&row_at(y)?).ok();
        let weights = pass.size[0] * pass.size[1];
        let is_unbroken = numbers[numbers.len() - 1] - numbers[0] + 1 == numbers.len();
        // The transform's error is 1e-15 of the largest possible sum. A sum below `trusted_from` is
        // not far enough above that error, and is computed again directly.
        let mut trusted_from = f64::INFINITY;
        if self.may_transform
            && weights > MANY_WEIGHTS
            && weights * output.len() > MANY_PRODUCTS
            && pass.size[0].min(pass.size[1]) > 1
            && is_unbroken
            && input.values.par_iter().all(|value| value.is_finite())
        {
            let rows: Vec<_> =
                (numbers[0]..numbers[0] + numbers.len() + pass.size[1] - 1).map(find_row).collect();
            let pixel = |x, y: usize| {
                rows[y].zip(column_at(x)).map_or(0.0, |(y, x)| input.values[y * width + x])
            };
            let terms = || {
                let rows = pass.terms.iter().enumerate().chain(pass.tiny_terms.iter().enumerate());
                rows.flat_map(|(y, row)| row.iter().map(move |&(x, weight)| (x, y, weight)))
            };
            transform::correlate(pixel, terms(), pass.size, &mut output, output_width)?;
            let largest = input.values.par_iter().map(|value| value.abs()).reduce(|| 0.0, f64::max);
            trusted_from = 1e-9 * largest * terms().map(|(_, _, weight)| weight.abs()).sum::<f64>();
        }

        let stretch = if trusted_from.is_finite() { SHORT_STRETCH } else { STRETCH };
        output.par_chunks_mut(output_width).zip(numbers).for_each(|(sums, &y)| {
            let rows: Vec<_> =
                (0..pass.size[1]).filter_map(|j| Some((j, find_row(y + j)?))).collect();
            sums.par_chunks_mut(stretch).enumerate().for_each(|(index, sums)| {
                if sums.iter().any(|sum| sum.abs() < trusted_from) {
                    sums.fill(0.0);
                    for &(j, row) in &rows {
                        add_row(sums, index * stretch, &input.values[row * width..][..width], j);
                    }
                }
            });
        });
        Ok(output)
    }

    /// Returns a function from a position on a padded axis to the index of the pixel there, or to
    /// `None` for a zero. The padded axis is `len` pixels with the border added at both ends.
    fn axis(
        &self,
        len: usize,
        side: usize,
        centre: usize,
    ) -> impl Fn(usize) -> Option<usize> + use<> {
        let inside = |place: isize| step_inside(place, len, self.border);
        let before: Vec<_> = (-(centre as isize)..0).map(inside).collect();
        let after: Vec<_> = (len..len + side).map(|place| inside(place as isize)).collect();
        move |place| match place.checked_sub(centre) {
            None => before[place],
            Some(place) if place < len => Some(place),
            Some(place) => after[place - len],
        }
    }
}

/// The pixel that `border` puts at `place`, or `None` for a zero. The loop moves `place` back into
/// the image one crossing of an edge at a time.
fn step_inside(mut place: isize, len: usize, border: Border) -> Option<usize> {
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

/// Adds the products of `terms` and `pixels` to `sums`. It takes four terms at a time, so that each
/// sum is read and written less often.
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
