//! What can happen to one part of a file's metadata.

use crate::format::{Format, Size};
use crate::samples::Type;
use crate::warnings::Warnings;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handling {
    Kept,
    /// Kept unless the picture is rotated, mirrored or cropped, because it refers to pixel
    /// positions.
    KeptIfUnmoved,
    /// Kept unless the type or the bands change, because it refers to values.
    KeptIfSameType,
    /// The writer generates a new one that describes the output.
    Rewritten,
    /// Left out, and named in a warning.
    LeftOut,
}

/// How an output differs from its input.
#[derive(Clone, Copy, Debug)]
pub struct Changes {
    /// The input's format and the output's.
    pub formats: [Format; 2],
    /// The output's size.
    pub size: Size,
    /// Whether the picture has been rotated or mirrored.
    pub is_turned: bool,
    /// How many columns are cropped on the left and how many rows at the top, if the size changes.
    pub crop: Option<[usize; 2]>,
    /// Whether the bands or the pages are no longer those of the file, as after reading a palette.
    pub is_converted: bool,
    /// The output's type, if it is not the input's.
    pub new_type: Option<Type>,
    /// Whether the values are on another scale than the input's.
    pub is_rescaled: bool,
}

impl Changes {
    pub(crate) fn is_moved(self) -> bool {
        self.is_turned || self.crop.is_some()
    }

    pub(crate) fn is_retyped(self) -> bool {
        self.is_converted || self.new_type.is_some()
    }
}

impl Handling {
    /// Whether the part called `name` is kept. `has_place` says whether the output format can hold
    /// it.
    pub fn apply(
        self,
        name: &str,
        has_place: bool,
        changes: Changes,
        warnings: &mut Warnings,
    ) -> bool {
        match self {
            Self::Kept if has_place => return true,
            Self::KeptIfUnmoved if has_place && !changes.is_moved() => return true,
            Self::KeptIfSameType if has_place && !changes.is_retyped() => return true,
            Self::Rewritten => {}
            _ => warnings.leave_out(name),
        }
        false
    }
}

/// A PNG chunk or a JPEG segment, which can be stored only in a file of the same format.
#[derive(Debug)]
pub struct Part {
    /// The chunk's four letters, or the segment's marker.
    pub code: u32,
    pub bytes: Vec<u8>,
    pub follows_pixels: bool,
    pub handling: Handling,
    pub name: String,
}
