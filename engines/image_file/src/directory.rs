//! Image file directories: the lists of numbered tags in a TIFF, and in the EXIF data of a JPEG or
//! a PNG. Values stay the bytes that were stored, so a tag can be kept without being understood.

use std::collections::{BTreeMap, HashSet};

use tiff_reader::source::TiffSource;

use crate::error::{Error, Fault, refusal};
use crate::tag::{DESCRIPTION, EXIF_DIRECTORIES, SUB_IMAGES};

// The types of a tag's values.
pub const BYTE: u16 = 1;
pub const ASCII: u16 = 2;
pub const SHORT: u16 = 3;
pub const LONG: u16 = 4;
pub const RATIONAL: u16 = 5;
pub const UNDEFINED: u16 = 7;
pub const FLOAT: u16 = 11;
pub const DOUBLE: u16 = 12;
pub const LONG8: u16 = 16;
/// The two types whose values are the offsets of further directories.
const DIRECTORY_OFFSETS: [u16; 2] = [13, 18];

const MAX_DEPTH: usize = 3;
const MAX_DIRECTORIES: usize = 1 << 20;
/// The most bytes of directories and values in a file.
const MAX_BYTES: u64 = 512 << 20;
/// The most tags in a file, over all its directories.
const MAX_TAGS: u64 = 1 << 23;
/// The most numbers in one tag. The longest lists are those of a page's strips or tiles.
pub const MAX_NUMBERS: usize = 1 << 22;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Directory {
    pub is_big_endian: bool,
    /// If a tag occurs twice, the first one is used, as in libtiff.
    pub tags: BTreeMap<u16, Value>,
    /// tifffile and Micro-Manager write two descriptions, each meant for a different reader.
    pub second_description: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Stored {
        kind: u16,
        bytes: Vec<u8>,
    },
    Nested(Vec<Directory>),
    /// A value that lies outside the file, or has an unknown type.
    Unreadable,
}

fn bytes_per_value(kind: u16) -> Option<usize> {
    match kind {
        1 | 2 | 6 | 7 | 129 => Some(1),
        3 | 8 => Some(2),
        4 | 9 | 11 | 13 => Some(4),
        5 | 10 | 12 | 16..=18 => Some(8),
        _ => None,
    }
}

impl Directory {
    fn decode(&self, bytes: &[u8]) -> u64 {
        let shift_in = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        match self.is_big_endian {
            true => bytes.iter().fold(0, shift_in),
            false => bytes.iter().rev().fold(0, shift_in),
        }
    }

    fn encode(&self, number: u64, len: usize) -> Vec<u8> {
        match self.is_big_endian {
            true => number.to_be_bytes()[8 - len..].into(),
            false => number.to_le_bytes()[..len].into(),
        }
    }

    pub fn bytes(&self, code: u16) -> Option<&[u8]> {
        match self.tags.get(&code)? {
            Value::Stored { bytes, .. } => Some(bytes),
            _ => None,
        }
    }

    /// The bytes of each of a tag's values, up to [`MAX_NUMBERS`] of them, with the values' type.
    fn values(&self, code: u16) -> impl Iterator<Item = (u16, &[u8])> {
        let (kind, bytes) = match self.tags.get(&code) {
            Some(Value::Stored { kind, bytes }) => (*kind, &bytes[..]),
            _ => (BYTE, &[][..]),
        };
        bytes
            .chunks(bytes_per_value(kind).unwrap_or(1))
            .take(MAX_NUMBERS)
            .map(move |one| (kind, one))
    }

    /// A tag's whole numbers. A missing tag has none.
    pub fn numbers(&self, code: u16) -> Vec<u64> {
        self.values(code).map(|(_, one)| self.decode(one)).collect()
    }

    pub fn number(&self, code: u16) -> Option<u64> {
        self.values(code).next().map(|(_, one)| self.decode(one))
    }

    /// A tag's fractions, floats or whole numbers.
    pub fn reals(&self, code: u16) -> Vec<f64> {
        let real = |(kind, one): (u16, &[u8])| match kind {
            RATIONAL => self.decode(&one[..4]) as f64 / self.decode(&one[4..]) as f64,
            FLOAT => f32::from_bits(self.decode(one) as u32).into(),
            DOUBLE => f64::from_bits(self.decode(one)),
            _ => self.decode(one) as f64,
        };
        self.values(code).map(real).collect()
    }

    pub fn set_bytes(&mut self, code: u16, kind: u16, bytes: Vec<u8>) {
        self.tags.insert(code, Value::Stored { kind, bytes });
    }

    /// Sets a tag to `numbers`. A fraction is two numbers, and a double is its bits.
    pub fn set(&mut self, code: u16, kind: u16, numbers: impl IntoIterator<Item = u64>) {
        let len = if kind == RATIONAL { 4 } else { bytes_per_value(kind).unwrap_or(1) };
        let bytes = numbers.into_iter().flat_map(|number| self.encode(number, len)).collect();
        self.set_bytes(code, kind, bytes);
    }

    /// Whether a value has a type that exists only in BigTIFF.
    pub fn needs_big_tiff(&self) -> bool {
        self.tags.values().any(Value::needs_big_tiff)
    }
}

impl Value {
    pub fn needs_big_tiff(&self) -> bool {
        match self {
            Self::Stored { kind, .. } => matches!(kind, 16..=18),
            Self::Nested(directories) => directories.iter().any(Directory::needs_big_tiff),
            Self::Unreadable => false,
        }
    }

    /// The most bytes that the tag takes in a file, with its entry in the directory.
    pub fn room(&self) -> usize {
        let of_directory = |one: &Directory| one.tags.values().map(Self::room).sum::<usize>() + 16;
        24 + match self {
            Self::Stored { bytes, .. } => bytes.len(),
            Self::Nested(directories) => directories.iter().map(of_directory).sum(),
            Self::Unreadable => 0,
        }
    }
}

/// Reads the directories of a TIFF, or of EXIF data, which has the same form.
pub struct Reader<'a> {
    source: &'a dyn TiffSource,
    /// An empty directory in the file's byte order.
    empty: Directory,
    /// The size of an offset: 4 bytes, or 8 in a BigTIFF.
    offset_bytes: usize,
    seen: HashSet<u64>,
    tags_read: u64,
    /// The size of all directories and values that have been read.
    pub bytes_read: u64,
    pub first_offset: u64,
    /// The end of the last thing that has been read.
    pub end: u64,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a dyn TiffSource) -> Result<Self, Fault> {
        let (is_big_endian, offset_bytes) = match &source.read_exact_at(0, 4)?[..] {
            b"II*\0" => (false, 4),
            b"MM\0*" => (true, 4),
            b"II+\0" => (false, 8),
            b"MM\0+" => (true, 8),
            _ => return Err("it has no TIFF header".into()),
        };
        let empty = Directory { is_big_endian, ..Directory::default() };
        let first_offset = empty.decode(&source.read_exact_at(offset_bytes as u64, offset_bytes)?);
        let seen = HashSet::new();
        Ok(Self {
            source,
            empty,
            offset_bytes,
            seen,
            tags_read: 0,
            bytes_read: 0,
            first_offset,
            end: 0,
        })
    }

    fn read(&mut self, offset: u64, len: u64) -> Result<Vec<u8>, Fault> {
        let end = offset.checked_add(len).filter(|&end| end <= self.source.len());
        let end = end.ok_or_else(|| format!("it ends before the {len} bytes at {offset}"))?;
        (self.end, self.bytes_read) = (self.end.max(end), self.bytes_read + len);
        if self.bytes_read > MAX_BYTES
            || self.seen.len() > MAX_DIRECTORIES
            || self.tags_read > MAX_TAGS
        {
            return refusal(format!(
                "its tags are past the limit of 512 MiB, {MAX_TAGS} tags or {MAX_DIRECTORIES} directories"
            ));
        }
        Ok(self.source.read_exact_at(offset, len as usize)?)
    }

    /// The directory at `offset` and all that follow it. `depth` counts the directories above.
    pub fn chain(&mut self, mut offset: u64, depth: usize) -> Result<Vec<Directory>, Fault> {
        let mut directories = Vec::new();
        while offset != 0 {
            let (directory, next) = self.directory(offset, depth)?;
            directories.push(directory);
            offset = next;
        }
        Ok(directories)
    }

    /// The directory at `offset`, and the offset of the next one, which is 0 after the last.
    pub fn directory(&mut self, offset: u64, depth: usize) -> Result<(Directory, u64), Fault> {
        if depth > MAX_DEPTH || !self.seen.insert(offset) {
            return Err("its directories run in a circle".into());
        }
        let (mut directory, word) = (self.empty.clone(), self.offset_bytes);
        let (count_bytes, entry_bytes) = (if word == 8 { 8 } else { 2 }, 4 + 2 * word);
        let count = directory.decode(&self.read(offset, count_bytes)?);
        self.tags_read += count.min(self.source.len() / entry_bytes as u64);
        let entries = self.read(offset + count_bytes, count.saturating_mul(entry_bytes as u64))?;
        let next = self.read(offset + count_bytes + entries.len() as u64, word as u64);
        // EXIF data may stop before this last field. A TIFF that does has lost pages.
        let next = next.map_or(u64::MAX, |bytes| directory.decode(&bytes));

        for entry in entries.chunks(entry_bytes) {
            let code = directory.decode(&entry[..2]) as u16;
            let value = match self.value(code, entry, depth) {
                Err(limit) if limit.is::<Error>() => return Err(limit),
                value => value.unwrap_or(Value::Unreadable),
            };
            if let std::collections::btree_map::Entry::Vacant(first) = directory.tags.entry(code) {
                first.insert(value);
            } else if code == DESCRIPTION {
                directory.second_description.get_or_insert(value);
            }
        }
        Ok((directory, next))
    }

    /// An entry holds a code, a type, a count, and then the values if they fit, or else their offset.
    fn value(&mut self, code: u16, entry: &[u8], depth: usize) -> Result<Value, Fault> {
        let kind = self.empty.decode(&entry[2..4]) as u16;
        let (count, field) = entry[4..].split_at(self.offset_bytes);
        let size = bytes_per_value(kind).ok_or("unknown type")?;
        let len = self.empty.decode(count).saturating_mul(size as u64);
        let bytes = match len <= field.len() as u64 {
            true => field[..len as usize].to_vec(),
            false => self.read(self.empty.decode(field), len)?,
        };
        let is_exif = EXIF_DIRECTORIES.contains(&code);
        if !is_exif && code != SUB_IMAGES && !DIRECTORY_OFFSETS.contains(&kind) {
            return Ok(Value::Stored { kind, bytes });
        }
        let mut nested = Vec::new();
        for offset in bytes.chunks(size) {
            let offset = self.empty.decode(offset);
            match is_exif {
                true => nested.push(self.directory(offset, depth + 1)?.0),
                false => nested.extend(self.chain(offset, depth + 1)?),
            }
        }
        Ok(Value::Nested(nested))
    }
}

/// The room that [`lay_out`]'s header takes at the start of a file.
pub const HEADER_BYTES: usize = 16;

/// A file's header, and its `directories` as they are stored from the even offset `start` on.
pub fn lay_out(directories: &[Directory], start: u64, is_big_tiff: bool) -> [Vec<u8>; 2] {
    let order = &directories[0];
    let mut writer = Writer { bytes: Vec::new(), start, offset_bytes: 4 << u8::from(is_big_tiff) };
    let mut first_offset = 0;
    let mut link_to_next = None;
    for directory in directories {
        let offset = writer.append(directory);
        match link_to_next.replace(writer.bytes.len() - writer.offset_bytes) {
            Some(link) => writer.bytes[link..][..writer.offset_bytes]
                .copy_from_slice(&order.encode(offset, writer.offset_bytes)),
            None => first_offset = offset,
        }
    }

    let mut header = Vec::from(if order.is_big_endian { b"MM" } else { b"II" });
    let version: &[u64] = if is_big_tiff { &[43, 8, 0] } else { &[42] };
    header.extend(version.iter().flat_map(|&number| order.encode(number, 2)));
    header.extend(order.encode(first_offset, writer.offset_bytes));
    header.resize(HEADER_BYTES, 0);
    [header, writer.bytes]
}

struct Writer {
    bytes: Vec<u8>,
    /// Where `bytes` will lie in the file.
    start: u64,
    offset_bytes: usize,
}

impl Writer {
    /// Appends `bytes` at an even offset, as TIFF requires, and returns that offset.
    fn place(&mut self, bytes: &[u8]) -> u64 {
        self.bytes.resize(self.bytes.len().next_multiple_of(2), 0);
        self.bytes.extend(bytes);
        self.start + (self.bytes.len() - bytes.len()) as u64
    }

    /// Appends a directory's values and then the directory, and returns the directory's offset.
    fn append(&mut self, directory: &Directory) -> u64 {
        let word = self.offset_bytes;
        let mut entries = Vec::new();
        let second = directory.second_description.iter().map(|value| (&DESCRIPTION, value));
        let tags = directory.tags.range(..=DESCRIPTION).chain(second);
        for (&code, value) in tags.chain(directory.tags.range(DESCRIPTION + 1..)) {
            let (kind, mut bytes) = match value {
                Value::Stored { kind, bytes } => (*kind, bytes.clone()),
                Value::Nested(nested) => {
                    let offsets = nested.iter().map(|one| directory.encode(self.append(one), word));
                    (if word == 8 { LONG8 } else { LONG }, offsets.flatten().collect())
                }
                Value::Unreadable => continue,
            };
            let count = bytes.len() / bytes_per_value(kind).unwrap_or(1);
            if bytes.len() > word {
                bytes = directory.encode(self.place(&bytes), word);
            }
            bytes.resize(word, 0);
            let fields = [(code.into(), 2), (kind.into(), 2), (count as u64, word)];
            entries.extend(fields.into_iter().flat_map(|(n, len)| directory.encode(n, len)));
            entries.extend(bytes);
        }
        let count = (entries.len() / (4 + 2 * word)) as u64;
        let count = directory.encode(count, if word == 8 { 8 } else { 2 });
        self.place(&[count, entries, vec![0; word]].concat())
    }
}
