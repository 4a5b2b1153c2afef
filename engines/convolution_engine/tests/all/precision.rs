//! Where `f32` cannot keep the promise of accuracy, the device computes in doubles or refuses.

use convolution_engine::{Border, Filter, Layout, Rung};
use sdk_common::Error;

use crate::bench::{Bench, borders, filter};
use crate::pixels::{assert_right, blur};

fn sobel() -> Filter {
    Filter::new(3, 3, &[-1.0, 0.0, 1.0, -2.0, 0.0, 2.0, -1.0, 0.0, 1.0]).unwrap()
}

/// The small buffers cut the image into pieces.
#[test]
fn doubles_through_two_filters_with_every_border_whole_and_in_pieces() {
    let mut cramped = Bench::as_gpu();
    cramped.device.limits.buffer_bytes = 19_000;
    let second = Filter::separable(&[0.5, 0.3, 0.2], &[0.1, 0.2, 0.3, 0.4]).unwrap().flipped();
    for (turn, bench) in [Bench::new(), cramped, Bench::new()].into_iter().enumerate() {
        for border in borders(turn) {
            let mut convolver = bench.convolver(&filter([6, 3], 1), border).then(second.clone());
            for size in [[331, 47], [9, 300], [8, 6]] {
                let mut layout = Layout::new(size, 3);
                layout.alpha = Some(1);
                assert_eq!(assert_right::<f64, f64>(&mut convolver, layout), Rung::DOUBLE);
            }
        }
    }
}

#[test]
fn large_numbers_keep_their_differences_and_the_check_sees_single_precision() {
    let mut convolver = Bench::new().convolver(&sobel(), Border::Valid);
    let (times, layout) =
        (Vec::from_iter((0..9).map(|i| 1.7e9 + f64::from(i))), Layout::new([3, 3], 1));
    let mut output = [0.0_f64];
    let applied = convolver.apply_into(&times, layout, &mut output).unwrap();
    assert_eq!(output, [8.0]);
    assert!(convolver.verify(&times, layout, &output, applied).unwrap().passed());
    assert!(!convolver.verify(&times, layout, &[8.01_f64], applied).unwrap().passed());
}

#[test]
fn sixteen_bits_under_large_weights_are_within_one_level() {
    let weights = Vec::from_iter((0..81).map(|i| if i == 40 { 1500.3 } else { -1500.3 / 80.0 }));
    let large = Filter::new(9, 9, &weights).unwrap();
    let image = Vec::from_iter((0..64 * 64_u32).map(|i| 60_000 + (i * i % 251 % 3) as u16));
    let (layout, mut output) = (Layout::new([64, 64], 1), vec![0_u16; image.len()]);
    for is_single in [false, true] {
        let mut convolver = Bench::new().convolver(&large, Border::Reflect);
        convolver = if is_single { convolver.in_single_precision() } else { convolver };
        let applied = convolver.apply_into(&image, layout, &mut output).unwrap();
        let passed = convolver.verify(&image, layout, &output, applied).unwrap().passed();
        assert_eq!((applied.rung == Rung::DOUBLE, passed), (!is_single, !is_single));
    }
    // A blur stays in single precision, however long its sums are.
    for filter in [blur([13, 14]), Filter::separable(&[1.0 / 400.0; 400], &[0.5; 2]).unwrap()] {
        let mut convolver = Bench::new().convolver(&filter, Border::Reflect);
        assert_ne!(assert_right::<u16, u16>(&mut convolver, layout), Rung::DOUBLE);
    }
}

#[test]
fn a_sum_that_would_overflow_is_redone_and_a_nan_alone_is_not() {
    for (bench, channels) in [(Bench::new(), 1), (Bench::as_gpu(), 1), (Bench::as_gpu(), 2)] {
        let mut convolver = bench.convolver(&sobel(), Border::Reflect);
        let (layout, mut output) = (Layout::new([40, 5], channels), vec![1.0_f32; 200 * channels]);
        let applied =
            convolver.apply_into(&vec![-3.4e38_f32; output.len()], layout, &mut output).unwrap();
        assert!(applied.rung == Rung::DOUBLE && output.iter().all(|&value| value == 0.0));
        let applied =
            convolver.apply_into(&vec![f32::NAN; output.len()], layout, &mut output).unwrap();
        assert!(applied.rung != Rung::DOUBLE && applied.clipped == 0);
    }
}

#[test]
fn without_doubles_the_call_is_refused() {
    let mut bench = Bench::new();
    bench.device.extensions.retain(|name| name != "cl_khr_fp64");
    let mut convolver = bench.convolver(&sobel(), Border::Reflect);
    assert_eq!(convolver.apply(&[1.0, 2.0], [2, 1]).unwrap(), [4.0; 2]);
    assert!(matches!(convolver.apply(&[3e38; 2], [2, 1]), Err(Error::Unavailable(_))));
    let wide = convolver.apply_into(&[1.0_f64], Layout::new([1, 1], 1), &mut [0.0_f64]);
    assert!(wide.unwrap_err().to_string().contains("double precision"));
}
