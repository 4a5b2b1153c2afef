//! Files with data missing are refused, and so are those that we cannot decode.

#[allow(dead_code, reason = "the convolution engine's tests use the rest")]
mod build_file;

use build_file::*;
use image_file::Warnings;

/// The 8-bit values of a file.
fn values(file: &[u8]) -> Vec<u8> {
    let picture = image_file::read(file.to_vec(), &mut Warnings::default()).unwrap().remove(0);
    picture.samples.values::<u8>().to_vec()
}

fn refusal(file: &[u8]) -> String {
    image_file::read(file.to_vec(), &mut Warnings::default()).map(drop).unwrap_err().to_string()
}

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
    for whole in three_kinds_of_jpeg() {
        assert_eq!(values(&whole).len(), 128 * 128);
        let half = whole.len() / 2;
        let (cut, gap) =
            ([&whole[..half], END].concat(), [&whole[..half], &whole[half + 1500..]].concat());
        for damaged in [&cut, &gap, &tiff([128, 128], &whole[..half], &[short(259, 7)])] {
            assert!(refusal(damaged).contains("truncated or damaged"));
        }
    }
}

#[test]
fn a_zeroed_sector_is_refused_and_a_little_padding_is_not() {
    for whole in three_kinds_of_jpeg() {
        let mut zeroed = whole.clone();
        zeroed[2048..2560].fill(0);
        assert!(refusal(&zeroed).contains("damaged"));

        let expected = values(&whole);
        for at in [find(&whole, b"\xff\xdb").unwrap(), whole.len() - 2] {
            assert!(refusal(&[&whole[..at], &[7; 99], &whole[at..]].concat()).contains("damaged"));
            assert_eq!(values(&[&whole[..at], &[7; 20], &whole[at..]].concat()), expected);
        }
    }
}

#[test]
fn a_false_size_is_refused_before_it_is_decoded() {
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
        let message = refusal(&file);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_valid_file_that_cannot_be_decoded_is_not_called_damaged() {
    let (arithmetic, mut deep) =
        (noisy_jpeg(|one| one.arithmetic(true)), noisy_jpeg(|plain| plain));
    let at = find(&deep, b"\xff\xc0").unwrap() + 4;
    deep[at] = 12;
    for (jpeg, cause) in
        [(arithmetic, "arithmetic coding is not supported"), (deep, "12 bits is not supported")]
    {
        for file in [tiff([128, 128], &jpeg, &[short(259, 7)]), jpeg] {
            let message = refusal(&file);
            assert!(message.contains(cause) && !message.contains("damaged"), "{message}");
        }
    }
}

#[test]
fn metadata_scans_and_strips_have_limits() {
    let mut profile =
        flate2::write::ZlibEncoder::new(b"a\0\0".to_vec(), flate2::Compression::fast());
    std::io::Write::write_all(&mut profile, &vec![0; 65 << 20]).unwrap();
    let jpeg = noisy_jpeg(|encoder| encoder.progressive(true));
    let mut png = Vec::new();
    png::Encoder::new(&mut png, 1, 1).write_header().unwrap().write_image_data(&[0]).unwrap();
    let scans = b"\xff\xda\0\x08\x01\x01\0\x01\x3f\0".repeat(101);
    for file in [
        png_with(&png, &png_chunk(b"iCCP", &profile.finish().unwrap()), &[]),
        [&jpeg[..jpeg.len() - 2], &scans, END].concat(),
        tiff(
            [1, 1 << 22],
            &[0],
            &[short(278, 1), (273, 1, vec![8; 1 << 22]), (279, 1, vec![1; 1 << 22])],
        ),
    ] {
        assert!(refusal(&file).contains("past the limit"));
    }
}

#[test]
fn lzw_needs_no_end_code() {
    // Nine bits each: the code that clears the table, then 10 and 20.
    let codes = (256_u32 << 23 | 10 << 14 | 20 << 5).to_be_bytes();
    assert_eq!(values(&tiff([2, 1], &codes, &[short(259, 5)])), [10, 20]);
}
