//! The files that the tools are run on. In a manifest, `@NAME` is a file in their folder.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::{fs, io};

/// Each input spans several of the chunks that a tool processes, and no size is a round number.
const MATRIX: [usize; 2] = [2311, 2003];
const RECORDS: usize = 500_009;

pub fn write(folder: &Path) -> io::Result<()> {
    // A hash for every value would take seconds here, since xtask is built without optimisation.
    let seed = RandomState::new().hash_one(());
    let random = |index: usize| {
        let mixed = (seed ^ index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
    };

    let [rows, columns] = MATRIX;
    let mut floats = Vec::new();
    for index in 0..rows * columns {
        floats.extend_from_slice(&((random(index) >> 40) as f32 / 65_536.0).to_le_bytes());
    }
    fs::write(folder.join("matrix.npy"), npy("'<f4'", &format!("{rows}, {columns}"), floats))?;

    let fields = "[('place', '<f4', (3,)), ('time', '<u8'), ('colour', '|u1', (3,))]";
    let mut bytes = Vec::new();
    for index in 0..(23 * RECORDS).div_ceil(8) {
        bytes.extend_from_slice(&random(index).to_le_bytes());
    }
    bytes.truncate(23 * RECORDS);
    fs::write(folder.join("records.npy"), npy(fields, &format!("{RECORDS},"), bytes))
}

fn npy(dtype: &str, shape: &str, data: Vec<u8>) -> Vec<u8> {
    let header = format!("{{'descr': {dtype}, 'fortran_order': False, 'shape': ({shape}), }}");
    // The magic bytes, the version, and the header's length: 182, so the data starts at byte 192.
    let start = b"\x93NUMPY\x01\x00\xb6\x00";
    [start, format!("{header:181}\n").as_bytes(), &data].concat()
}

pub fn place(word: &str, folder: &Path) -> OsString {
    word.strip_prefix('@').map_or(word.into(), |name| folder.join(name).into())
}
