//! Reference results, computed on the host.

use crate::{Record, Shape};

/// Each row's wrapping sum. The rows of an array of structures are its trees.
pub fn sums(matrix: &[u32], columns: usize) -> Vec<u32> {
    sums_touching(matrix, columns, columns)
}

/// The wrapping sum of `touch` evenly spaced values in each row, starting with the first value.
pub fn sums_touching(matrix: &[u32], columns: usize, touch: usize) -> Vec<u32> {
    let (columns, touch) = (columns.max(1), touch.max(1));
    let sum = |row: &[u32]| {
        let touched = row.iter().step_by((columns / touch).max(1)).take(touch);
        touched.fold(0_u32, |sum, &value| sum.wrapping_add(value))
    };
    matrix.chunks(columns).map(sum).collect()
}

/// Each field's column of the whole records in `records`.
pub fn split(record: &Record, records: &[u8]) -> Vec<Vec<u8>> {
    let mut columns = vec![Vec::new(); record.fields().len()];
    for one in records.chunks_exact(record.bytes()) {
        for (column, field) in columns.iter_mut().zip(record.fields()) {
            column.extend_from_slice(&one[field.clone()]);
        }
    }
    columns
}

/// The records that `columns` make, with zeros as padding.
pub(crate) fn join(record: &Record, columns: &[&[u8]]) -> Vec<u8> {
    let count = columns[0].len() / record.fields()[0].len();
    let mut records = vec![0; count * record.bytes()];
    for (column, field) in columns.iter().zip(record.fields()) {
        for (one, value) in records.chunks_mut(record.bytes()).zip(column.chunks(field.len())) {
            one[field.clone()].copy_from_slice(value);
        }
    }
    records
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
