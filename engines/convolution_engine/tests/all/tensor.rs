//! The `tensor` rung, with its matrix product emulated: the layout, the borders and the splitting.

use convolution_engine::{Border, Filter, Layout, Plan, Rung, Tuning, Values, reference};
use sdk_common::Error;

use crate::bench::{Bench, borders, filter, image};
use crate::pixels::{assert_right, blur};

/// The widths give each period from 16 to 32, whose layouts all differ, and the extra column.
#[test]
fn every_period_at_awkward_sizes() {
    let bench = Bench::with_tensor_cores();
    for size @ [across, down] in [[1, 1], [16, 5], [17, 6], [19, 2], [22, 3], [27, 1], [32, 2]] {
        let filter = filter(size, 1);
        let mut plan = bench.plan(&filter, Rung::TENSOR).unwrap();
        for [width, height] in [[1, 1], [301, 70]] {
            let size = [width + across - 1, height + down - 1];
            bench.assert_right(&mut plan, &filter, &image(size, 2), size);
        }
    }
}

#[test]
fn borders_and_stored_pixels() {
    let bench = Bench::with_tensor_cores();
    for border in borders(0) {
        let mut convolver = bench.convolver(&blur([6, 3]), border).with_rung(Some(Rung::TENSOR));
        assert_right::<f32, f32>(&mut convolver, Layout::new([263, 70], 1));
        assert_right::<u16, u8>(&mut convolver, Layout::new([37, 9], 2));
    }
}

#[test]
fn values_near_the_ends_of_the_range() {
    let (bench, filter) = (Bench::with_tensor_cores(), blur([17, 3]));
    let mut convolver = bench.convolver(&filter, Border::Reflect).with_rung(Some(Rung::TENSOR));
    for extreme in [f32::MAX, f32::MIN_POSITIVE] {
        let mut pixels = vec![0.0; 40 * 9];
        pixels[4 * 40 + 20] = extreme;
        let result = convolver.apply(&pixels, [40, 9]).unwrap();
        let check =
            reference::check(&pixels, [40, 9], &filter, Border::Reflect, Rung::TENSOR, &result);
        assert!(check.unwrap().passed(), "{extreme}");
    }
    assert!(matches!(convolver.apply(&[f32::NAN], [1, 1]), Err(Error::Input(_))));
}

#[test]
fn auto_takes_it_only_where_its_bound_suffices() {
    let bench = Bench::with_tensor_cores();
    let (soft, layout) = (blur([16, 5]), Layout::new([37, 9], 1));
    let mut convolver = bench.convolver(&soft, Border::Reflect);
    assert_eq!(assert_right::<u8, u8>(&mut convolver, layout), Rung::TENSOR);
    assert_eq!(assert_right::<u16, u16>(&mut convolver, layout), Rung::BLOCKED);
    assert_eq!(assert_right::<f32, f32>(&mut convolver, layout), Rung::BLOCKED);
    convolver.set_filter(filter([16, 5], 1));
    assert_eq!(assert_right::<u8, u8>(&mut convolver, layout), Rung::BLOCKED);

    let Bench { compiler, device, queue } = &bench;
    let rung = |filter: &Filter, values| {
        let mut tuning = Tuning::default();
        tuning.values = values;
        Plan::build_best(compiler, device, queue, filter, [8192; 2], tuning).unwrap().rung()
    };
    assert_eq!(rung(&soft, Values::Ordinary), Rung::TENSOR);
    assert_eq!(rung(&soft, Values::Any), Rung::BLOCKED);
    assert_eq!(rung(&blur([6, 3]), Values::Ordinary), Rung::BLOCKED);
}

#[test]
fn it_is_skipped_with_the_reason_on_other_devices() {
    let mut bench = Bench::new();
    bench.device.extensions.clear();
    let outcome = bench.plan(&filter([3, 3], 1), Rung::TENSOR);
    assert!(matches!(outcome, Err(Error::Unavailable(why)) if why.contains("capability 8.0")));
}
