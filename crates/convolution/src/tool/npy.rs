//! The numbers in a `.npy` file.

use std::io::{BufReader, Read};
use std::path::Path;

use sdk_common::npy::Array;
use sdk_common::{Error, Result, memory};

/// The elements row by row, each passed through `convert`. All must be in the range of `f32`.
pub fn elements<T: Copy + Default>(
    array: Array,
    path: &Path,
    convert: fn(f64) -> T,
) -> Result<Vec<T>> {
    let refuse = |cause: String| Error::Input(format!("{}: {cause}", path.display()));
    // Each takes an element's bits in the low end of a word.
    let number: fn(u64) -> f64 = match &array.dtype[1..] {
        "u1" | "u2" | "u4" | "u8" | "b1" => |bits| bits as f64,
        "i1" => |bits| (bits as i8).into(),
        "i2" => |bits| (bits as i16).into(),
        "i4" => |bits| (bits as i32).into(),
        "i8" => |bits| bits as i64 as f64,
        "f2" => |bits| half::f16::from_bits(bits as u16).into(),
        "f4" => |bits| f32::from_bits(bits as u32).into(),
        "f8" => f64::from_bits,
        _ => {
            return Err(refuse(format!(
                "the type {} is not an integer or a float of up to 64 bits",
                array.dtype
            )));
        }
    };
    let Array { rows, columns, element_bytes, fortran_order, .. } = array;
    let big_endian = array.dtype.starts_with('>');

    let mut values = memory::zeros(rows * columns)?;
    let mut reader = BufReader::with_capacity(1 << 20, array.file);
    for index in 0..values.len() {
        let mut bytes = [0; 8];
        reader
            .read_exact(&mut bytes[..element_bytes])
            .map_err(|error| refuse(error.to_string()))?;
        if big_endian {
            bytes[..element_bytes].reverse();
        }
        let value = number(u64::from_le_bytes(bytes));
        if value.is_finite() && (value as f32).is_infinite() {
            return Err(refuse(format!("the value {value:e} is too large for an f32")));
        }
        let place = if fortran_order { index % rows * columns + index / rows } else { index };
        values[place] = convert(value);
    }
    Ok(values)
}
