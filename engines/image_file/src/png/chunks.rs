//! A PNG's chunks besides its pixels, and the handling of each.

use std::io::Read;

use flate2::{Compression, Crc, read::ZlibDecoder, read::ZlibEncoder};

use crate::error::{Fault, Result, refusal};
use crate::exif::Found;
use crate::metadata::{Handling, Part, text};
use crate::picture::{Picture, Resolution};
use crate::tag;
use crate::warnings::Warnings;

pub const INCHES_PER_METRE: f64 = 100.0 / 2.54;

/// The keyword of the text chunk that holds XMP.
pub const XMP_KEYWORD: &[u8] = b"XML:com.adobe.xmp";

/// ImageMagick and exiv2 store other metadata in hex, under a keyword that starts with this.
const RAW_PROFILE: &[u8] = b"Raw profile type ";

/// The most metadata in a file, once it is uncompressed, and the most chunks of it.
const MAX_BYTES: usize = 64 << 20;
const MAX_CHUNKS: usize = 1 << 16;

/// For a known chunk: how it is handled, and its name in warnings.
fn table(kind: &[u8; 4]) -> Option<(Handling, &'static str)> {
    use Handling::*;
    Some(match kind {
        b"IHDR" | b"PLTE" | b"tRNS" | b"IEND" | b"pHYs" | b"eXIf" => (Rewritten, "header"),
        b"iCCP" => (Rewritten, "colour profile"),
        b"tEXt" | b"zTXt" | b"iTXt" => (Kept, "text"),
        b"gAMA" => (Kept, "gamma"),
        b"cHRM" | b"sRGB" | b"cICP" | b"mDCV" | b"cLLI" => (Kept, "colour space"),
        b"oFFs" | b"sCAL" | b"sTER" => (KeptIfUnmoved, "position and scale"),
        b"bKGD" => (KeptIfSameType, "background colour"),
        b"pCAL" => (KeptIfSameType, "calibration"),
        b"tIME" => (LeftOut, "time of last change"),
        b"sBIT" => (LeftOut, "count of significant bits"),
        b"hIST" | b"sPLT" => (LeftOut, "histogram or suggested palette"),
        b"caBX" => (LeftOut, "content credentials"),
        b"gdAT" => (LeftOut, "gain map"),
        _ => return None,
    })
}

/// Reads the metadata from the chunks in `rest` into the picture.
pub fn read(mut rest: &[u8], picture: &mut Picture, warnings: &mut Warnings) -> Result<(), Fault> {
    let mut reader = Reader { found: Found::default(), room: MAX_BYTES, picture, warnings };
    let (mut follows_pixels, mut count) = (false, 0);
    while let Some((kind, data, checksum)) =
        take_chunk(&mut rest).filter(|chunk| chunk.0 != b"IEND")
    {
        if kind == b"IDAT" {
            follows_pixels = true; // The decoder has checked these chunks.
            continue;
        }
        count += 1;
        if count > MAX_CHUNKS {
            return refusal(format!("its metadata is past the limit of {MAX_CHUNKS} chunks"));
        }
        reader.spend(data.len())?;
        // A lower-case fourth letter is PNG's safe-to-copy bit.
        let is_safe_text = kind[0].is_ascii_lowercase()
            && kind[3].is_ascii_lowercase()
            && text::is_plain_text(data);
        let (handling, name) = match table(kind) {
            Some((handling, name)) => (handling, name.into()),
            None => (
                if is_safe_text { Handling::Kept } else { Handling::LeftOut },
                format!("{} chunk", kind.escape_ascii()),
            ),
        };
        let part = Part {
            code: u32::from_be_bytes(*kind),
            bytes: data.into(),
            follows_pixels,
            handling,
            name,
        };
        let damaged = format!("damaged {}", part.name);
        if checksum != checksum_of(kind, data) || reader.add(kind, part)?.is_none() {
            reader.warnings.leave_out(damaged);
        }
    }
    reader.warnings.leave_out_trailer(rest.len());
    Ok(reader.found.give_to(picture, warnings)?)
}

struct Reader<'a> {
    found: Found,
    /// How many more bytes of metadata the file may have.
    room: usize,
    picture: &'a mut Picture,
    warnings: &'a mut Warnings,
}

/// The methods that return an `Option` return `None` for a damaged chunk.
impl Reader<'_> {
    fn spend(&mut self, bytes: usize) -> Result<()> {
        let Some(room) = self.room.checked_sub(bytes) else {
            return refusal("its metadata is past the limit of 64 MiB");
        };
        self.room = room;
        Ok(())
    }

    fn uncompress(&mut self, packed: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let outcome = ZlibDecoder::new(packed).take(self.room as u64 + 1).read_to_end(&mut bytes);
        self.spend(bytes.len())?;
        Ok(outcome.ok().map(|_| bytes))
    }

    fn add(&mut self, kind: &[u8; 4], mut part: Part) -> Result<Option<()>> {
        match (kind, &part.bytes[..]) {
            (b"pHYs", &[a, b, c, d, e, f, g, h, unit]) => {
                let is_per_metre = unit == png::Unit::Meter as u8;
                let scale = if is_per_metre { INCHES_PER_METRE } else { 1.0 };
                let dots = [[a, b, c, d], [e, f, g, h]].map(u32::from_be_bytes);
                self.picture.about.resolution =
                    Resolution::new(dots.map(|dots| f64::from(dots) / scale), is_per_metre);
            }
            (b"eXIf", exif) => self.found.add_exif(exif, self.warnings),
            (b"iCCP" | b"tEXt" | b"zTXt" | b"iTXt", _) => return self.add_with_keyword(kind, part),
            _ => {
                if table(kind).is_none() && part.handling == Handling::Kept {
                    part.bytes = text::without_encoded_data(&part.bytes, &part.name, self.warnings);
                }
                self.picture.about.parts.push(part);
            }
        }
        Ok(Some(()))
    }

    fn add_with_keyword(&mut self, kind: &[u8; 4], mut part: Part) -> Result<Option<()>> {
        let Some((keyword, is_compressed, start)) = find_contents(kind, &part.bytes) else {
            return Ok(None);
        };
        let stored = &part.bytes[start..];
        let Some(contents) =
            (if is_compressed { self.uncompress(stored)? } else { Some(stored.into()) })
        else {
            return Ok(None);
        };
        if kind == b"iCCP" {
            self.picture.about.profile = Some(contents);
        } else if keyword == XMP_KEYWORD {
            self.found.add_tag(tag::XMP, contents);
        } else if let Some(name) = keyword.strip_prefix(RAW_PROFILE) {
            return Ok(from_raw_profile(&contents).map(|bytes| self.add_raw_profile(name, bytes)));
        } else if text::is_text(&contents) {
            let kept = text::without_encoded_data(&contents, "text", self.warnings);
            if kept != contents {
                part.bytes.truncate(start);
                part.bytes.extend(if is_compressed { compress(&kept) } else { kept });
            }
            self.picture.about.parts.push(part);
        } else {
            self.warnings.leave_out("binary data in a text chunk");
        }
        Ok(Some(()))
    }

    fn add_raw_profile(&mut self, name: &[u8], bytes: Vec<u8>) {
        match name {
            b"exif" | b"APP1" => self.found.add_exif(&bytes, self.warnings),
            b"xmp" => self.found.add_tag(tag::XMP, bytes),
            b"iptc" | b"8bim" if bytes.starts_with(b"8BIM") => {
                self.found.add_tag(tag::PHOTOSHOP, bytes)
            }
            b"iptc" => self.found.add_tag(tag::IPTC, bytes),
            b"icc" | b"icm" => _ = self.picture.about.profile.get_or_insert(bytes),
            _ => self.warnings.leave_out(format!("{} profile", name.escape_ascii())),
        }
    }
}

/// A chunk's keyword, whether its contents are compressed, and where they start.
fn find_contents<'a>(kind: &[u8; 4], data: &'a [u8]) -> Option<(&'a [u8], bool, usize)> {
    let (keyword, rest) = data.split_at(memchr::memchr(0, data)?);
    let (is_compressed, contents) = match (kind, &rest[1..]) {
        (b"tEXt", contents) => (false, contents),
        // A flag for compression and a method are followed by a language and a translated keyword.
        (b"iTXt", [flag, _, rest @ ..]) => (*flag != 0, rest.splitn(3, |&byte| byte == 0).nth(2)?),
        (_, rest) => (true, rest.get(1..)?),
    };
    Some((keyword, is_compressed, data.len() - contents.len()))
}

/// A raw profile is three or more lines: its name, its length, and its bytes in hex.
fn from_raw_profile(text: &[u8]) -> Option<Vec<u8>> {
    let lines = str::from_utf8(text).ok()?.trim().splitn(3, '\n');
    hex::decode(lines.last()?.split_whitespace().collect::<String>()).ok()
}

/// The `zTXt` chunk in which ImageMagick, exiv2 and ExifTool look for IPTC data.
pub fn iptc_chunk(iptc: &[u8]) -> Vec<u8> {
    let lines: String = iptc.chunks(36).map(|line| hex::encode(line) + "\n").collect();
    let text = format!("\niptc\n{:8}\n{lines}", iptc.len());
    [RAW_PROFILE, b"iptc\0\0", &compress(text.as_bytes())].concat()
}

pub fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    let outcome = ZlibEncoder::new(bytes, Compression::fast()).read_to_end(&mut packed);
    outcome.expect("reading from memory does not fail");
    packed
}

/// Takes the next chunk's type, data and checksum off `rest`, if the whole chunk is there.
fn take_chunk<'a>(rest: &mut &'a [u8]) -> Option<(&'a [u8; 4], &'a [u8], u32)> {
    let (len, after) = rest.split_first_chunk()?;
    let (kind, after) = after.split_first_chunk()?;
    let (data, after) = after.split_at_checked(u32::from_be_bytes(*len) as usize)?;
    let (checksum, after) = after.split_first_chunk()?;
    *rest = after;
    Some((kind, data, u32::from_be_bytes(*checksum)))
}

fn checksum_of(kind: &[u8], data: &[u8]) -> u32 {
    let mut checksum = Crc::new();
    checksum.update(kind);
    checksum.update(data);
    checksum.sum()
}
