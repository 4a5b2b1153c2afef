//! A blur hides what it blurs: nothing sharp stays in alpha, under alpha, or in the metadata.

use image::{ImageBuffer, Rgba};

use crate::build_file::*;
use crate::tool::Folder;

#[test]
fn black_writing_on_a_transparent_background_is_blurred() {
    let folder = Folder::new();
    let writing =
        ImageBuffer::from_fn(5, 1, |x, _| Rgba([0, 0, 0, if x == 2 { 255_u8 } else { 0 }]));
    writing.save(folder.0.path().join("in.png")).unwrap();
    folder.write("ones", "1 1 1");
    for filter in ["box:3", "ones"] {
        folder.apply(&format!("in.png out.png --filter {filter}")).success();
        let alpha =
            Vec::from_iter(folder.image("out.png").to_rgba8().pixels().map(|pixel| pixel[3]));
        assert_eq!(alpha, [0, 85, 85, 85, 0], "{filter}");
    }
}

#[test]
fn an_erased_pixel_never_comes_back() {
    let folder = Folder::new();
    let erased = ImageBuffer::from_fn(16, 16, |x, y| Rgba([(x * y) as u8, 9, (16 * x) as u8, 0]));
    erased.save(folder.0.path().join("in.png")).unwrap();
    for options in ["box:1", "box:1 --alpha keep", "sobel-x"] {
        folder.apply(&format!("in.png out.jpg --filter {options}")).success();
        assert!(folder.image("out.jpg").as_bytes().iter().all(|&value| value == 255), "{options}");
    }
    for filter in ["box:1", "sobel-x"] {
        folder.apply(&format!("in.png out.tif --filter {filter}")).success();
        let values = folder.values("out.tif", "box:1 --alpha keep", &[16, 16, 4]);
        assert!(values.iter().all(|&value| value == 0.0), "{filter}");
    }
}

#[test]
fn no_copy_of_the_picture_survives_in_the_metadata_and_the_rights_do() {
    let folder = Folder::new();
    let preview = noisy_jpeg(|plain| plain)[..2000].to_vec();
    let encoded = hex::encode(&preview);
    let xmp = format!("<x><rights>licensed</rights><any:thing>{encoded}</any:thing></x>");
    let iptc = [b"\x1c\x02\x74\0\x08licensed\x1c\x02\xca\x07\xd0", &preview[..]].concat();
    let resource = |number: u16, data: &[u8]| {
        [b"8BIM", &number.to_be_bytes()[..], &[0, 0], &(data.len() as u32).to_be_bytes(), data]
            .concat()
    };
    let resources =
        [b"Photoshop 3.0\0", &resource(1028, &iptc)[..], &resource(4000, &preview)].concat();
    let rights = (0xfe, b"licensed".to_vec());
    let jpeg = |segment| jpeg_with(&noisy_jpeg(|one| one.quality(50)), &[segment, rights.clone()]);
    let raw_xmp = format!("Raw profile type xmp\0\nxmp\n{}\n{}\n", xmp.len(), hex::encode(&xmp));
    let png = |kind, data: &[u8]| png_with(&folder.read("noise.png"), &png_chunk(kind, data), &[]);
    let greys = |tag| tiff([1, 1], &[0], &[tag, text(33_432, "licensed")]);

    for (index, (extension, file)) in [
        ("jpg", jpeg((0xe1, [b"FLIR\0", &preview[..]].concat()))),
        ("jpg", jpeg((0xfe, preview.clone()))),
        ("jpg", jpeg((0xe1, [b"http://ns.adobe.com/xap/1.0/\0", xmp.as_bytes()].concat()))),
        ("jpg", jpeg_with(&noisy_jpeg(|one| one.quality(50)), &[(0xed, resources)])),
        ("png", png(b"tEXt", raw_xmp.as_bytes())),
        ("png", png(b"tEXt", format!("Comment\0licensed {encoded}").as_bytes())),
        ("tif", greys((60_000, UNDEFINED, preview.clone()))),
        ("tif", greys((37_510, UNDEFINED, preview.clone()))),
        ("tif", greys((50_839, 1, [b"JIJIrevo\x01\0\0\0", &preview[..]].concat()))),
        ("tif", greys(text(270, &xmp))),
    ]
    .into_iter()
    .enumerate()
    {
        let (output, warnings) = folder.pass(&file, extension, "box:3");
        for part in [&preview[1000..1040], &encoded.as_bytes()[2000..2080]] {
            assert!(find(&output, part).or(find(&output, hex::encode(part))).is_none(), "{index}");
        }
        assert!(find(&output, "licensed").is_some() && warnings.contains("without its"), "{index}");
    }
}
