//! TIFF and BigTIFF.

mod blocks;
mod read;
mod write;

pub use read::read;
pub use write::write;

// The tags that say how pixels are stored.
const WIDTH: u16 = 256;
const HEIGHT: u16 = 257;
const BITS: u16 = 258;
const COMPRESSION: u16 = 259;
const PHOTOMETRIC: u16 = 262;
const FILL_ORDER: u16 = 266;
const BANDS: u16 = 277;
const ROWS_PER_STRIP: u16 = 278;
const PLANAR: u16 = 284;
const PREDICTOR: u16 = 317;
const TILE_SIZE: [u16; 2] = [322, 323];
const EXTRA_SAMPLES: u16 = 338;
const SAMPLE_FORMAT: u16 = 339;
/// The tags with the offsets and the byte counts of the strips.
const STRIPS: [u16; 2] = [273, 279];
/// The tags with the offsets and the byte counts of the tiles.
const TILES: [u16; 2] = [324, 325];

// The values of `COMPRESSION`.
const UNCOMPRESSED: u64 = 1;
const GROUP_4_FAX: u64 = 4;
const LZW: u64 = 5;
const JPEG: u64 = 7;
const DEFLATE: u64 = 8;

// The values of `PHOTOMETRIC`.
const WHITE_IS_ZERO: u64 = 0;
const BLACK_IS_ZERO: u64 = 1;
const RGB: u64 = 2;
const YCBCR: u64 = 6;

/// The value of `PLANAR` that gives each band strips or tiles of its own.
const IN_PLANES: u64 = 2;

/// The letters of the types that `SAMPLE_FORMAT` numbers from 1.
const SAMPLE_LETTERS: [char; 3] = ['u', 'i', 'f'];
