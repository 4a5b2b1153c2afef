//! Records whose fields differ in size: splitting them into columns, and joining those again.

mod kernels;
mod slices;
mod splitter;
mod stream;

use std::ops::Range;

use sdk_common::{Error, Result};
pub use splitter::Splitter;

/// Where each field lies in a record. Bytes that belong to no field are padding.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    bytes: usize,
    fields: Vec<Range<usize>>,
}

impl Record {
    /// The most bytes in a record.
    pub const MAX_BYTES: usize = 4096;

    /// A record of `bytes`, whose `fields` are each an offset and a size, in any order.
    ///
    /// # Errors
    ///
    /// If the record is empty or past the limit, or its fields do not fit in it.
    pub fn new(bytes: usize, fields: &[(usize, usize)]) -> Result<Self> {
        let refuse = |cause: String| Err(Error::Input(cause));
        if !(1..=Self::MAX_BYTES).contains(&bytes) {
            return refuse(format!("a record has {bytes} bytes, not 1 to {}", Self::MAX_BYTES));
        }
        if fields.is_empty() {
            return refuse("a record needs a field".into());
        }
        let mut is_taken = vec![false; bytes];
        for &(offset, size) in fields {
            let subject = format!("the field of {size} bytes at {offset}");
            match is_taken.get_mut(offset..offset.saturating_add(size)) {
                None => return refuse(format!("{subject} ends past the record's {bytes} bytes")),
                Some([]) => return refuse(format!("{subject} is empty")),
                Some(place) if place.contains(&true) => {
                    return refuse(format!("{subject} overlaps another"));
                }
                Some(place) => place.fill(true),
            }
        }
        Ok(Self {
            bytes,
            fields: fields.iter().map(|&(offset, size)| offset..offset + size).collect(),
        })
    }

    /// A record with fields of these `sizes`, one after another.
    ///
    /// # Errors
    ///
    /// If the record is empty or past the limit, or its fields do not fit in it.
    pub fn packed(sizes: &[usize]) -> Result<Self> {
        let (mut fields, mut bytes) = (Vec::new(), 0_usize);
        for &size in sizes {
            fields.push((bytes, size));
            bytes = bytes.saturating_add(size);
        }
        Self::new(bytes, &fields)
    }

    /// The bytes in a record, with its padding.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Each field's range of bytes within a record.
    pub fn fields(&self) -> &[Range<usize>] {
        &self.fields
    }

    pub(crate) fn field_bytes(&self) -> usize {
        self.fields.iter().map(Range::len).sum()
    }

    /// For each field, the range of bytes that its first `count` values take in a buffer of all the
    /// columns. Each column has room for `room` values.
    pub(crate) fn columns(&self, count: usize, room: usize) -> Vec<Range<usize>> {
        let (mut columns, mut start) = (Vec::new(), 0);
        for field in &self.fields {
            columns.push(start..start + count * field.len());
            start += room * field.len();
        }
        columns
    }
}
