//! Files as they are really saved, what is said about losses, and many files at once.

use std::fs;

use assert_cmd::assert::Assert;
use image::{DynamicImage, ImageBuffer, Luma, Rgba};
use libjpeg_turbo_rs::{Encoder, PixelFormat, Subsampling};

use crate::build_file::*;
use crate::tool::{Folder, GREYS};

fn stderr(run: Assert) -> String {
    String::from_utf8_lossy(&run.get_output().stderr).into()
}

#[test]
fn real_tiffs_are_read_whole_and_written_back_in_their_type() {
    let folder = Folder::new();
    let with_bands = |count: usize| {
        Vec::from_iter(GREYS.iter().flat_map(|g| (0..count).map(move |b| g + b as f32)))
    };
    for (name, expected, shape) in [
        ("signed.tif", GREYS.map(|grey| grey - 100.0).to_vec(), &[2, 3][..]),
        ("float.tif", GREYS.map(|grey| grey / 4.0).to_vec(), &[2, 3]),
        ("wide.tif", GREYS.map(|grey| grey + 70_000.0).to_vec(), &[2, 3]),
        ("twelve.tif", GREYS.map(|grey| grey * 16.0).to_vec(), &[2, 3]),
        ("thumbnail.tif", GREYS.to_vec(), &[2, 3]),
        ("group4.tif", vec![0.0, 0.0, 255.0, 255.0, 255.0, 255.0], &[2, 3]),
        ("planes.tif", with_bands(3), &[2, 3, 3]),
        ("bands.tif", with_bands(4), &[2, 3, 4]),
    ] {
        folder.apply(&format!("{name} copy.tif --filter box:1")).success();
        assert_eq!(folder.values("copy.tif", "box:1", shape), expected, "{name}");
        folder.write("array", folder.read("out.npy"));
        assert_eq!(folder.values("array", "box:1", shape), expected, "{name}, as an array");
    }
    let lossy = folder.values("lossy.tif", "box:1", &[2, 3]);
    assert!(lossy.iter().zip(GREYS).all(|(a, b)| (a - b).abs() <= 2.0), "{lossy:?}");

    // A band that is not marked as alpha is filtered.
    folder.write("double", "2");
    assert_eq!(folder.values("bands.tif", "double", &[2, 3, 4])[3], 26.0);
    assert_eq!(folder.values("veil.tif", "double", &[2, 3, 4])[..4], [20.0, 20.0, 20.0, 20.0]);
}

#[test]
fn a_stack_keeps_its_pages_and_its_description() {
    let folder = Folder::new();
    folder.write("double", "2");
    folder.apply("stack.tif out.tif --filter double --depth 16").success();
    let file = folder.tiff("out.tif");
    let corners = (0..file.ifd_count()).map(|page| file.read_image::<u16>(page).unwrap()[[1, 2]]);
    assert_eq!(Vec::from_iter(corners), [120, 122, 124]);
    assert!(file.ifd(0).unwrap().tag(270).unwrap().value.as_str().unwrap().contains("slices=3"));

    for (args, cause) in [
        ("stack.tif out.png", "has no pages"),
        ("moving.png out.png", "animation"),
        ("group3.tif out.png", "Group 3"),
        ("bands.tif out.jpg", "4 bands"),
        ("half.npy out.png --depth f32", "no floats"),
    ] {
        assert!(stderr(folder.apply(&format!("{args} --filter box:1")).code(2)).contains(cause));
    }
}

#[test]
fn the_profile_and_the_resolution_travel_through_every_format() {
    let folder = Folder::new();
    for step in ["print.png a.tif", "a.tif b.jfif", "b.jfif c.png", "c.png d.bmp", "d.bmp e.png"] {
        folder.apply(&format!("{step} --filter box:1")).success();
    }
    let about = |name: &str| {
        let reader =
            png::Decoder::new(std::io::Cursor::new(folder.read(name))).read_info().unwrap();
        (
            reader.info().icc_profile.as_deref().map(Vec::from),
            reader.info().pixel_dims.unwrap().xppu,
        )
    };
    assert_eq!(about("c.png"), about("print.png"));
    assert_eq!(about("e.png"), (None, 11_811));
}

#[test]
fn a_jpeg_of_many_strips_is_one_picture() {
    let folder = Folder::new();
    let slope = ImageBuffer::from_fn(71, 501, |x, y| image::Rgb([x as u8, (y / 2) as u8, 99]));
    let slope = DynamicImage::from(slope);
    slope.save(folder.0.path().join("colour.png")).unwrap();
    slope.to_luma8().save(folder.0.path().join("grey.png")).unwrap();
    let halved = Encoder::new(slope.as_bytes(), 71, 501, PixelFormat::Rgb).quality(100);
    folder.write("halved.jpg", halved.subsampling(Subsampling::S420).encode().unwrap());

    for name in ["colour.png", "grey.png", "halved.jpg"] {
        folder.apply(&format!("{name} out.jpg --filter box:1")).success();
        let (before, after) = (folder.image(name), folder.image("out.jpg"));
        assert_eq!((after.width(), after.height(), after.color()), (71, 501, before.color()));
        let mut pairs = before.as_bytes().iter().zip(after.as_bytes());
        assert!(pairs.all(|(&a, &b)| a.abs_diff(b) <= 4), "{name}");
    }
    // A format is told by the content.
    fs::rename(folder.0.path().join("out.jpg"), folder.0.path().join("nameless")).unwrap();
    folder.values("nameless", "box:1", &[501, 71, 3]);
}

#[test]
fn a_jpeg_keeps_the_resolution_of_its_colour() {
    let folder = Folder::new();
    let turn = (0xe1, [b"Exif\0\0", &directory(&[], &[short(274, 6)])[..]].concat());
    // A frame header gives the brightness's blocks across and down as two hex digits.
    for (sampling, segments, expected) in [
        (Subsampling::S422, vec![], 0x21),
        (Subsampling::S422, vec![turn], 0x12),
        (Subsampling::S411, vec![], 0x21),
        (Subsampling::S444, vec![], 0x11),
    ] {
        let encoder =
            Encoder::new(&[99; 64 * 100 * 3], 64, 100, PixelFormat::Rgb).subsampling(sampling);
        folder.write("in.jpg", jpeg_with(&encoder.encode().unwrap(), &segments));
        folder.apply("in.jpg out.jpg --filter box:1").success();
        let output = folder.read("out.jpg");
        assert_eq!(output[find(&output, b"\xff\xc0\0\x11").unwrap() + 11], expected);
        assert!(folder.image("out.jpg").as_bytes().iter().all(|value| value.abs_diff(99) <= 1));
    }
}

#[test]
fn a_tag_that_changes_the_decoding_is_followed_or_refused_by_name() {
    let folder = Folder::new();
    let greys = |more: &[Tag]| tiff([3, 2], &GREYS.map(|grey| grey as u8), more);
    let palette = (320, 3, Vec::from_iter((0..768_u16).flat_map(|i| (i % 256 / 2).to_le_bytes())));
    let imagej = text(270, "ImageJ=1.54\n");
    for (tags, expected, shape) in [
        (vec![short(317, 2)], GREYS.to_vec(), &[2, 3][..]),
        (
            vec![short(262, 3), palette.clone()],
            GREYS.map(|grey| [grey / 2.0; 3]).concat(),
            &[2, 3, 3],
        ),
        (vec![short(262, 3), palette.clone(), imagej.clone()], GREYS.to_vec(), &[2, 3]),
    ] {
        folder.write("in", greys(&tags));
        assert_eq!(folder.values("in", "box:1", shape), expected);
    }
    folder.apply("in out.tif --filter box:1").success();
    assert!(find(&folder.read("out.tif"), &palette.2).is_some());

    let bt709 = (529, 5, longs(0, &[2126, 10_000, 7152, 10_000, 722, 10_000]).2);
    for (file, cause) in [
        (greys(&[short(32_997, 5)]), "ImageDepth"),
        (greys(&[short(262, 6), bt709]), "YCbCrCoefficients"),
        (greys(&[short(262, 3), palette, text(42_113, "0")]), "no-data"),
        (
            greys(&[short(259, 34_887), short(277, 2), short(338, 2)]),
            "LERC with an alpha band is not supported",
        ),
        ([greys(&[]), vec![7; 5000]].concat(), "belong to no page"),
    ] {
        folder.write("in", file);
        let message = folder.says("in out.npy --filter box:1", 2);
        assert!(message.contains(cause) && !message.contains("damaged"), "{message}");
    }
}

#[test]
fn inks_stay_inks_in_a_tiff_and_become_rgb_elsewhere() {
    let folder = Folder::new();
    let inks = [255, 0, 102, 51];
    folder.write("in", tiff([1, 1], &inks, &[short(262, 5), short(277, 4)]));
    folder.apply("in out.tif --filter box:1").success();
    let file = folder.tiff("out.tif");
    assert_eq!(file.ifd(0).unwrap().photometric_interpretation(), Some(5));
    assert_eq!(file.read_image::<u8>(0).unwrap().as_slice().unwrap(), inks);
    assert_eq!(folder.values("out.tif", "box:1", &[1, 1, 3]), [0.0, 204.0, 122.0]);
}

#[test]
fn filtered_alpha_leaves_no_dark_rim() {
    let folder = Folder::new();
    let cut_out = ImageBuffer::from_fn(3, 1, |x, _| Rgba([if x == 1 { 255_u8 } else { 0 }; 4]));
    cut_out.save(folder.0.path().join("cut.png")).unwrap();
    folder.apply("cut.png out.png --filter box:3 --alpha keep").success();
    assert_eq!(folder.image("out.png").as_bytes()[4..8], [85, 85, 85, 255]);
    folder.apply("cut.png out.png --filter box:3").success();
    assert_eq!(folder.image("out.png").as_bytes(), [255, 255, 255, 85].repeat(3));

    // PNG's colours are never premultiplied.
    folder.apply("veil.tif out.png --filter box:1").success();
    assert_eq!(folder.image("out.png").as_bytes()[..4], [128, 128, 128, 20]);
}

#[test]
fn what_is_lost_is_counted_on_stderr_and_in_the_json() {
    let folder = Folder::new();
    for (args, words) in [
        ("half.npy out.png --filter laplacian --depth 8", "cannot hold 3 of the results"),
        ("signed.tif out.png --filter box:1 --depth 8", "cannot hold 6 of the results"),
        ("thumbnail.tif out.tif --filter box:1", "thumbnails"),
    ] {
        let run = folder.apply(&format!("{args} --json")).success();
        assert!(String::from_utf8_lossy(&run.get_output().stdout).contains(words), "{args}");
        assert!(stderr(run).contains(words), "{args}");
    }
    assert_eq!(folder.says("half.npy out.tif --filter laplacian", 0), "");
    assert_eq!(folder.values("out.tif", "box:1", &[2, 3])[5], -40.0);
    folder.apply("turned.png out.png --filter box:1 --depth 16").success();
    assert_eq!(folder.image("out.png").as_luma16().unwrap()[(0, 0)], Luma([2570]));
}

#[test]
fn a_chain_keeps_what_8_bits_would_lose_between_its_filters() {
    let folder = Folder::new();
    folder.write("down", "-0.001");
    folder.write("up", "-1000");
    folder.apply("turned.png out.png --filter down --then up --then box:1").success();
    assert_eq!(folder.image("out.png").as_bytes(), GREYS.map(|grey| grey as u8));
}

#[test]
fn many_files_go_on_past_a_bad_one() {
    let folder = Folder::new();
    folder.write("bad.png", "not a picture");
    let run =
        folder.apply("--into out turned.png bad.png half.npy gone.tif float.tif --filter box:1");
    let message = stderr(run.code(2));
    assert!(
        ["[5/5]", "2 of 5 files", "bad.png", "gone.tif"]
            .iter()
            .all(|words| message.contains(words))
    );
    assert_eq!(fs::read_dir(folder.0.path().join("out")).unwrap().count(), 3);
    assert_eq!(folder.values("out/turned.png", "box:1", &[2, 3]), GREYS);

    let run = folder.apply("--into twice half.npy out/half.npy --filter box:1");
    assert!(stderr(run.code(2)).contains("would both become"));
    assert!(!folder.0.path().join("twice").exists());
}

#[test]
fn a_filter_file_past_the_limit_is_refused() {
    let folder = Folder::new();
    let (wide, empty) = ("1,".repeat(4000) + "\n", format!("1{}\n", ",".repeat(1_000_000)));
    for text in
        ["1\n".repeat(30_000_000), "1 ".repeat(30_000_000), wide.repeat(4000), empty.repeat(60)]
    {
        folder.write("huge", text);
        assert!(
            stderr(folder.apply("half.npy out.npy --filter huge").code(2))
                .contains("past the limit")
        );
    }
}

#[test]
fn an_array_keeps_its_axes_and_true_stays_one() {
    let folder = Folder::new();
    let array =
        |dtype, shape, bytes: &[u8]| [&engine_common::npy::header(dtype, shape), bytes].concat();
    folder.write("axis.npy", array("|u1", &[1, 2, 1], &[3, 4]));
    assert_eq!(folder.values("axis.npy", "box:1", &[1, 2, 1]), [3.0, 4.0]);
    folder.write("mask.npy", array("|b1", &[1, 2], &[0, 1]));
    folder.apply("mask.npy out.npy --filter box:1 --depth 16").success();
    assert_eq!(folder.read("out.npy"), array("<u2", &[1, 2], &[0, 0, 1, 0]));

    folder.write("large.npy", array("<f4", &[3, 3], &2e38_f32.to_le_bytes().repeat(9)));
    folder.write("mean", "1 1 1\n".repeat(3));
    let means = folder.values("large.npy", "mean --normalize", &[3, 3]);
    assert!(means.iter().all(|mean| (mean / 2e38 - 1.0).abs() < 1e-6), "{means:?}");
}

#[cfg(unix)]
#[test]
fn no_result_replaces_another_input() {
    let folder = Folder::new();
    fs::create_dir(folder.0.path().join("out")).unwrap();
    std::os::unix::fs::symlink("../noise.png", folder.0.path().join("out/turned.png")).unwrap();
    let before = folder.read("noise.png");
    assert!(folder.says("--into out turned.png noise.png --filter box:3", 2).contains("same file"));
    assert_eq!(folder.read("noise.png"), before);
    assert!(folder.says("--into . turned.png noise.png --filter box:3", 2).contains("same file"));
}
