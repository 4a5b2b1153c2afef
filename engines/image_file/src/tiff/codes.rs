//! The tags that say how a TIFF stores its pixels, and their values.

// The tags that say how pixels are stored.
pub const WIDTH: u16 = 256;
pub const HEIGHT: u16 = 257;
pub const BITS: u16 = 258;
pub const COMPRESSION: u16 = 259;
pub const PHOTOMETRIC: u16 = 262;
pub const FILL_ORDER: u16 = 266;
pub const BANDS: u16 = 277;
pub const ROWS_PER_STRIP: u16 = 278;
pub const PLANAR: u16 = 284;
pub const PREDICTOR: u16 = 317;
pub const TILE_SIZE: [u16; 2] = [322, 323];
pub const INK_SET: u16 = 332;
pub const EXTRA_SAMPLES: u16 = 338;
pub const SAMPLE_FORMAT: u16 = 339;
/// The tags with the offsets and the byte counts of the strips.
pub const STRIPS: [u16; 2] = [273, 279];
/// The tags with the offsets and the byte counts of the tiles.
pub const TILES: [u16; 2] = [324, 325];

// The values of `COMPRESSION`.
pub const UNCOMPRESSED: u64 = 1;
pub const GROUP_4_FAX: u64 = 4;
pub const LZW: u64 = 5;
pub const JPEG: u64 = 7;
pub const DEFLATE: u64 = 8;
pub const LERC: u64 = 34_887;
pub const WEBP: u64 = 50_001;
/// The compressions that a predictor applies to: LZW, two codes for Deflate, LZMA and ZSTD.
pub const WITH_PREDICTOR: [u64; 5] = [LZW, DEFLATE, 32_946, 34_925, 50_000];

// Two flags of the subfile type.
pub const REDUCED: u64 = 1;
pub const MASK: u64 = 4;

// The values of `PHOTOMETRIC`.
pub const WHITE_IS_ZERO: u64 = 0;
pub const BLACK_IS_ZERO: u64 = 1;
pub const RGB: u64 = 2;
pub const PALETTE: u64 = 3;
pub const TRANSPARENCY_MASK: u64 = 4;
pub const INKS: u64 = 5;
pub const YCBCR: u64 = 6;

/// The value of `PLANAR` that gives each band strips or tiles of its own.
pub const IN_PLANES: u64 = 2;

/// The letters of the types that `SAMPLE_FORMAT` numbers from 1.
pub const SAMPLE_LETTERS: [char; 3] = ['u', 'i', 'f'];
