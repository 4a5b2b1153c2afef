//! What becomes of everything in a file that is not its pixels.
//!
//! Each TIFF tag, PNG chunk and JPEG segment has a [`Fate`], from one table for each format:
//! [`tags`], `formats/png.rs` and `formats/jpeg/mod.rs`. A table's last line takes all that the
//! others do not know, and only [`Fate::apply`] removes anything, so nothing goes in silence.

mod photoshop;
pub mod tags;
mod text;

use convolution::Size;

use super::formats::Format;
use super::picture::Picture;
use super::warnings::Warnings;

/// A JPEG holds a colour profile in at most 255 segments.
const MAX_JPEG_PROFILE_BYTES: usize = 255 * 65_519;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    /// Kept byte for byte.
    Kept,
    /// Kept unless the picture is turned or cropped, because it speaks of places in the picture.
    KeptIfUnmoved,
    /// Kept unless the type or the bands change, because it speaks of values.
    KeptIfSameType,
    /// Written anew, to be true of the output.
    Rewritten,
    /// Named in a warning.
    LeftOut,
    /// Named in a warning, and a reason not to replace the input.
    LeftOutPixels,
}

/// How the output differs from the input.
#[derive(Clone, Copy)]
pub struct Changes {
    pub formats: [Format; 2],
    pub size: Size,
    pub is_turned: bool,
    /// How many columns go on the left and how many rows at the top, if the size changes.
    pub crop: Option<[usize; 2]>,
    pub is_retyped: bool,
    /// Whether the values are scaled between 8 and 16 bits.
    pub is_rescaled: bool,
}

impl Changes {
    fn is_moved(self) -> bool {
        self.is_turned || self.crop.is_some()
    }
}

impl Fate {
    /// Whether the part called `name` is carried over. `has_place` says if the format could hold it.
    fn apply(self, name: &str, has_place: bool, changes: Changes, warnings: &mut Warnings) -> bool {
        match self {
            Self::Kept if has_place => return true,
            Self::KeptIfUnmoved if has_place && !changes.is_moved() => return true,
            Self::KeptIfSameType if has_place && !changes.is_retyped => return true,
            Self::Rewritten => {}
            Self::LeftOutPixels => warnings.leave_out_pixels(name),
            _ => warnings.leave_out(name),
        }
        false
    }
}

/// A PNG chunk or a JPEG segment, which has a place only in a file of its own format.
#[derive(Clone)]
pub struct Part {
    /// The chunk's four letters, or the segment's marker.
    pub code: u32,
    pub bytes: Vec<u8>,
    pub follows_pixels: bool,
    pub fate: Fate,
    pub name: String,
}

/// Leaves `picture` with only the metadata that the output can hold and that will be true of it.
pub fn settle(picture: &mut Picture, changes: Changes, warnings: &mut Warnings) {
    let (about, [from, to]) = (&mut picture.about, changes.formats);
    about.parts.retain(|part| part.fate.apply(&part.name, from == to, changes, warnings));

    // A profile names its colour space in these four bytes.
    let space: &[u8] = if picture.bands >= 3 { b"RGB " } else { b"GRAY" };
    about.profile = about.profile.take().filter(|profile| {
        let has_place = match to {
            Format::Npy | Format::Bmp => false,
            Format::Jpeg => profile.len() <= MAX_JPEG_PROFILE_BYTES,
            Format::Png | Format::Tiff => true,
        };
        let is_true = profile.get(16..20) == Some(space);
        Fate::Kept.apply("colour profile", has_place && is_true, changes, warnings)
    });

    about.resolution = about.resolution.filter(|resolution| {
        let has_place = to != Format::Npy && (to != Format::Bmp || resolution.is_per_inch);
        Fate::Kept.apply("resolution", has_place, changes, warnings)
    });
    if to == Format::Bmp && about.resolution.is_some() {
        // A BMP has no tags, but its header says the same.
        about.tags.tags.retain(|code, _| !tags::RESOLUTION.contains(code));
    }
    if to == Format::Npy && about.white_is_zero {
        warnings.leave_out("note that zero is white");
    }
    tags::settle(&mut about.tags, changes, warnings);
}
