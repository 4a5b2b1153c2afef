//! GDAL's no-data value.

use crate::build_file::{longs, short, text, tiff};
use crate::tool::Folder;

fn heights(values: &[i16], no_data: &str) -> Vec<u8> {
    let tags = [short(258, 16), short(339, 2), text(42_113, no_data)];
    tiff([values.len() as u32, 1], bytemuck::cast_slice(values), &tags)
}

impl Folder {
    /// The values of `out.tif`, and its no-data value.
    fn map<T: tiff_reader::TiffSample + Copy>(&self) -> (Vec<T>, String) {
        let file = self.tiff("out.tif");
        let no_data = file.ifd(0).unwrap().tag(42_113).unwrap().value.as_str().unwrap().into();
        (file.read_image::<T>(0).unwrap().iter().copied().collect(), no_data)
    }
}

#[test]
fn an_output_that_weighs_a_hole_is_a_hole_in_any_type() {
    let folder = Folder::new();
    folder.write("in.tif", heights(&[120, 120, 120, -9999, 120, 120, 0, 0], "-9999"));
    let expected = [120, 120, -9999, -9999, -9999, 80, 40, 0];
    assert_eq!(folder.says("in.tif out.tif --filter box:3", 0), "");
    assert_eq!(folder.map::<i16>(), (expected.into(), "-9999".into()));

    folder.apply("in.tif out.tif --filter box:3 --depth f32").success();
    assert_eq!(Vec::from_iter(folder.map::<f32>().0.iter().map(|v| v.round() as i16)), expected);

    // Holes become 0, so the valid 0 gives way.
    assert!(folder.says("in.tif out.tif --filter box:3 --depth 8", 0).contains("it becomes 0"));
    assert_eq!(folder.map::<u8>(), (vec![120, 120, 0, 0, 0, 80, 40, 1], "0".into()));

    // A weight of zero does not weigh.
    folder.write("skip", "1 0 0");
    folder.apply("in.tif out.tif --filter skip").success();
    assert_eq!(folder.map::<i16>().0, [120, 120, 120, 120, -9999, 120, 120, 0]);
}

#[test]
fn a_valid_result_never_becomes_a_hole() {
    let folder = Folder::new();
    folder.write("in.tif", heights(&[10, 0, 7], "20"));
    folder.write("double", "2");
    assert!(
        folder.says("in.tif out.tif --filter double --depth 16", 0).contains("1 results equal")
    );
    assert_eq!(folder.map::<u16>().0, [21, 0, 14]);
    folder.apply("in.tif out.tif --filter double --depth f32").success();
    assert!((20.00001..20.0001).contains(&folder.map::<f32>().0[0]));
}

#[test]
fn a_block_that_was_never_written_is_a_hole() {
    let folder = Folder::new();
    let strips = [short(278, 1), longs(273, &[8, 0, 10]), longs(279, &[2, 0, 2])];
    folder.write(
        "in.tif",
        tiff([2, 3], &[1, 2, 3, 4], &[&strips[..], &[text(42_113, "255")]].concat()),
    );
    folder.apply("in.tif out.tif --filter box:1").success();
    assert_eq!(folder.map::<u8>().0, [1, 2, 255, 255, 3, 4]);
    folder.write("in.tif", tiff([2, 3], &[1, 2, 3, 4], &strips));
    assert_eq!(folder.values("in.tif", "box:1", &[3, 2]), [1.0, 2.0, 0.0, 0.0, 3.0, 4.0]);
}

#[test]
fn a_missing_pixel_stays_marked_or_the_format_is_refused() {
    let folder = Folder::new();
    folder.write("no-data", heights(&[120, 120, 120, 7], "7"));
    // The mask is a second directory, whose strip lies after the page's.
    let page = tiff([4, 1], &[120, 120, 120, 7, 0b1110_0000, 0], &[longs(279, &[4])]);
    let mask = tiff(
        [4, 1],
        &[],
        &[longs(254, &[4]), short(258, 1), short(262, 4), longs(273, &[12]), longs(279, &[1])],
    );
    let link = (page.len() as u32).to_le_bytes();
    folder.write("masked", [&page[..page.len() - 4], &link, &mask[8..]].concat());

    for name in ["no-data", "masked"] {
        let values = folder.values(name, "box:3", &[1, 4]);
        assert!(
            (values[1] - 120.0).abs() < 1e-3 && values[2].is_nan() && values[3].is_nan(),
            "{name}"
        );
        assert!(folder.says(&format!("{name} out.jpg --filter box:3"), 2).contains("--depth 8"));
    }
    folder.apply("masked out.tif --filter box:3").success();
    assert_eq!(
        folder.tiff("out.tif").read_image::<u8>(0).unwrap().as_slice().unwrap(),
        [120, 120, 0, 0]
    );
    let is_missing = folder.values("out.tif", "box:1", &[1, 4]).into_iter().map(f32::is_nan);
    assert!(is_missing.eq([false, false, true, true]));
}
