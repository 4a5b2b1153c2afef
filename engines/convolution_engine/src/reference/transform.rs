//! A large filter's sums through a library's `f64` Fourier transform. Computed directly, the sums
//! of a 1,000 x 1,000 filter would take the host hours.

use rayon::prelude::*;
use rustfft::num_complex::Complex64;
use rustfft::{FftDirection, FftPlanner};
use sdk_common::{Result, memory};

use crate::Size;

/// Fills `output`, which is `width` wide, with the correlation of `pixel` and the `terms` of a
/// filter of `size`. `pixel` is finite, and is asked only for places that the filter covers.
pub fn correlate(
    pixel: impl Fn(usize, usize) -> f64 + Sync,
    terms: impl Iterator<Item = (usize, usize, f64)>,
    size: Size,
    output: &mut [f64],
    width: usize,
) -> Result<()> {
    let outputs = [width, output.len() / width];
    let tile = [0, 1].map(|axis| (size[axis] + outputs[axis].min(1000)).next_power_of_two());
    let step = [0, 1].map(|axis| tile[axis] + 1 - size[axis]);
    let points = tile[0] * tile[1];
    let (mut spectrum, mut data) = (memory::zeros::<Complex64>(points)?, memory::zeros(points)?);
    let mut spare = memory::zeros(points)?;

    terms.for_each(|(x, y, weight)| spectrum[y * tile[0] + x].re = weight / points as f64);
    transform(&mut spectrum, &mut spare, tile, FftDirection::Forward);
    for (band, rows) in output.chunks_mut(step[1] * width).enumerate() {
        let (top, height) = (band * step[1], rows.len() / width);
        for left in (0..width).step_by(step[0]) {
            data.par_iter_mut().enumerate().for_each(|(i, point)| {
                let (x, y) = (left + i % tile[0], i / tile[0]);
                let is_covered = x + 1 < width + size[0] && y + 1 < height + size[1];
                *point = if is_covered { pixel(x, top + y) } else { 0.0 }.into();
            });
            transform(&mut data, &mut spare, tile, FftDirection::Forward);
            data.par_iter_mut().zip(&spectrum).for_each(|(point, gain)| *point *= gain.conj());
            transform(&mut data, &mut spare, [tile[1], tile[0]], FftDirection::Inverse);
            for (row, line) in rows.chunks_mut(width).zip(data.chunks(tile[0])) {
                row[left..]
                    .iter_mut()
                    .zip(&line[..step[0]])
                    .for_each(|(sum, point)| *sum = point.re);
            }
        }
    }
    Ok(())
}

/// Transforms rows and columns, and leaves the result transposed.
fn transform(data: &mut Vec<Complex64>, spare: &mut Vec<Complex64>, size: Size, way: FftDirection) {
    let [across, down] = size.map(|len| FftPlanner::new().plan_fft(len, way));
    data.par_chunks_mut(size[0]).for_each(|row| across.process(row));
    spare.par_chunks_mut(size[1]).enumerate().for_each(|(x, column)| {
        column.iter_mut().zip(data[x..].iter().step_by(size[0])).for_each(|(to, from)| *to = *from);
        down.process(column);
    });
    std::mem::swap(data, spare);
}
