//! Deciding which of a picture's metadata goes into the output.

use crate::format::Format;
use crate::metadata::{Changes, Handling, tags};
use crate::picture::{Colours, Picture};
use crate::tag;
use crate::warnings::Warnings;

/// A JPEG holds a colour profile in at most 255 segments.
const MAX_JPEG_PROFILE_BYTES: usize = 255 * 65_519;

/// Keeps only the metadata of `picture` that the output can hold, that is still correct for the
/// output, and that is known to hold no pixels and no file offsets. Everything else is named in
/// `warnings`.
pub fn keep_metadata(picture: &mut Picture, changes: Changes, warnings: &mut Warnings) {
    let (about, [from, to]) = (&mut picture.about, changes.formats);
    about.parts.retain(|part| part.handling.apply(&part.name, from == to, changes, warnings));

    // A profile names its colour space in these four bytes.
    let space: &[u8] = match about.colours {
        Colours::Cmyk => b"CMYK",
        _ if picture.bands >= 3 => b"RGB ",
        _ => b"GRAY",
    };
    about.profile = about.profile.take().filter(|profile| {
        let has_place = match to {
            Format::Npy | Format::Bmp => false,
            Format::Jpeg => profile.len() <= MAX_JPEG_PROFILE_BYTES,
            Format::Png | Format::Tiff => true,
        };
        let is_true = profile.get(16..20) == Some(space);
        Handling::Kept.apply("colour profile", has_place && is_true, changes, warnings)
    });

    about.resolution = about.resolution.filter(|resolution| {
        let has_place = to != Format::Npy && (to != Format::Bmp || resolution.is_per_inch);
        Handling::Kept.apply("resolution", has_place, changes, warnings)
    });
    if to == Format::Bmp && about.resolution.is_some() {
        // A BMP has no tags, but it stores the resolution in its header.
        about.tags.tags.retain(|code, _| !tag::RESOLUTION.contains(code));
    }
    if to == Format::Npy && about.white_is_zero {
        warnings.leave_out("note that zero is white");
    }
    tags::keep(&mut about.tags, changes, warnings);
}
