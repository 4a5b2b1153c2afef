//! What `auto` promises, on the images that the FFT and long sums find hardest.

use convolution_engine::{Border, Filter, Layout, Rung, Size, Values, reference};

use crate::bench::{Bench, filter, image};

fn disc(radius: i32, weight: f64) -> Filter {
    let span = || -radius..=radius;
    let is_inside = span().flat_map(|y| span().map(move |x| x * x + y * y <= radius * radius));
    let weights: Vec<f64> = is_inside.map(|inside| f64::from(inside) * weight).collect();
    Filter::new(span().count(), span().count(), &weights).unwrap()
}

/// Through the FFT, verified.
fn by_auto(bench: &Bench, filter: &Filter, image: &[f32], size: Size) -> Vec<f32> {
    let (mut convolver, layout) = (bench.convolver(filter, Border::Reflect), Layout::new(size, 1));
    let mut output = vec![f32::NAN; image.len()];
    let applied = convolver.apply_into(image, layout, &mut output).unwrap();
    let check = convolver.verify(image, layout, &output, applied).unwrap();
    assert!(applied.rung.is_fft() && check.passed(), "{}: {check}", applied.rung);
    output
}

#[test]
fn a_faint_star_beside_bright_ones_and_the_black_between() {
    let mut sky = vec![0.0; 400 * 400];
    (sky[100 * 400 + 100], sky[100 * 400 + 200], sky[200 * 400 + 150]) = (1e9, 1e9, 1.0);
    for bench in [Bench::new(), Bench::as_gpu()] {
        let result = by_auto(&bench, &disc(15, 1.0), &sky, [400, 400]);
        assert_eq!((result[200 * 400 + 150], result[150 * 400 + 150]), (1.0, 0.0));
        assert!(result.iter().all(|&value| value >= 0.0));

        // The check is not blind: it fails the FFT as it is, which its own bound lets pass.
        let mut bare = bench.convolver(&disc(15, 1.0), Border::Reflect).with_rung(Some(Rung::FFT));
        let drowned = bare.apply(&sky, [400, 400]).unwrap();
        let expected =
            reference::expect(&sky, [400, 400], &disc(15, 1.0), Border::Reflect).unwrap();
        assert!(expected.check(&drowned, Rung::FFT).passed());
        assert!(!expected.check_auto(&drowned, Rung::FFT).passed());
    }
}

/// On a CPU, this filter is small enough that the direct sum redoes what the FFT gets wrong.
#[test]
fn a_small_filter_through_the_fft_keeps_black_and_nan_in_their_places() {
    let (size, mut bench) = ([700, 450], Bench::new());
    bench.device.kind = sdk_common::Kind::Cpu;
    let mut pixels = image(size, 1);
    pixels[..100 * 700].fill(0.0);
    (pixels[200 * 700 + 20], pixels[400 * 700 + 650]) = (f32::NAN, 1e12);
    let result = by_auto(&bench, &filter([17, 16], 1), &pixels, size);
    assert_eq!(result.iter().filter(|value| value.is_nan()).count(), 17 * 16);
    assert!(result[..90 * 700].iter().all(|&value| value == 0.0));
}

#[test]
fn cancelling_terms_nan_and_extreme_scales() {
    let (size, signed) = ([700, 450], filter([31, 30], 1));
    let mut pixels = image(size, 1);
    pixels[..100 * 700].iter_mut().for_each(|pixel| *pixel *= 1e-30);
    (pixels[400 * 700 + 20], pixels[400 * 700 + 650]) = (f32::NAN, f32::INFINITY);
    for bench in [Bench::new(), Bench::as_gpu()] {
        let result = by_auto(&bench, &signed, &pixels, size);
        assert_eq!(result.iter().filter(|value| value.is_nan()).count(), 31 * 30);
    }
}

/// The outliers are summed directly and the rest by the FFT, and the faint half needs redoing too.
#[test]
fn stars_a_large_hole_and_black_on_a_noisy_sky() {
    let size = [700, 450];
    let mut pixels = image(size, 1);
    for (index, pixel) in pixels.iter_mut().enumerate() {
        *pixel = match [index % 700, index / 700] {
            [100..300, 100..250] => f32::NAN,
            [500..700, 300..450] => 0.0,
            _ if index % 4099 == 0 => -1e7,
            _ if index == 300 * 700 + 400 => f32::MIN,
            _ => *pixel,
        };
    }
    for bench in [Bench::new(), Bench::as_gpu()] {
        let result = by_auto(&bench, &disc(15, 1.0 / 709.0), &pixels, size);
        assert!(result[85 * 700 + 200].is_nan() && result[86 * 700 + 86].is_finite());
        assert_eq!(result[400 * 700 + 600], 0.0);
    }
}

/// Each window takes several launches of the direct sums.
#[test]
fn a_huge_filter_on_stars() {
    let mut sky = vec![0.0; 100 * 90];
    (sky[10 * 100 + 10], sky[80 * 100 + 70]) = (1e30, 1.0);
    for bench in [Bench::new(), Bench::as_gpu()] {
        assert!(by_auto(&bench, &disc(300, 1.0), &sky, [100, 90]).iter().all(|&sum| sum >= 1e30));
    }
}

#[test]
fn a_long_sum_does_not_drift() {
    let (bench, flat) = (Bench::new(), vec![60_000.0; 128 * 4]);
    let filter = disc(250, 1.0 / 196_321.0);
    for rung in [None, Some(Rung::ROWS), Some(Rung::CAREFUL)] {
        let mut convolver = bench.convolver(&filter, Border::Reflect).with_rung(rung);
        assert!(
            convolver.apply(&flat, [128, 4]).unwrap().iter().all(|x| (x - 60_000.0).abs() < 0.4),
            "{rung:?}"
        );
    }
}

/// scipy gives 61 NaNs: the weights further out are at most 2^-52.
#[test]
fn vanishing_weights_do_not_spread_a_nan() {
    let bell = |i: i32| (-2.0 * f64::from((i % 15 - 7).pow(2) + (i / 15 - 7).pow(2))).exp();
    let filter = Filter::new(15, 15, &Vec::from_iter((0..225).map(bell))).unwrap();
    let mut pixels = vec![1.0; 64 * 64];
    pixels[30 * 64 + 30] = f32::NAN;
    for bench in [Bench::new(), Bench::as_gpu()] {
        let mut convolver = bench.convolver(&filter, Border::Reflect);
        let rung = convolver.prepare([64, 64], Values::Any).unwrap();
        let result = convolver.apply(&pixels, [64, 64]).unwrap();
        assert_eq!(result.iter().filter(|value| value.is_nan()).count(), 61);
        assert!(
            reference::check(&pixels, [64, 64], &filter, Border::Reflect, rung, &result)
                .unwrap()
                .passed()
        );
    }
}
