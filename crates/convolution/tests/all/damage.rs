//! Files with data missing are refused, and so are those that we cannot decode.

use crate::build_file::*;
use crate::tool::Folder;

const END: &[u8] = b"\xff\xd9";

fn three_kinds_of_jpeg() -> [Vec<u8>; 3] {
    [
        noisy_jpeg(|plain| plain),
        noisy_jpeg(|encoder| encoder.progressive(true)),
        noisy_jpeg(|encoder| encoder.restart_blocks(16)),
    ]
}

#[test]
fn a_jpeg_with_data_missing_is_refused() {
    let folder = Folder::new();
    for whole in three_kinds_of_jpeg() {
        folder.write("in", &whole);
        assert_eq!(folder.says("in out.npy --filter box:1", 0), "");
        let half = whole.len() / 2;
        let (cut, gap) =
            ([&whole[..half], END].concat(), [&whole[..half], &whole[half + 1500..]].concat());
        for damaged in [&cut, &gap, &tiff([128, 128], &whole[..half], &[short(259, 7)])] {
            folder.write("in", damaged);
            assert!(folder.says("in out.npy --filter box:1", 2).contains("truncated or damaged"));
        }
    }
}

#[test]
fn a_zeroed_sector_is_refused_and_a_little_padding_is_not() {
    let folder = Folder::new();
    for whole in three_kinds_of_jpeg() {
        let mut zeroed = whole.clone();
        zeroed[2048..2560].fill(0);
        folder.write("in", zeroed);
        assert!(folder.says("in out.npy --filter box:1", 2).contains("damaged"));

        folder.write("in", &whole);
        let expected = folder.values("in", "box:1", &[128, 128]);
        for at in [find(&whole, b"\xff\xdb").unwrap(), whole.len() - 2] {
            folder.write("in", [&whole[..at], &[7; 99], &whole[at..]].concat());
            assert!(folder.says("in out.npy --filter box:1", 2).contains("damaged"));
            folder.write("in", [&whole[..at], &[7; 20], &whole[at..]].concat());
            assert_eq!(folder.values("in", "box:1", &[128, 128]), expected);
        }
    }
}

#[test]
fn a_false_size_is_refused_before_it_is_decoded() {
    let folder = Folder::new();
    let mut jpeg = noisy_jpeg(|plain| plain);
    let at = find(&jpeg, b"\xff\xc0").unwrap() + 5;
    jpeg[at..at + 4].copy_from_slice(&20_000_u16.to_be_bytes().repeat(2));
    let claim = |strip: &[u8], compression| tiff([20_000; 2], strip, &[short(259, compression)]);
    for (file, cause) in [
        (jpeg.clone(), "too little data for 20000 x 20000"),
        (claim(&jpeg, 7), "too little data for 20000 x 20000"),
        (claim(&[1; 99], 1), "too small"),
        (claim(&[0x80, 0x40, 0x40], 5), "ends early"),
    ] {
        folder.write("in", file);
        let message = folder.says("in out.npy --filter box:1", 2);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_valid_file_that_cannot_be_decoded_is_not_called_damaged() {
    let folder = Folder::new();
    let (arithmetic, mut deep) =
        (noisy_jpeg(|one| one.arithmetic(true)), noisy_jpeg(|plain| plain));
    let at = find(&deep, b"\xff\xc0").unwrap() + 4;
    deep[at] = 12;
    for (jpeg, cause) in
        [(arithmetic, "arithmetic coding is not supported"), (deep, "12 bits is not supported")]
    {
        for file in [tiff([128, 128], &jpeg, &[short(259, 7)]), jpeg] {
            folder.write("in", file);
            let message = folder.says("in out.npy --filter box:1", 2);
            assert!(message.contains(cause) && !message.contains("damaged"), "{message}");
        }
    }
}

#[test]
fn metadata_scans_and_strips_have_limits() {
    let folder = Folder::new();
    let mut profile =
        flate2::write::ZlibEncoder::new(b"a\0\0".to_vec(), flate2::Compression::fast());
    std::io::Write::write_all(&mut profile, &vec![0; 65 << 20]).unwrap();
    let jpeg = noisy_jpeg(|encoder| encoder.progressive(true));
    let scans = b"\xff\xda\0\x08\x01\x01\0\x01\x3f\0".repeat(101);
    for file in [
        png_with(&folder.read("noise.png"), &png_chunk(b"iCCP", &profile.finish().unwrap()), &[]),
        [&jpeg[..jpeg.len() - 2], &scans, END].concat(),
        tiff(
            [1, 1 << 22],
            &[0],
            &[short(278, 1), (273, 1, vec![8; 1 << 22]), (279, 1, vec![1; 1 << 22])],
        ),
    ] {
        folder.write("in", file);
        assert!(folder.says("in out.npy --filter box:1", 2).contains("past the limit"));
    }
}

#[test]
fn lzw_needs_no_end_code() {
    let folder = Folder::new();
    // Nine bits each: the code that clears the table, then 10 and 20.
    let codes = (256_u32 << 23 | 10 << 14 | 20 << 5).to_be_bytes();
    folder.write("in", tiff([2, 1], &codes, &[short(259, 5)]));
    assert_eq!(folder.values("in", "box:1", &[1, 2]), [10.0, 20.0]);
}
