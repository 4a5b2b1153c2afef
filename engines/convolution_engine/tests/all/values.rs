//! An output holds the results, or the tool refuses and names `--depth`.

use image::Luma;

use crate::build_file::{short, tiff};
use crate::tool::{Folder, GREYS};

impl Folder {
    fn array<T: bytemuck::Pod>(&self, name: &str, dtype: &str, shape: &[usize], values: &[T]) {
        self.write(
            name,
            [&engine_common::npy::header(dtype, shape)[..], bytemuck::cast_slice(values)].concat(),
        );
    }

    fn stored<T: tiff_reader::TiffSample + Copy>(&self, args: &str) -> Vec<T> {
        assert_eq!(self.says(&format!("in out.tif --filter {args}"), 0), "");
        self.tiff("out.tif").read_image::<T>(0).unwrap().iter().copied().collect()
    }
}

#[test]
fn a_tiff_holds_whatever_the_input_can_and_floats_if_the_weights_do_not_sum_to_one() {
    let folder = Folder::new();
    folder.array("in", "<f4", &[1, 2], &[-400.5_f32, 0.25]);
    assert_eq!(folder.stored::<f32>("box:1"), [-400.5, 0.25]);
    folder.array("in", "<f8", &[1, 2], &[5_400_000.001_f64, 1e300]);
    assert_eq!(folder.stored::<f64>("box:1"), [5_400_000.001, 1e300]);
    folder.array("in", "<u4", &[1, 2], &[(1_u32 << 30) + 1, (1 << 30) + 4]);
    assert_eq!(folder.stored::<u32>("box:3"), [(1 << 30) + 2, (1 << 30) + 3]);
    assert_eq!(folder.stored::<f64>("sobel-x"), [12.0; 2]);
    assert_eq!(folder.stored::<f32>("sobel-x --depth f32"), [0.0; 2]);
    folder.array("in", "|u1", &[1, 2], &[250_u8, 10]);
    assert_eq!(folder.stored::<f32>("sobel-x"), [-960.0; 2]);
    assert_eq!(folder.stored::<u8>("sharpen"), [255, 0]);
}

#[test]
fn what_would_be_clipped_or_ruined_is_refused_until_the_depth_is_named() {
    let folder = Folder::new();
    folder.array("faint", "<f4", &[1, 2], &[0.25_f32, 1.02]);
    folder.array("dim", "<u2", &[1, 2], &[100_u16, 4000]);
    folder.array("long", "<i8", &[1, 1], &[(1_i64 << 60) + 1]);
    for (args, cause, depth) in [
        ("half.npy out.png --filter laplacian", "cannot hold 3", "--depth 8"),
        ("signed.tif out.bmp --filter box:1", "cannot hold 6", "--depth 8"),
        ("faint out.png --filter box:1", "nearly black", "--depth 8"),
        ("dim out.jpg --filter box:1", "nearly black", "--depth 8"),
        ("long out.npy --filter box:1", "53 bits", "--depth f32"),
        ("wide.tif out.npy --filter box:1 --kernel careful", "only single", "--depth f32"),
    ] {
        let message = folder.says(args, 2);
        assert!(message.contains(cause) && message.contains(depth), "{args}: {message}");
        folder.apply(&format!("{args} {depth}")).success();
    }
}

#[test]
fn white_and_opaque_stay_so_from_fewer_bits() {
    let folder = Folder::new();
    folder.apply("twelve.tif out.bmp --filter box:1").success();
    assert_eq!(folder.image("out.bmp").to_luma8().as_raw(), &GREYS.map(|grey| grey as u8));
    folder.array("mask", "|b1", &[1, 1], &[1_u8]);
    folder.apply("mask out.png --filter box:1").success();
    assert_eq!(folder.image("out.png").as_luma8().unwrap()[(0, 0)], Luma([255]));

    // One pixel of 12 bits: a grey of 16, and an alpha of 4095.
    folder.write(
        "in",
        tiff([1, 1], &[0x01, 0x0f, 0xff], &[short(258, 12), short(277, 2), short(338, 2)]),
    );
    assert_eq!(folder.stored::<u16>("box:1"), [16, 65_535]);
}

#[test]
fn an_array_that_looks_like_channels_first_is_refused() {
    let folder = Folder::new();
    for (shape, code) in [([3, 20, 24], 2), ([30, 8, 8], 2), ([20, 24, 3], 0), ([6, 6, 40], 0)] {
        folder.array("in", "|u1", &shape, &vec![1_u8; shape.iter().product()]);
        assert_eq!(
            folder.says("in out.npy --filter box:1", code).contains("channels first"),
            code == 2
        );
    }
}
