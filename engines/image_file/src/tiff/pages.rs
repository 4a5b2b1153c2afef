//! Which of a TIFF's directories are its pages, and whether those account for all of the file.

use tiff_reader::source::SharedSource;

use super::blocks;
use super::codes::*;
use crate::directory::{Directory, Reader, Value};
use crate::error::{Fault, refusal};
use crate::picture::require_limits;
use crate::tag;
use crate::warnings::Warnings;

/// Writers pad to an alignment, and a cloud-optimised GeoTIFF repeats each block's last bytes.
const MAX_PADDING: u64 = 64;

pub struct Page {
    pub directory: Directory,
    pub mask: Option<Directory>,
}

/// The file's pages, and whether a thumbnail that came before one of them has been left out.
pub fn find(file: &SharedSource, warnings: &mut Warnings) -> Result<(Vec<Page>, bool), Fault> {
    let mut reader = Reader::new(&**file)?;
    let directories = reader.chain(reader.first_offset, 0)?;
    let largest = directories.iter().map(area).max().ok_or("it has no page")?;
    require_only_known_data(file, &directories, largest, &reader, warnings)?;

    let (mut pages, mut has_copy, mut is_renumbered) = (Vec::<Page>::new(), false, false);
    for directory in directories {
        if has_flag(&directory, REDUCED) && area(&directory) < largest {
            warnings.leave_out("thumbnails or overviews");
            has_copy = true;
        } else if has_flag(&directory, MASK) && !pages.is_empty() {
            let is_its_page =
                |page: &&mut Page| size(&page.directory) == size(&directory) && page.mask.is_none();
            let Some(page) = pages.last_mut().filter(is_its_page) else {
                return refusal("a mask that differs in size from its page is not supported");
            };
            page.mask = Some(directory);
        } else {
            pages.push(Page { directory, mask: None });
            is_renumbered |= has_copy;
        }
    }

    // ImageJ and tifffile can save a whole stack with only one page's tags. That page's description
    // then says so.
    let first = &pages[0].directory;
    let text = String::from_utf8_lossy(first.bytes(tag::DESCRIPTION).unwrap_or_default());
    let images = text.lines().find_map(|line| line.strip_prefix("images=")?.parse::<u64>().ok());
    let is_short = text.starts_with("ImageJ") && pages.len() == 1 && images > Some(bands(first));
    if is_short || text.contains("\"truncated\": true") {
        return refusal("it is a stack that lists only its first page; save it with all its pages");
    }
    let sides = |page: &Page| size(&page.directory).map(|side| side as usize);
    require_limits(pages.iter().map(|page| (sides(page), bands(&page.directory) as usize)))?;
    Ok((pages, is_renumbered))
}

fn size(directory: &Directory) -> [u64; 2] {
    [WIDTH, HEIGHT].map(|code| directory.number(code).unwrap_or(0))
}

fn area(directory: &Directory) -> u64 {
    size(directory).into_iter().fold(1, u64::saturating_mul)
}

fn bands(directory: &Directory) -> u64 {
    directory.number(BANDS).unwrap_or(1)
}

fn has_flag(directory: &Directory, flag: u64) -> bool {
    directory.number(tag::SUBFILE_TYPE).is_some_and(|flags| flags & flag != 0)
}

/// Programs store extra planes in many places: behind a private tag, in a page's subdirectory, or
/// in no directory at all. In each case, much of the file lies outside the pages and their reduced
/// copies.
fn require_only_known_data(
    file: &SharedSource,
    directories: &[Directory],
    largest: u64,
    reader: &Reader,
    warnings: &mut Warnings,
) -> Result<(), Fault> {
    let nested = directories.iter().filter_map(|one| match one.tags.get(&tag::SUB_IMAGES) {
        Some(Value::Nested(nested)) => Some(nested),
        _ => None,
    });
    let copies = nested.flatten().filter(|one| area(one) < largest);
    let (mut pixel_bytes, mut end) = (0_u64, reader.end);
    for [offset, len] in directories.iter().chain(copies).flat_map(blocks::places) {
        (pixel_bytes, end) = (pixel_bytes.saturating_add(len), end.max(offset.saturating_add(len)));
    }

    // A program that edits a file may leave its old tags and some old blocks behind.
    let unknown = file.len().saturating_sub(pixel_bytes.saturating_add(reader.bytes_read));
    if unknown > pixel_bytes / 2 + reader.bytes_read + 1024 {
        return refusal(format!(
            "{unknown} of its bytes belong to no page that it lists, so it may hold further planes \
             or pictures; save it again as a plain TIFF, with a page for each plane"
        ));
    }
    if file.len().saturating_sub(end) > MAX_PADDING {
        warnings.leave_out_trailer((file.len() - end) as usize);
    }
    Ok(())
}
