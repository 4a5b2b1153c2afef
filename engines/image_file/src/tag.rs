//! The numbers of the TIFF and EXIF tags that several modules use.

pub const SUBFILE_TYPE: u16 = 254;
pub const DESCRIPTION: u16 = 270;
pub const ORIENTATION: u16 = 274;
/// The dots across, the dots down, and their unit.
pub const RESOLUTION: [u16; 3] = [282, 283, 296];
pub const COLOUR_MAP: u16 = 320;
pub const SUB_IMAGES: u16 = 330;
pub const XMP: u16 = 700;
pub const IPTC: u16 = 33_723;
pub const PHOTOSHOP: u16 = 34_377;
pub const PROFILE: u16 = 34_675;
pub const NO_DATA: u16 = 42_113;
/// The tags that lead to EXIF's own directories: the camera's, GPS, and interoperability.
pub const EXIF_DIRECTORIES: [u16; 3] = [34_665, 34_853, 40_965];

/// Whether a tag says how the pixels are stored.
pub fn is_layout(code: u16) -> bool {
    matches!(code, 254..=259 | 262 | 266 | 273 | 277..=279 | 284 | 292 | 293 | 317 | 320 | 322..=325)
        || matches!(code, 332 | 338 | 339 | 347 | 529..=532 | 32_995..=32_998 | 50_674)
}
