//! Slices of stored pixels: types, channels, several filters, bands and pieces.

use convolution_engine::{Border, Convolver, Filter, Layout, Rung, Sample, Size};
use rand::RngExt;
use rand::distr::{Distribution, StandardUniform};

use crate::bench::{Bench, borders, filter, portable_rungs};

fn random<T>(layout: Layout) -> Vec<T>
where
    StandardUniform: Distribution<T>,
{
    sdk_common::seeded(5)
        .random_iter()
        .take(layout.size[0] * layout.size[1] * layout.channels)
        .collect()
}

#[track_caller]
pub fn assert_right<I: Sample, O: Sample>(convolver: &mut Convolver, layout: Layout) -> Rung
where
    StandardUniform: Distribution<I>,
{
    let (input, [width, height]) =
        (random::<I>(layout), convolver.output_size(layout.size).unwrap());
    let mut output = vec![O::default(); width * height * layout.channels];
    let applied = convolver.apply_into(&input, layout, &mut output).unwrap();
    let check = convolver.verify(&input, layout, &output, applied).unwrap();
    assert!(check.passed(), "{}, {layout:?}: {check}", applied.rung);
    applied.rung
}

pub fn blur(size: Size) -> Filter {
    let weights: Vec<f64> = random(Layout::new(size, 1));
    let sum: f64 = weights.iter().sum();
    Filter::new(size[0], size[1], &Vec::from_iter(weights.iter().map(|weight| weight / sum)))
        .unwrap()
}

#[test]
fn integers_round_to_even_and_clipping_is_counted() {
    let values = [-0.6, -0.5, 0.5, 1.5, 2.5, 255.4, 255.5, f32::NAN, f32::INFINITY];
    let expected = [0, 0, 0, 2, 2, 255, 255, 0, 255];
    // A CPU rounds in `rows.cl` or in `separable_cpu.cl`, and a GPU in `convert.cl`.
    let identities = [Filter::new(1, 1, &[1.0]), Filter::separable(&[0., 1., 0.], &[0., 1., 0.])];
    for (bench, identity) in [Bench::new(), Bench::new(), Bench::as_gpu()]
        .iter()
        .zip(identities.map(Result::unwrap).iter().cycle())
    {
        let mut convolver = bench.convolver(identity, Border::Wrap);
        // No vector divides 333 values, so the last one of each row hangs over its end.
        let (input, mut output) = (values.repeat(37 * 5), vec![9_u8; 333 * 5]);
        let layout = Layout::new([111, 5], 3);
        let applied = convolver.apply_into(&input, layout, &mut output).unwrap();
        assert_eq!((&output, applied.clipped), (&expected.repeat(37 * 5), 4 * 37 * 5));
        assert!(convolver.apply_into(&input, layout, &mut output[1..]).is_err());
        // Each call counts afresh, whether or not the call before it clipped anything.
        for (value, clipped) in [(7.0_f32, 0), (300.0, 333 * 5)] {
            let applied = convolver.apply_into(&[value; 333 * 5], layout, &mut output).unwrap();
            assert_eq!(applied.clipped, clipped);
        }
    }
}

/// With one filter and no alpha, a CPU's kernel reads the channels as they are stored.
#[test]
fn one_filter_on_stored_channels_with_every_border_and_width_of_vector() {
    let separable = Filter::separable(&[0.1, 0.4, 0.2, 0.3], &[0.5, 0.25, 0.25]).unwrap();
    for (turn, (lanes, filter)) in
        [(16, blur([4, 5])), (8, blur([3, 1])), (16, separable.clone()), (4, separable)]
            .into_iter()
            .enumerate()
    {
        let mut bench = Bench::new();
        bench.device.limits.float_lanes = lanes;
        // These buffers cut the largest image into pieces.
        bench.device.limits.buffer_bytes = 200_000;
        for border in borders(turn) {
            let mut convolver = bench.convolver(&filter, border);
            for size in [[2801, 9], [701, 203], [5, 6]] {
                let mut layout = Layout::new(size, 3);
                layout.divisor = 257.0;
                assert_eq!(assert_right::<u16, u8>(&mut convolver, layout), Rung::ROWS);
            }
        }
    }
}

/// The small buffers cut the image into pieces, and those into bands.
#[test]
fn every_border_through_two_filters_with_alpha_whole_and_in_pieces() {
    let [mut cramped, mut cramped_gpu] = [Bench::new(), Bench::as_gpu()];
    (cramped.device.limits.buffer_bytes, cramped_gpu.device.limits.buffer_bytes) = (9000, 9000);
    let second = Filter::separable(&[0.5, 0.25, 0.25], &[0.1, 0.2, 0.3, 0.4]).unwrap().flipped();
    for (turn, bench) in [Bench::new(), cramped, cramped_gpu].into_iter().enumerate() {
        for border in borders(turn) {
            let mut convolver = bench.convolver(&blur([6, 3]), border).then(second.clone());
            for size in [[331, 47], [9, 1100], [8, 6]] {
                let mut layout = Layout::new(size, 3);
                (layout.alpha, layout.divisor) = (Some(1), 257.0);
                assert_right::<u16, u8>(&mut convolver, layout);
            }
        }
    }
}

/// These are several bands, and on a GPU several chunks.
#[test]
fn large_images_on_both_kinds_of_device() {
    for (bench, other) in [(Bench::new(), Border::Valid), (Bench::as_gpu(), Border::Reflect)] {
        for border in [Border::Wrap, other] {
            let mut convolver = bench.convolver(&filter([3, 4], 1), border);
            assert_right::<f32, f32>(&mut convolver, Layout::new([2051, 4200], 1));
            convolver.set_filter(Filter::gaussian(1.0).unwrap());
            assert_right::<u8, u8>(&mut convolver, Layout::new([1203, 1900], 3));
        }
        let mut wide = bench.convolver(&blur([31, 30]), Border::Mirror);
        assert!(assert_right::<u8, f32>(&mut wide, Layout::new([1500, 1400], 1)).is_fft());
    }
}

#[test]
fn a_long_filter_on_a_single_row_or_column() {
    for bench in [Bench::new(), Bench::as_gpu()] {
        let mut convolver = bench.convolver(&Filter::gaussian(511.0).unwrap(), Border::Reflect);
        for size in [[1, 20_000], [20_000, 1], [1, 1]] {
            assert_right::<u16, u16>(&mut convolver, Layout::new(size, 1));
        }
    }
}

#[test]
fn every_rung_takes_stored_pixels_with_a_border() {
    let (bench, filter) = (Bench::new(), Filter::gaussian(0.6).unwrap());
    for rung in portable_rungs().filter(|rung| !rung.to_string().contains("-if")) {
        let mut convolver = bench.convolver(&filter, Border::Constant).with_rung(Some(rung));
        assert_eq!(assert_right::<f32, f32>(&mut convolver, Layout::new([301, 35], 1)), rung);
    }
}

/// A GPU pads a separable filter with zeros, which must not pass a NaN on.
#[test]
fn a_shared_build_spreads_a_nan_no_further() {
    let mut image = vec![1.0; 64 * 64];
    image[30 * 64 + 30] = f32::NAN;
    let mut convolver = Bench::as_gpu().convolver(&Filter::gaussian(0.5).unwrap(), Border::Reflect);
    let result = convolver.apply(&image, [64, 64]).unwrap();
    assert_eq!(result.iter().filter(|value| value.is_nan()).count(), 5 * 5);
}
