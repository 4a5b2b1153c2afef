//! Photoshop's image resources, and IPTC's captions and rights, which are one of those resources.

use super::handling::{Changes, Handling};
use super::text;
use crate::warnings::Warnings;

const IPTC: u16 = 1028;

fn table(resource: u16) -> (Handling, &'static str) {
    match resource {
        // IPTC data is kept as a tag of its own. Resource 1061 is its checksum.
        IPTC | 1061 => (Handling::Rewritten, ""),
        1008 | 1034 | 1035 => (Handling::Kept, "Photoshop caption and rights"),
        1005 | 1032 | 2000..=2999 => (Handling::KeptIfUnmoved, "Photoshop paths and guides"),
        1033 | 1036 => (Handling::LeftOut, "Photoshop thumbnail"),
        _ => (Handling::LeftOut, "Photoshop settings"),
    }
}

struct Resource<'a> {
    number: u16,
    whole: &'a [u8],
    data: &'a [u8],
}

/// Returns `None` if the data cannot be parsed into resources.
fn split(mut rest: &[u8]) -> Option<Vec<Resource<'_>>> {
    let mut resources = Vec::new();
    while rest.first().is_some_and(|&byte| byte != 0) {
        // A resource has a signature, a number, a name and data. The name and the data are each
        // prefixed with their length and padded to an even length.
        let &[_, _, _, _, high, low, name_len] = rest.first_chunk()?;
        let start = 6 + (1 + usize::from(name_len)).next_multiple_of(2) + 4;
        let len = u32::from_be_bytes(*rest.get(start - 4..)?.first_chunk()?) as usize;
        let data = rest.get(start..)?.get(..len)?;
        let (whole, after) = rest.split_at((start + len).next_multiple_of(2).min(rest.len()));
        resources.push(Resource { number: u16::from_be_bytes([high, low]), whole, data });
        rest = after;
    }
    Some(resources)
}

/// The resources that the output keeps, or `None` if the resources cannot be parsed.
pub fn resources(bytes: &[u8], changes: Changes, warnings: &mut Warnings) -> Option<Vec<u8>> {
    let mut kept = Vec::new();
    for resource in split(bytes)? {
        let (handling, name) = table(resource.number);
        if handling.apply(name, true, changes, warnings) {
            kept.extend(resource.whole);
            kept.resize(kept.len().next_multiple_of(2), 0);
        }
    }
    Some(kept)
}

/// The IPTC data among some resources.
pub fn find_iptc(resources: &[u8]) -> Option<&[u8]> {
    split(resources)?.iter().find(|resource| resource.number == IPTC).map(|resource| resource.data)
}

/// IPTC data as a resource, which is how a JPEG holds it.
pub fn iptc_resource(iptc: &[u8]) -> Vec<u8> {
    let (len, padding) = ((iptc.len() as u32).to_be_bytes(), &[0][..iptc.len() % 2]);
    [b"8BIM", &IPTC.to_be_bytes()[..], &[0, 0], &len, iptc, padding].concat()
}

/// The IPTC datasets that are text or small numbers, or `None` if the data cannot be parsed. The
/// other datasets are left out, because they include a preview of the picture.
pub fn iptc_datasets(mut rest: &[u8], _: Changes, warnings: &mut Warnings) -> Option<Vec<u8>> {
    let mut kept = Vec::new();
    while let &[0x1c, record, number, high, low, ref after @ ..] = rest {
        // If the length's top bit is set, its other bits count the bytes of the real length.
        let (len, after) = match usize::from(u16::from_be_bytes([high, low])) {
            len @ ..0x8000 => (len, after),
            long => {
                let (len, after) = after.split_at_checked(long - 0x8000)?;
                (len.iter().fold(0, |len, &byte| len << 8 | usize::from(byte)), after)
            }
        };
        let data;
        (data, rest) = after.split_at_checked(len)?;
        let is_descriptive = matches!((record, number), (1, _) | (2, ..=124 | 126..=199 | 203..));
        if is_descriptive && len < 0x8000 && (len <= 4 || text::is_text(data)) {
            let data = text::without_encoded_data(data, "IPTC data", warnings);
            kept.extend(
                [0x1c, record, number].into_iter().chain((data.len() as u16).to_be_bytes()),
            );
            kept.extend(data);
        } else {
            warnings.leave_out(format!("IPTC dataset {record}:{number}"));
        }
    }
    rest.iter().all(|&byte| byte == 0).then_some(kept)
}
