//! Files with data missing are refused, and files that may be damaged get a warning.

use crate::build_file::{find, noisy_jpeg, short, tiff};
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
fn a_zeroed_sector_or_stray_bytes_never_pass_in_silence() {
    let folder = Folder::new();
    for whole in three_kinds_of_jpeg() {
        let mut zeroed = whole.clone();
        zeroed[2048..2560].fill(0);
        folder.write("in", zeroed);
        let run = folder.apply("in out.npy --filter box:1");
        assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("damaged"));

        folder.write("in", &whole);
        let expected = folder.values("in", "box:1", &[128, 128]);
        for at in [find(&whole, b"\xff\xdb").unwrap(), whole.len() - 2] {
            folder.write("in", [&whole[..at], &[7; 40], &whole[at..]].concat());
            assert!(folder.says("in out.npy --filter box:1", 0).contains("may be damaged"));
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
fn lzw_needs_no_end_code() {
    let folder = Folder::new();
    // Nine bits each: the code that clears the table, then 10 and 20.
    let codes = (256_u32 << 23 | 10 << 14 | 20 << 5).to_be_bytes();
    folder.write("in", tiff([2, 1], &codes, &[short(259, 5)]));
    assert_eq!(folder.values("in", "box:1", &[1, 2]), [10.0, 20.0]);
}
