//! Known metadata and plain text are kept and made true. All else is left out and named.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::build_file::*;
use crate::tool::{Folder, GREYS};

impl Folder {
    /// Filters `bytes` to `out.EXTENSION`, and returns that file and the warnings.
    #[track_caller]
    pub fn pass(&self, bytes: &[u8], extension: &str, filter: &str) -> (Vec<u8>, String) {
        self.write("in", bytes);
        let warnings = self.says(&format!("in out.{extension} --filter {filter}"), 0);
        (self.read(&format!("out.{extension}")), warnings)
    }
}

fn greys(more: &[Tag]) -> Vec<u8> {
    tiff([3, 2], &GREYS.map(|grey| grey as u8), more)
}

/// Words, or bytes that are no text. Either is a whole number of values of any TIFF type.
fn payload() -> impl Strategy<Value = Vec<u8>> {
    let words = "[a-z]{7}".prop_map(|word| format!("{word} ").repeat(2).into_bytes());
    prop_oneof![words, vec(any::<u8>(), 7).prop_map(|bytes| [&bytes[..], &[1]].concat().repeat(2))]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5,
        max_shrink_iters: 20,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_unknown_part_escapes(
        tags in btree_map(prop_oneof![43_000..50_000_u16, 60_000..=u16::MAX], (1..=12_u16, payload()), 0..30),
        chunks in btree_map("[a-z][a-z][A-Z][a-zA-Z]", (any::<bool>(), payload()), 0..30),
        segments in vec((0xe0..=0xfe_u8, payload()), 0..30),
        trailer in vec(any::<u8>(), 65..200),
        other in select(&["png", "jpg", "tif", "bmp", "npy"]),
    ) {
        let folder = Folder::new();
        let tags = Vec::from_iter(tags.into_iter().map(|(code, (kind, bytes))| (code, kind, bytes)));
        let tag_names = Vec::from_iter(tags.iter().map(|(code, kind, bytes)| (format!("tag {code}"), bytes, matches!(kind, 1 | 2 | 6 | 7))));

        let chunks_at = |is_late| Vec::from_iter(
            chunks.iter().filter(|(_, (late, _))| *late == is_late).flat_map(|(kind, (_, data))| png_chunk(kind.as_bytes(), data))
        );
        let early = [chunks_at(false), png_chunk(b"eXIf", &directory(&[], &tags))].concat();
        let chunk_names = chunks.iter().map(|(kind, (_, data))| (format!("{kind} chunk"), data, kind.ends_with(char::is_lowercase)));

        let exif = (0xe1, [b"Exif\0\0", &directory(&[], &tags)[..]].concat());
        let segment_names = segments.iter().map(|(marker, body)| match marker {
            0xe0..=0xef => (format!("APP{} segment", marker - 0xe0), body, true),
            0xfe => ("comment".to_owned(), body, true),
            _ => (format!("segment {marker:#x}"), body, false),
        });

        for (own, file, parts) in [
            ("tif", greys(&tags), Vec::new()),
            ("png", png_with(&folder.read("noise.png"), &early, &chunks_at(true)), Vec::from_iter(chunk_names)),
            ("jpg", jpeg_with(&noisy_jpeg(|plain| plain), &[&segments[..], &[exif]].concat()), Vec::from_iter(segment_names)),
        ] {
            for extension in [own, other] {
                let (output, warnings) = folder.pass(&[&file[..], &trailer].concat(), extension, "box:1");
                prop_assert!(warnings.contains(&format!("{} bytes after", trailer.len())), "{}", warnings);
                for (name, bytes, is_safe) in parts.iter().chain(&tag_names) {
                    let is_kept = find(&output, bytes).is_some();
                    prop_assert!(is_kept || warnings.contains(name), "{} to {}: {}", own, extension, name);
                    prop_assert!(extension != own || is_kept == (*is_safe && bytes.ends_with(b" ")), "{}: {}", own, name);
                }
            }
        }
    }
}

#[test]
fn text_is_bytes_and_rights_travel_through_every_format() {
    let folder = Folder::new();
    let words: [&[u8]; 4] =
        [b"0.5 \xb5m", b"Scanner 9\0\0\0\0", b"(c) A. N. Other", b"<x>licensed</x>"];
    let unterminated = (33_432, ASCII, words[2].into());
    let mut file =
        greys(&[text(270, words[0]), text(272, words[1]), unterminated, (700, 1, words[3].into())]);
    for extension in ["tif", "jpg", "png", "tif"] {
        let warnings;
        (file, warnings) = folder.pass(&file, extension, "box:1");
        assert!(words.iter().all(|words| find(&file, words).is_some()), "{extension}");
        assert_eq!(warnings, "");
    }
    assert!(folder.pass(&file, "bmp", "box:1").1.contains("copyright"));
}

#[test]
fn what_says_how_to_show_the_pixels_stays() {
    let folder = Folder::new();
    let colour = [png_chunk(b"cICP", &[9, 16, 0, 1]), png_chunk(b"sRGB", &[0])].concat();
    let (png, _) = folder.pass(&png_with(&folder.read("print.png"), &colour, &[]), "png", "box:1");
    assert!(find(&png, &colour).is_some() && find(&png, "iCCP").is_some());

    // Only EXIF gives this resolution, and it turns with the picture.
    let tags = [
        fraction(282, 300),
        fraction(283, 150),
        short(274, 6),
        (37_500, UNDEFINED, b"maker".into()),
    ];
    let exif = (0xe1, [b"Exif\0\0", &directory(&[], &tags)[..]].concat());
    let xmp = (0xe1, b"http://ns.adobe.com/xap/1.0/\0<a tiff:Orientation='6' b='c'/>".into());
    let (jpeg, warnings) =
        folder.pass(&jpeg_with(&noisy_jpeg(|plain| plain), &[exif, xmp]), "jpg", "box:1");
    assert!(find(&jpeg, b"JFIF\0\x01\x02\x01\0\x96\x01\x2c").is_some());
    assert!(find(&jpeg, "<a b='c'/>").is_some() && warnings.contains("maker's notes"));
    folder.pass(&jpeg, "tif", "box:1");
    let file = folder.tiff("out.tif");
    let tag = |code| file.ifd(0).unwrap().tag(code).unwrap().value.clone();
    assert_eq!((tag(282).as_f64_vec(), tag(274).as_u16()), (Some(vec![150.0]), Some(1)));
}

#[test]
fn what_becomes_untrue_is_rewritten_or_named() {
    let folder = Folder::new();
    let notes =
        r#"<G><Item name="STATISTICS_MAXIMUM" sample="0">60</Item><Item name="A">b</Item></G>"#;
    let (file, warnings) = folder.pass(&greys(&[text(42_112, notes)]), "tif", "box:3");
    assert!(
        find(&file, r#"<G><Item name="A">b</Item></G>"#).is_some()
            && warnings.contains("statistics")
    );

    let map = doubles(33_922, &[0.0, 0.0, 0.0, 500.0, 900.0, 0.0]);
    folder.write("row", "1 1 1");
    let (file, _) =
        folder.pass(&greys(std::slice::from_ref(&map)), "tif", "row --border valid --normalize");
    assert!(find(&file, doubles(0, &[-1.0, 0.0, 0.0, 500.0, 900.0, 0.0]).2).is_some());

    let turned = greys(&[map, text(270, r#"{"shape": [2, 3]}"#), short(274, 6)]);
    let (file, warnings) = folder.pass(&turned, "tif", "box:1");
    assert!(find(&file, "shape").is_none() && warnings.contains("description; map coordinates"));

    let ome = |own: &str, named: &str| {
        let data =
            format!(r#"<TiffData><UUID FileName="in.ome.tif">urn:uuid:{named}</UUID></TiffData>"#);
        let root = format!(
            r#"<OME xmlns="http://www.openmicroscopy.org/Schemas/OME" UUID="urn:uuid:{own}">"#
        );
        folder.pass(&greys(&[text(270, root + &data)]), "tif", "box:1")
    };
    assert!(find(&ome("a1", "a1").0, r#"Schemas/OME"><TiffData></TiffData>"#).is_some());
    assert!(ome("a1", "b2").1.contains("description"));
}

#[test]
fn two_descriptions_both_stay_and_follow_the_type() {
    let folder = Folder::new();
    let ome =
        r#"<OME xmlns="http://www.openmicroscopy.org/Schemas/OME"><Pixels Type="uint8"/></OME>"#;
    let mut file = greys(&[text(270, ome), text(271, "ImageJ=1.54\nunit=um\n")]);
    let second = find(&file, [15, 1, 2, 0]).unwrap();
    file[second] = 14;
    let (file, warnings) = folder.pass(&file, "tif", "sobel-x");
    assert!(find(&file, r#"<Pixels Type="float"/>"#).is_some() && find(&file, "unit=um").is_some());
    assert_eq!((memchr::memmem::find_iter(&file, &[14, 1, 2, 0]).count(), &*warnings), (2, ""));
}

#[test]
fn iptc_goes_where_each_formats_readers_look() {
    let folder = Folder::new();
    let iptc = b"\x1c\x02\x78\0\x0aa caption.";
    let mut file = greys(&[(33_723, UNDEFINED, iptc.into())]);
    let resource = [b"Photoshop 3.0\08BIM\x04\x04\0\0\0\0\0\x0f", &iptc[..]].concat();
    for (extension, mark) in
        [("jpg", &resource[..]), ("png", b"Raw profile type iptc"), ("tif", iptc)]
    {
        (file, _) = folder.pass(&file, extension, "box:1");
        assert!(find(&file, mark).is_some(), "{extension}");
    }
    assert!(folder.tiff("out.tif").ifd(0).unwrap().tag(33_723).is_some());
}

#[test]
fn white_stays_zero_where_the_format_can_say_so() {
    let folder = Folder::new();
    let negative = greys(&[short(262, 0)]);
    folder.pass(&negative, "tif", "box:1");
    assert_eq!(folder.tiff("out.tif").ifd(0).unwrap().photometric_interpretation(), Some(0));
    assert_eq!(folder.values("out.tif", "box:1", &[2, 3]), GREYS);
    folder.pass(&negative, "png", "box:1");
    assert_eq!(folder.image("out.png").as_bytes(), GREYS.map(|grey| 255 - grey as u8));
}

#[test]
fn a_directory_lies_at_an_even_offset() {
    let folder = Folder::new();
    for description in ["four", "five."] {
        folder.pass(&tiff([3, 1], &[1, 2, 3], &[text(270, description)]), "tif", "box:1");
        assert_eq!(folder.tiff("out.tif").ifd(0).unwrap().offset() % 2, 0);
    }
}
