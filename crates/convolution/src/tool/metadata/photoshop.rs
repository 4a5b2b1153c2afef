//! Photoshop's image resources, which hold IPTC's captions and rights beside a thumbnail.

use super::{Changes, Fate};
use crate::tool::warnings::Warnings;

fn table(resource: u16) -> (Fate, &'static str) {
    match resource {
        1033 | 1036 => (Fate::LeftOut, "Photoshop thumbnail"),
        // The copies are not corrected as the originals are.
        1058..=1060 => (Fate::LeftOut, "Photoshop copy of EXIF or XMP data"),
        1005 | 1032 | 1050 | 2000..=2999 => (Fate::KeptIfUnmoved, "Photoshop paths and guides"),
        _ => (Fate::Kept, ""),
    }
}

/// The resources that are true of the output, or `None` if they cannot be told apart.
pub fn resources(mut rest: &[u8], changes: Changes, warnings: &mut Warnings) -> Option<Vec<u8>> {
    let mut kept = Vec::new();
    while rest.iter().any(|&byte| byte != 0) {
        // A resource has a signature, a number, a counted name and counted data. The name and the
        // data are each padded to an even length.
        let &[_, _, _, _, high, low, name_len] = rest.first_chunk()?;
        let data_len_at = 6 + (1 + usize::from(name_len)).next_multiple_of(2);
        let data_len = u32::from_be_bytes(*rest.get(data_len_at..)?.first_chunk()?) as usize;
        let end = (data_len_at + 4).checked_add(data_len).filter(|&end| end <= rest.len())?;
        let (resource, after) = rest.split_at(end.next_multiple_of(2).min(rest.len()));
        let (fate, name) = table(u16::from_be_bytes([high, low]));
        if fate.apply(name, true, changes, warnings) {
            kept.extend(resource);
        }
        rest = after;
    }
    Some(kept)
}
