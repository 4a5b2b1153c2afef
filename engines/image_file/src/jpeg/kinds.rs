//! The kinds of application segment that are read or written.

/// A kind of application segment: its marker, and the name that its body starts with.
pub type Kind = (u8, &'static [u8]);

pub const JFIF: Kind = (0xe0, b"JFIF\0");
pub const MOTION_JPEG: Kind = (0xe0, b"AVI1");
pub const EXIF: Kind = (0xe1, b"Exif\0\0");
pub const XMP: Kind = (0xe1, b"http://ns.adobe.com/xap/1.0/\0");
pub const EXTENDED_XMP: Kind = (0xe1, b"http://ns.adobe.com/xmp/extension/\0");
pub const PROFILE: Kind = (0xe2, b"ICC_PROFILE\0");
pub const PHOTOSHOP: Kind = (0xed, b"Photoshop 3.0\0");
pub const ADOBE: Kind = (0xee, b"Adobe");
