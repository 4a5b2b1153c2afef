//! The headers of NumPy's `.npy` files. The elements that follow are plain bytes.

mod dtype;
mod literal;

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use sdk_common::{Error, Result, files};

pub use dtype::{Dtype, Field};
use literal::{Fault, Value};

/// How every `.npy` file begins.
pub const MAGIC: &[u8] = b"\x93NUMPY";

const MAX_HEADER_BYTES: usize = 1 << 20;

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
    /// The file, positioned at the first element.
    pub file: File,
}

/// An array of any type and shape in an open file, whose length has been checked against its header.
#[derive(Debug)]
#[non_exhaustive]
pub struct AnyArray {
    /// The type of each element.
    pub dtype: Dtype,
    /// Its dimensions.
    pub shape: Vec<usize>,
    /// Whether the first index varies fastest in the file, and not the last.
    pub fortran_order: bool,
    /// The file, positioned at the first element.
    pub file: File,
}

/// Opens a 2-D array of up to `max_elements` plain values. Anything else is an [`Error::Input`].
///
/// # Errors
///
/// If the file cannot be read, or is not such an array. The message says why.
pub fn open(path: &Path, max_elements: u64) -> Result<Array> {
    let refuse = |cause: String| Err(Error::input(path.display())(cause));
    let array = read_header(files::open(path)?).map_err(Error::input(path.display()))?;
    let (dtype, rows, columns) = match (&array.dtype, &array.shape[..]) {
        (Dtype::Record(_), _) => {
            return refuse("the elements are structured records, not plain numbers".into());
        }
        (Dtype::Plain(dtype), &[rows, columns]) => (dtype.clone(), rows, columns),
        (_, shape) => return refuse(format!("the array has {} dimensions, not 2", shape.len())),
    };
    if rows as u128 * columns as u128 > max_elements.into() {
        return refuse(format!("{rows} x {columns} is past the limit of {max_elements} elements"));
    }
    let element_bytes = array.dtype.bytes();
    let AnyArray { fortran_order, file, .. } =
        require_length(array).map_err(Error::input(path.display()))?;
    Ok(Array { dtype, element_bytes, rows, columns, fortran_order, file })
}

/// Opens an array of any type except Python objects. Any other file is an [`Error::Input`].
///
/// # Errors
///
/// If the file cannot be read, or is not such an array. The message says why.
pub fn open_any(path: &Path) -> Result<AnyArray> {
    read_header(files::open(path)?).and_then(require_length).map_err(Error::input(path.display()))
}

/// A header is the magic bytes, a version, a length, and a dictionary in Python's syntax.
fn read_header(mut file: File) -> io::Result<AnyArray> {
    let refuse = |cause: &str| io::Error::other(cause.to_owned());
    match file.metadata()? {
        metadata if !metadata.is_file() => {
            return Err(refuse("a .npy input must be a regular file"));
        }
        metadata if metadata.len() == 0 => return Err(refuse("the file is empty")),
        _ => {}
    }
    let mut take = |len: usize| {
        let mut bytes = vec![0; len];
        file.read_exact(&mut bytes).map(|()| bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => refuse("the file is truncated within its .npy header"),
            _ => error,
        })
    };
    let Some(&[version @ 1..=3, _]) = take(MAGIC.len() + 2)?.strip_prefix(MAGIC) else {
        return Err(refuse("not a .npy file"));
    };
    let len_bytes = take(if version == 1 { 2 } else { 4 })?;
    let len = len_bytes.iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
    if len > MAX_HEADER_BYTES {
        return Err(refuse("the .npy header is past the limit of 1 MiB"));
    }
    let text = match version {
        3 => String::from_utf8(take(len)?).map_err(io::Error::other)?,
        _ => encoding_rs::mem::decode_latin1(&take(len)?).into_owned(),
    };

    let damaged = || refuse(&Fault::Malformed.to_string());
    let dictionary = Value::parse(&text).map_err(|fault| refuse(&fault.to_string()))?;
    let entry = |key: &str| dictionary.get(key);
    let Some(&Value::Boolean(fortran_order)) = entry("fortran_order") else {
        return Err(damaged());
    };
    Ok(AnyArray {
        dtype: Dtype::parse(entry("descr").ok_or_else(damaged)?).map_err(io::Error::other)?,
        shape: entry("shape").and_then(dtype::parse_shape).ok_or_else(damaged)?,
        fortran_order,
        file,
    })
}

fn require_length(mut array: AnyArray) -> io::Result<AnyArray> {
    let sides = array.shape.iter().map(|&side| side as u128);
    let needed = sides.fold(array.dtype.bytes() as u128, u128::saturating_mul);
    let present = array.file.metadata()?.len().saturating_sub(array.file.stream_position()?);
    let cause = match needed.cmp(&present.into()) {
        Ordering::Equal => return Ok(array),
        Ordering::Greater => "is truncated",
        Ordering::Less => "has more after the array",
    };
    Err(io::Error::other(format!(
        "the file {cause}: its shape needs {needed} bytes, and {present} follow"
    )))
}

/// The header of an array of plain values in C order, as `numpy.save` lays it out.
pub fn header(dtype: &str, shape: &[usize]) -> Vec<u8> {
    header_of(&Dtype::Plain(dtype.into()), shape)
}

/// The header of an array in C order, for elements of any type.
pub fn header_of(dtype: &Dtype, shape: &[usize]) -> Vec<u8> {
    let (descr, shape) = (dtype.descr(), dtype::shape_value(shape));
    let text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}");
    let (version, len_bytes) = if text.len() < 65_000 { (1, 2) } else { (2, 4) };
    let others = MAGIC.len() + 2 + len_bytes + "\n".len();
    let padding = (text.len() + others).next_multiple_of(64) - others - text.len();
    let text = text + &" ".repeat(padding) + "\n";
    let len = (text.len() as u32).to_le_bytes();
    [MAGIC, &[version, 0], &len[..len_bytes], text.as_bytes()].concat()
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
        // A file that is cut within its first eight bytes cannot be recognised as .npy.
        for len in 8..bytes.len() {
            assert!(
                open_bytes(&bytes[..len]).unwrap_err().to_string().contains("truncated"),
                "{len}"
            );
        }
    }

    #[test]
    fn records_dates_and_odd_names_come_back_as_they_were_written() {
        let field = |name: &str, dtype: &str, shape: &[usize]| Field {
            name: name.into(),
            title: None,
            dtype: Dtype::Plain(dtype.into()),
            shape: shape.into(),
        };
        let fields =
            [field("größe's\\", "<U3", &[]), field("", "|V4", &[]), field("時", ">M8[25s]", &[2])];
        let dtype = Dtype::Record(fields.into());
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, [header_of(&dtype, &[5]), vec![0; 5 * 32]].concat()).unwrap();
        let array = open_any(file.path()).unwrap();
        assert_eq!((array.dtype, array.shape), (dtype, vec![5]));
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
