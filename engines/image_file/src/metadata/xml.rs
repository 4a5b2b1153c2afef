//! Edits to the tags that hold XML or JSON. Each function returns the bytes as they must be in the
//! output.

use regex_lite::Regex;

use super::handling::Changes;
use crate::format::Format;
use crate::samples::Type;
use crate::warnings::Warnings;

/// A file's text may be in any encoding, so each byte is mapped to one character. Converting back
/// then restores every byte exactly.
struct Text(String);

impl Text {
    fn new(bytes: &[u8]) -> Self {
        Self(bytes.iter().copied().map(char::from).collect())
    }

    fn into_bytes(self) -> Vec<u8> {
        self.0.chars().map(|character| character as u8).collect()
    }

    /// Removes every match of each of `patterns`, and returns whether there was one. As alternatives
    /// in one pattern they could take quadratic time, so they are searched for one after another.
    fn remove(&mut self, patterns: &[&str]) -> bool {
        let len = self.0.len();
        for pattern in patterns {
            self.0 = regex(pattern).replace_all(&self.0, "").into();
        }
        self.0.len() < len
    }

    /// Removes each XMP property that has this `prefix` and one of these `names`. A property may be
    /// an attribute or an element.
    fn remove_property(&mut self, prefix: &str, names: &str) -> bool {
        let name = format!("{prefix}:(?:{names})");
        let attribute = format!(r#"\s{name}\s*=\s*(?:"[^"]*"|'[^']*')"#);
        let empty = format!(r"<{name}(?:\s[^>]*)?/>");
        let element = format!(r"<{name}[\s>](?s:.*?)</{name}>");
        self.0.contains(&format!("{prefix}:")) && self.remove(&[&attribute, &empty, &element])
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the patterns in this file are valid")
}

/// A description is a caption, unless a program has put the file's structure in it. Returns
/// `None` if such a description cannot be corrected to match the output.
pub fn description(bytes: &[u8], changes: Changes) -> Option<Vec<u8>> {
    let mut text = Text::new(bytes);
    let stays_a_tiff = changes.formats == [Format::Tiff; 2];
    let is_ome = text.0.contains("openmicroscopy.org/Schemas");
    // ImageJ's description does not repeat the size and the type, but JSON and XML ones do.
    let has_shape = is_ome || text.0.starts_with(['{', '<']) || text.0.starts_with("shape=");
    let may_state_type = !is_ome && !text.0.starts_with("{\"shape\"");
    if has_shape
        && (changes.is_moved() || changes.is_converted || may_state_type && changes.is_retyped())
    {
        return None;
    }
    if (has_shape || text.0.starts_with("ImageJ=")) && changes.formats[0] == Format::Tiff {
        stays_a_tiff.then_some(())?;
    }
    if is_ome {
        forget_file_names(&mut text)?;
        changes.new_type.inspect(|&kind| set_pixel_type(&mut text, kind));
    }
    Some(text.into_bytes())
}

fn set_pixel_type(ome: &mut Text, kind: Type) {
    let name = match kind {
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        _ => kind.name().replace('i', "int").replace('u', "uint"),
    };
    let pixel_type = regex(r#"(<(?:\w+:)?Pixels\b[^<>]*\s(?:Pixel)?Type=")\w+"#);
    ome.0 = pixel_type.replace_all(&ome.0, format!("${{1}}{name}")).into();
    ome.remove(&[r#"\sSignificantBits="\d+""#]);
}

/// OME-XML names the file that holds each plane. With no name, a reader looks in the current file.
/// Returns `None` for a set of several files, because this crate cannot rename the other files.
fn forget_file_names(ome: &mut Text) -> Option<()> {
    let identifier = regex(r#"UUID(?:="|\b[^>="]*(?:="[^"]*"\s*)?>)\s*(urn:uuid:[\w-]+)"#);
    let mut files = Vec::from_iter(identifier.captures_iter(&ome.0).map(|one| one[1].to_owned()));
    files.dedup();
    (files.len() <= 1 && !ome.0.contains("BinaryOnly")).then_some(())?;
    let element = r"<(?:\w+:)?UUID\b[^>]*>[^<]*</(?:\w+:)?UUID>";
    ome.remove(&[r"<(?:\w+:)?UUID\b[^>]*/>", element, r#"\sUUID="[^"]*""#]);
    Some(())
}

pub fn gdal_notes(bytes: &[u8], changes: Changes, warnings: &mut Warnings) -> Vec<u8> {
    let mut text = Text::new(bytes);
    let mut remove_items =
        |mark: &str| text.remove(&[&format!("<Item [^>]*{mark}[^>]*>[^<]*</Item>")]);
    if remove_items(r#"name="STATISTICS_"#) {
        warnings.leave_out("statistics");
    }
    if changes.is_rescaled && remove_items(r#"role="(?:scale|offset)""#) {
        warnings.leave_out("scale and offset");
    }
    if remove_items(r#"domain="IMAGE_STRUCTURE""#) {
        warnings.leave_out("notes on its compression");
    }
    text.into_bytes()
}

pub fn xmp(bytes: &[u8], changes: Changes, warnings: &mut Warnings) -> Vec<u8> {
    let mut text = Text::new(bytes);
    if changes.is_turned {
        text.remove_property("tiff", "Orientation");
    }
    if changes.is_moved() {
        text.remove_property("tiff", "ImageWidth|ImageLength");
        text.remove_property("exif", "PixelXDimension|PixelYDimension");
    }
    for (prefix, names, what) in [
        ("xmp", "Thumbnails", "XMP thumbnail"),
        ("xap", "Thumbnails", "XMP thumbnail"),
        ("xmpNote", "HasExtendedXMP", "extended XMP data"),
        ("Container", "Directory", "list of appended media"),
        ("GCamera", r"MotionPhoto\w*|MicroVideo\w*", "list of appended media"),
        ("Camera", r"MotionPhoto\w*", "list of appended media"),
        ("hdrgm", "Version", "gain map"),
    ] {
        if text.remove_property(prefix, names) {
            warnings.leave_out(what);
        }
    }
    text.into_bytes()
}
