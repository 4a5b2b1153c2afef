//! The host's answers.

use crate::Shape;

/// Each row's wrapping sum. The rows of an array of structures are its trees.
pub fn sums(matrix: &[u32], columns: usize) -> Vec<u32> {
    let sum = |row: &[u32]| row.iter().fold(0_u32, |sum, &value| sum.wrapping_add(value));
    matrix.chunks(columns.max(1)).map(sum).collect()
}

/// The transpose of `matrix`.
///
/// # Panics
///
/// If `matrix` is smaller than its shape.
pub fn transpose<T: Copy>(matrix: &[T], [rows, columns]: Shape) -> Vec<T> {
    // A band of rows at a time, so that what is read stays in the cache.
    const BAND: usize = 64;
    let mut result = matrix.to_vec();
    for top in (0..rows).step_by(BAND) {
        for column in 0..columns {
            for row in top..rows.min(top + BAND) {
                result[column * rows + row] = matrix[row * columns + column];
            }
        }
    }
    result
}
