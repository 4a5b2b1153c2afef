//! The headers of NumPy's `.npy` files. The elements that follow are plain bytes.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use npyz::{DType, NpyHeader, Order};

use crate::{Error, Result, files};

/// A 2-D array in an open file, whose length has been checked against its header.
#[derive(Debug)]
#[non_exhaustive]
pub struct Array {
    /// NumPy's name for the element type: byte order, kind and size, such as `<f4`.
    pub dtype: String,
    /// The bytes in an element.
    pub element_bytes: usize,
    /// The first dimension.
    pub rows: usize,
    /// The second dimension.
    pub columns: usize,
    /// Whether the elements are stored column by column.
    pub fortran_order: bool,
    /// The file, standing at the first element.
    pub file: File,
}

/// Opens a 2-D array of up to `max_elements`. Anything else is an [`Error::Input`].
pub fn open(path: &Path, max_elements: u64) -> Result<Array> {
    describe(files::open(path)?, max_elements).map_err(Error::input(path.display()))
}

fn describe(mut file: File, max_elements: u64) -> io::Result<Array> {
    let refuse = |cause: String| Err(io::Error::other(cause));
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return refuse("a .npy input must be a regular file".into());
    }
    let header = match NpyHeader::from_reader(file.by_ref()) {
        _ if metadata.len() == 0 => return refuse("the file is empty".into()),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            return refuse("the file is truncated within its .npy header".into());
        }
        Err(error) => {
            let cause = error.to_string();
            return refuse(format!("not a .npy file ({})", cause.lines().next().unwrap_or("")));
        }
        Ok(header) => header,
    };
    let &[rows, columns] = header.shape() else {
        return refuse(format!("the array has {} dimensions, not 2", header.shape().len()));
    };
    let (dtype, element_bytes) = match header.dtype() {
        DType::Plain(plain) if !plain.uses_pickled_array() => {
            (plain.to_string(), plain.num_bytes().unwrap_or(usize::MAX))
        }
        DType::Plain(_) => return refuse("the elements are Python objects, not numbers".into()),
        _ => return refuse("the elements are structured records, not plain numbers".into()),
    };
    let elements = u128::from(rows) * u128::from(columns);
    if elements > max_elements.into() {
        return refuse(format!("{rows} x {columns} is past the limit of {max_elements} elements"));
    }
    let (needed, present) =
        (elements * element_bytes as u128, metadata.len() - file.stream_position()?);
    if needed != present.into() {
        let cause =
            if needed > present.into() { "is truncated" } else { "has more after the array" };
        return refuse(format!(
            "the file {cause}: its shape needs {needed} bytes, and {present} follow"
        ));
    }
    let side = |side| usize::try_from(side).map_err(io::Error::other);
    let fortran_order = header.order() == Order::Fortran;
    Ok(Array {
        dtype,
        element_bytes,
        rows: side(rows)?,
        columns: side(columns)?,
        fortran_order,
        file,
    })
}

/// The header of an array in C order with two or more dimensions, as `numpy.save` lays it out.
pub fn header(dtype: &str, shape: &[usize]) -> Vec<u8> {
    let shape = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let text = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }}");
    let width = (text.len() + 11).next_multiple_of(64) - 11;
    let text = format!("{text:width$}\n");
    [&b"\x93NUMPY\x01\x00"[..], &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open_bytes(bytes: &[u8]) -> Result<Array> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        open(file.path(), 100)
    }

    #[test]
    fn a_written_header_opens_and_no_part_of_it_does() {
        let bytes = [header(">i2", &[2, 3]), vec![0; 12]].concat();
        let array = open_bytes(&bytes).unwrap();
        assert_eq!(
            (&*array.dtype, array.element_bytes, array.rows, array.columns),
            (">i2", 2, 2, 3)
        );
        // Within its first eight bytes, a file cannot be told to be .npy at all.
        for len in 8..bytes.len() {
            assert!(
                open_bytes(&bytes[..len]).unwrap_err().to_string().contains("truncated"),
                "{len}"
            );
        }
    }

    #[test]
    fn other_files_are_refused_with_the_cause() {
        for (bytes, cause) in [
            (Vec::new(), "empty"),
            (b"1, 2, 3\n4, 5, 6\n".to_vec(), "not a .npy file"),
            (header("<f4", &[1, 2, 3]), "3 dimensions"),
            (header("|O", &[1, 1]), "Python objects"),
            (header("<f4", &[1 << 31, 1 << 31]), "past the limit"),
            ([header("|u1", &[1, 1]), vec![0; 2]].concat(), "more after"),
        ] {
            assert!(open_bytes(&bytes).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }
}
