//! The files that the tools are run on. In a manifest, `@NAME` is a file in their folder.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::{fs, io};

/// Each is several of a tool's pieces long, and a multiple of nothing.
const MATRIX: [usize; 2] = [2311, 2003];
const RECORDS: usize = 500_009;

pub fn write(folder: &Path) -> io::Result<()> {
    let state = RandomState::new();
    let random = |index: usize| state.hash_one(index);

    let [rows, columns] = MATRIX;
    let floats =
        (0..rows * columns).flat_map(|i| ((random(i) >> 40) as f32 / 65_536.0).to_le_bytes());
    fs::write(folder.join("matrix.npy"), npy("'<f4'", &format!("{rows}, {columns}"), floats))?;

    let fields = "[('place', '<f4', (3,)), ('time', '<u8'), ('colour', '|u1', (3,))]";
    let bytes = (0..23 * RECORDS).map(|i| random(i) as u8);
    fs::write(folder.join("records.npy"), npy(fields, &format!("{RECORDS},"), bytes))
}

fn npy(dtype: &str, shape: &str, data: impl Iterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': {dtype}, 'fortran_order': False, 'shape': ({shape}), }}");
    // The magic bytes, the version, and the header's length: 182, so the data starts at byte 192.
    let start = b"\x93NUMPY\x01\x00\xb6\x00".iter().copied();
    start.chain(format!("{header:181}\n").bytes()).chain(data).collect()
}

pub fn place(word: &str, folder: &Path) -> OsString {
    word.strip_prefix('@').map_or(word.into(), |name| folder.join(name).into())
}
