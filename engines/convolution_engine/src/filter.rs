//! Filters: their weights, their centre, and whether they separate into a row and a column.

use sdk_common::{Error, Result};

use crate::{Size, Values};

/// A matrix of weights, as one kernel launch applies it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Matrix<Weight = f32> {
    pub size: Size,
    pub weights: Vec<Weight>,
}

impl<Weight: Copy + Into<f64>> Matrix<Weight> {
    fn transposed(&self) -> Self {
        let [width, height] = self.size;
        let weight = |i: usize| self.weights[i % height * width + i / height];
        Self { size: [height, width], weights: (0..width * height).map(weight).collect() }
    }

    /// The most by which the matrix can scale an image's largest value.
    pub fn gain(&self) -> f64 {
        self.weights.iter().map(|&weight| weight.into().abs()).sum()
    }
}

impl Matrix {
    fn new(size: Size, weights: impl Iterator<Item = f64>) -> Self {
        Self { size, weights: weights.map(|weight| weight as f32).collect() }
    }

    pub fn rows(&self) -> impl Iterator<Item = &[f32]> {
        self.weights.chunks(self.size[0])
    }

    /// Whether any weight is at most 2^-52. By scipy's rule, such a weight must not pass a NaN or
    /// an infinity on to the output.
    pub fn has_tiny_weights(&self) -> bool {
        self.weights.iter().any(|&weight| f64::from(weight).abs() <= f64::EPSILON)
    }
}

/// A rectangle of weights. It is laid over the image as given, not flipped, with its centre at
/// (width / 2, height / 2).
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    size: Size,
    centre: [usize; 2],
    /// The weights as given: one matrix, or a row and a column. The reference uses these.
    pub(crate) exact: Vec<Matrix<f64>>,
    /// The matrices of the passes, rounded to `f32`.
    given: Vec<Matrix>,
    /// The matrices that the device runs. They equal `given`, except that a matrix which is a
    /// column times a row is split into that row and that column.
    passes: Vec<Matrix>,
}

impl Filter {
    /// The longest side that a filter may have.
    pub const MAX_SIDE: usize = 4095;

    /// A filter from its `weights`, row by row. A filter that is a column times a row is detected,
    /// and runs as a row pass and a column pass.
    ///
    /// # Errors
    ///
    /// If a side is 0 or past the limit, or the weights are too few, too many or not finite.
    pub fn new(width: usize, height: usize, weights: &[f64]) -> Result<Self> {
        check([width, height], weights)?;
        if weights.len() != width * height {
            return Err(Error::Input(format!(
                "{} weights are not {width} x {height}",
                weights.len()
            )));
        }
        let exact = vec![Matrix { size: [width, height], weights: weights.into() }];
        let mut filter = Self::of([width, height], exact);
        filter.passes = separate(width, weights).unwrap_or(filter.passes);
        Ok(filter)
    }

    fn of(size: Size, exact: Vec<Matrix<f64>>) -> Self {
        let rounded =
            |matrix: &Matrix<f64>| Matrix::new(matrix.size, matrix.weights.iter().copied());
        let given = Vec::from_iter(exact.iter().map(rounded));
        Self { size, centre: size.map(|side| side / 2), passes: given.clone(), given, exact }
    }

    fn of_lines(row: Vec<f64>, column: Vec<f64>) -> Self {
        let [width, height] = [row.len(), column.len()];
        let row = Matrix { size: [width, 1], weights: row };
        Self::of([width, height], vec![row, Matrix { size: [1, height], weights: column }])
    }

    /// The filter whose weight at (x, y) is `row[x] * column[y]`.
    ///
    /// # Errors
    ///
    /// If a side is 0 or past the limit, or the weights are too few, too many or not finite.
    pub fn separable(row: &[f64], column: &[f64]) -> Result<Self> {
        check([row.len(), column.len()], &[row, column].concat())?;
        Ok(Self::of_lines(row.into(), column.into()))
    }

    /// A Gaussian that sums to 1, with scipy's radius of `int(4 * sigma + 0.5)`.
    ///
    /// # Errors
    ///
    /// If `sigma` is out of range.
    pub fn gaussian(sigma: f64) -> Result<Self> {
        let most = (Self::MAX_SIDE / 8) as f64;
        if !(0.0..=most).contains(&sigma) {
            return Err(Error::Input(format!("sigma must be from 0 to {most}")));
        }
        let radius = (4.0 * sigma + 0.5) as i32;
        let height = |x| if x == 0 { 1.0 } else { (-0.5 * (f64::from(x) / sigma).powi(2)).exp() };
        let sum: f64 = (-radius..=radius).map(height).sum();
        let line: Vec<_> = (-radius..=radius).map(|x| height(x) / sum).collect();
        Self::separable(&line, &line)
    }

    /// The filter turned by half a circle, which makes a correlation a convolution.
    pub fn flipped(mut self) -> Self {
        self.given.iter_mut().chain(&mut self.passes).for_each(|matrix| matrix.weights.reverse());
        self.exact.iter_mut().for_each(|matrix| matrix.weights.reverse());
        self.centre = [0, 1].map(|axis| self.size[axis] - 1 - self.centre[axis]);
        self
    }

    /// The filter's width and height.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The column and row of the weight that lies over the output pixel.
    pub fn centre(&self) -> [usize; 2] {
        self.centre
    }

    /// The number of multiply-adds that a direct sum takes for one output.
    pub fn multiply_adds(&self) -> usize {
        self.passes.iter().map(|pass| pass.weights.len()).sum()
    }

    /// The matrices that the device runs, one after the other, on an image that holds `values`.
    pub(crate) fn passes_for(&self, values: Values) -> &[Matrix] {
        // A tiny weight must not pass a NaN on, but it can be the product of a row weight and a
        // column weight that are not tiny, and those two would. If the image may hold NaN, such a
        // filter runs as it was given.
        let tiny = |matrices: &[Matrix]| {
            let is_tiny = |weight: &&f32| f64::from(weight.abs()) <= f64::EPSILON;
            matrices.iter().map(|matrix| matrix.weights.iter().filter(is_tiny).count()).collect()
        };
        let (given, passes): (Vec<_>, Vec<_>) = (tiny(&self.given), tiny(&self.passes));
        match (values, &given[..], &passes[..]) {
            (Values::Any, &[in_matrix], &[in_row, in_column]) => {
                let [width, height] = self.size;
                let passed_on = (width - in_row) * (height - in_column);
                if passed_on + in_matrix == width * height { &self.passes } else { &self.given }
            }
            _ => &self.passes,
        }
    }

    /// The sum of the weights, which is what the filter multiplies an even image by.
    pub fn sum(&self) -> f64 {
        self.exact.iter().map(|matrix| matrix.weights.iter().sum::<f64>()).product()
    }

    /// The sum of the weights' magnitudes, which is the most by which the filter can scale an image's
    /// largest value.
    pub fn gain(&self) -> f64 {
        self.exact.iter().map(Matrix::gain).product()
    }

    /// The filter for the same image with its rows and columns swapped.
    pub(crate) fn transposed(&self) -> Self {
        // A separable filter's row and column swap roles, so the list is reversed to keep the row
        // first.
        let turn = |matrices: &[Matrix]| matrices.iter().rev().map(Matrix::transposed).collect();
        let ([width, height], [x, y]) = (self.size, self.centre);
        Self {
            size: [height, width],
            centre: [y, x],
            exact: self.exact.iter().rev().map(Matrix::transposed).collect(),
            given: turn(&self.given),
            passes: turn(&self.passes),
        }
    }

    /// A filter that changes no value, but loses the same edges to [`Border::Valid`](crate::Border)
    /// as this filter does.
    pub(crate) fn identity_of_its_size(&self) -> Self {
        let line =
            |axis: usize| (0..self.size[axis]).map(|i| f64::from(i == self.centre[axis])).collect();
        Self { centre: self.centre, ..Self::of_lines(line(0), line(1)) }
    }
}

fn check([width, height]: Size, weights: &[f64]) -> Result<()> {
    let sides = 1..=Filter::MAX_SIDE;
    if !sides.contains(&width) || !sides.contains(&height) {
        let most = sides.end();
        return Err(Error::Input(format!(
            "a filter's sides are 1 to {most}, not {width} x {height}"
        )));
    }
    match weights.iter().find(|&&weight| !(weight as f32).is_finite()) {
        Some(weight) => Err(Error::Input(format!("the weight {weight:e} is not finite as an f32"))),
        None => Ok(()),
    }
}

/// A row and a column whose product gives every weight to within two roundings of an `f32`.
fn separate(width: usize, weights: &[f64]) -> Option<Vec<Matrix>> {
    let height = weights.len() / width;
    let largest =
        (0..weights.len()).max_by(|&a, &b| weights[a].abs().total_cmp(&weights[b].abs()))?;
    if width == 1 || height == 1 || weights[largest] == 0.0 {
        return None;
    }
    // The row is the matrix's row that has the largest weight. The column holds each row's ratio to
    // that row.
    let row = &weights[largest / width * width..][..width];
    let column: Vec<_> =
        weights.chunks(width).map(|r| r[largest % width] / weights[largest]).collect();
    let agrees = |(i, weight): (usize, &f64)| {
        let product = row[i % width] * column[i / width];
        (product - weight).abs() <= 2.0 * f64::from(f32::EPSILON) * weight.abs()
    };
    weights.iter().enumerate().all(agrees).then(|| {
        let scale = balance(row, &column);
        vec![
            Matrix::new([width, 1], row.iter().map(|weight| weight * scale)),
            Matrix::new([1, height], column.iter().map(|weight| weight / scale)),
        ]
    })
}

/// What to multiply the row by, and divide the column by, so that neither pass has a larger gain
/// than 1 or than the whole filter. Otherwise the first pass could overflow where the result does
/// not. A power of two is preferred, since it rounds no weight.
fn balance(row: &[f64], column: &[f64]) -> f64 {
    let gain = |weights: &[f64]| weights.iter().map(|weight| weight.abs()).sum::<f64>();
    let (a, b) = (1.0 / gain(row), gain(column));
    let (least, most) = (a.min(b).max(1.0), a.max(b));
    let power_of_two = least.log2().ceil().exp2();
    if power_of_two <= most { power_of_two } else { least }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_products_separate() {
        let passes = |weights: [f64; 4]| Filter::new(2, 2, &weights).unwrap().passes.len();
        assert_eq!(passes([1.0, -2.0, 3.0, -6.0]), 2);
        assert_eq!(passes([0.0, 0.0, 1.0 / 3.0, 1e-7]), 2);
        assert_eq!(passes([1.0, 2.0, 3.0, 6.0001]), 1);
        assert_eq!(passes([1.0, 0.0, 0.0, 1e-9]), 1);
        assert_eq!(passes([0.0; 4]), 1);
    }

    #[test]
    fn neither_pass_has_more_gain_than_it_needs() {
        for weight in [1.0 / 9.0, 1.0 / 16.0, 0.2, 1e-20, 1.0, 1e20] {
            let filter = Filter::new(3, 3, &[weight; 9]).unwrap();
            let most = filter.gain().max(1.0) * (1.0 + 1e-6);
            assert!(filter.passes.iter().all(|pass| pass.gain() <= most), "{filter:?}");
        }
    }

    #[test]
    fn the_gaussian_has_scipys_radius() {
        for (sigma, side) in [(0.0, 1), (0.1, 1), (0.125, 3), (1.0, 9), (3.75, 31), (511.0, 4089)] {
            assert_eq!(Filter::gaussian(sigma).unwrap().size(), [side; 2]);
        }
        assert!([-1.0, 512.0, f64::NAN].iter().all(|&sigma| Filter::gaussian(sigma).is_err()));
    }
}
