//! The library on a real driver, against scipy's answers and the `f64` reference.

use crate::bench::{Bench, borders, filter, image, portable_rungs};
use convolution_engine::{
    Border, Convolver, Filter, Plan, Plane, Rung, Size, Tuning, Values, reference,
};
use sdk_common::{Error, memory};
use serde_json::Value;

#[test]
fn every_direct_rung_at_awkward_sizes_and_on_an_impulse() {
    assert_right_at_awkward_sizes(|rung| !rung.is_fft());
}

#[test]
fn the_fft_at_awkward_sizes_and_on_an_impulse() {
    assert_right_at_awkward_sizes(Rung::is_fft);
}

fn assert_right_at_awkward_sizes(is_chosen: fn(Rung) -> bool) {
    let bench = Bench::new();
    for filter_size @ [across, down] in [[1, 1], [7, 4], [6, 9]] {
        let filter = filter(filter_size, 1);
        for rung in portable_rungs().filter(|&rung| is_chosen(rung)) {
            let mut plan = bench.plan(&filter, rung).unwrap();
            for [width, height] in [[1, 1], [15, 17], [33, 31], [301, 263]] {
                let size = [width + across - 1, height + down - 1];
                bench.assert_right(&mut plan, &filter, &image(size, 2), size);
            }
            let mut impulse = vec![0.0; 20 * 20];
            impulse[10 * 20 + 9] = 1.0;
            bench.assert_right(&mut plan, &filter, &impulse, [20, 20]);
        }
    }
}

#[test]
fn a_filter_of_127_is_taken_by_every_rung_that_has_no_tile() {
    let (bench, filter, size) = (Bench::new(), filter([127, 127], 1), [127 + 99, 127 + 2]);
    for rung in portable_rungs() {
        match bench.plan(&filter, rung) {
            Err(Error::Unavailable(why)) => {
                assert!(
                    [Rung::BLOCKED, Rung::PAIRED].contains(&rung) && why.contains("local memory"),
                    "{rung}: {why}"
                )
            }
            plan => bench.assert_right(&mut plan.unwrap(), &filter, &image(size, 2), size),
        }
    }
}

/// Each filter gets a different kernel, work-group or block. NVIDIA's also pass weights by value.
#[test]
fn all_that_auto_gives_a_gpu_is_right() {
    let dense = [[3, 3], [9, 1], [1, 9], [7, 7], [15, 15], [5, 17], [3, 21]];
    let mut filters = Vec::from(dense.map(|size| filter(size, 1)));
    filters.extend([
        filter([31, 30], 1),
        Filter::gaussian(1.0).unwrap(),
        Filter::gaussian(3.0).unwrap(),
    ]);
    // `paired` is chosen only for weights of like size.
    filters.extend([11, 14].map(|side| {
        let weights = image([side, side], 3).into_iter().map(|weight| f64::from(weight) + 1.0);
        Filter::new(side, side, &Vec::from_iter(weights)).unwrap()
    }));

    let mut bench = Bench::as_gpu();
    let mut rungs = std::collections::BTreeSet::new();
    for extensions in [vec![], vec!["cl_nv_compiler_options".to_owned()]] {
        let Bench { compiler, device, queue } = &mut bench;
        device.extensions = extensions;
        let mut tuning = Tuning::default();
        tuning.values = Values::Ordinary;
        let build = |filter| Plan::build_best(compiler, device, queue, filter, [8192; 2], tuning);
        let plans: Vec<_> = filters.iter().map(|filter| build(filter).unwrap()).collect();
        for (mut plan, filter) in plans.into_iter().zip(&filters) {
            bench.assert_right(&mut plan, filter, &image([301, 170], 2), [301, 170]);
            rungs.insert(plan.rung().to_string());
        }
    }
    assert_eq!(Vec::from_iter(rungs), ["blocked", "fft", "paired"]);
}

#[test]
fn a_hundred_seeds_give_no_false_failure() {
    let (bench, size) = (Bench::new(), [120, 40]);
    for rung in [Rung::CAREFUL, Rung::BLOCKED, Rung::PAIRED, Rung::ROWS, Rung::FFT, Rung::FFT_CPU] {
        for tens in 0..10 {
            let filter = filter([7, 4], tens);
            let mut plan = bench.plan(&filter, rung).unwrap();
            (0..10).for_each(|ones| {
                bench.assert_right(&mut plan, &filter, &image(size, 10 * tens + ones), size)
            });
        }
    }
}

#[test]
fn the_reference_notices_a_small_error() {
    let (bench, filter, size) = (Bench::new(), filter([7, 4], 1), [30, 20]);
    let image = image(size, 1);
    let mut result = bench.convolver(&filter, Border::Wrap).apply(&image, size).unwrap();
    result[599] += 1e-3;
    for rung in [Rung::ROWS, Rung::FFT] {
        let check = reference::check(&image, size, &filter, Border::Wrap, rung, &result).unwrap();
        assert!(check.to_string().starts_with("1 of 600 elements are wrong; [599]"), "{check}");
    }
}

/// Each size of output makes the FFT take another tile, and the last filter must be cut up.
#[test]
fn the_fft_with_every_tile_and_a_filter_in_parts() {
    let bench = Bench::new();
    let filters = [([120, 3], 1024), ([250, 250], 768), ([1023, 600], 1024), ([2500, 2], 300)];
    for (filter_size @ [across, down], planned) in filters {
        let (filter, size) = (filter(filter_size, 1), [across + 40, down + 2]);
        let mut tuning = Tuning::default();
        (tuning.values, tuning.size) = (Values::Ordinary, [planned; 2]);
        for rung in [Rung::FFT, Rung::FFT_CPU] {
            let Bench { compiler, device, queue } = &bench;
            let mut plan = Plan::build(compiler, device, queue, &filter, rung, tuning).unwrap();
            bench.assert_right(&mut plan, &filter, &image(size, 2), size);
        }
    }
}

/// The device's own width is only one of the three, and each has its own radixes and transpose.
#[test]
fn the_cpu_fft_with_every_vector_width_and_small_tiles() {
    let mut bench = Bench::new();
    for lanes in [4, 8, 16] {
        bench.device.limits.float_lanes = lanes;
        for (side, size) in [(5, [301, 263]), (31, [420, 225])] {
            let (filter, mut tuning) = (filter([side, side - 1], 1), Tuning::default());
            (tuning.values, tuning.size) = (Values::Ordinary, [4096; 2]);
            let Bench { compiler, device, queue } = &bench;
            let plan = Plan::build(compiler, device, queue, &filter, Rung::FFT_CPU, tuning);
            bench.assert_right(&mut plan.unwrap(), &filter, &image(size, 2), size);
        }
    }
}

#[test]
fn on_llvmpipe_the_fft_is_refused_and_auto_takes_a_direct_rung() {
    let (mut bench, filter, size) = (Bench::new(), filter([31, 30], 1), [700, 450]);
    bench.device.name = "llvmpipe (LLVM 19.1.7, 256 bits)".into();
    for rung in [Rung::FFT, Rung::FFT_CPU] {
        assert!(bench.plan(&filter, rung).unwrap_err().to_string().contains("minutes to compile"));
    }
    let rung = bench.convolver(&filter, Border::Wrap).prepare(size, Values::Ordinary).unwrap();
    assert!(!rung.is_fft(), "{rung}");
}

/// On a device with one compute unit, these are too long for one launch.
#[test]
fn a_long_job_is_cut_into_launches() {
    let mut bench = Bench::new();
    bench.device.limits.compute_units = 1;
    for (rung, side, size) in [
        (Rung::CAREFUL, 33, [1200, 1000]),
        (Rung::BLOCKED, 33, [30_000, 100]),
        (Rung::ROWS, 33, [1500, 1000]),
    ] {
        let (filter, pixels) = (filter([side; 2], 1), image(size, 2));
        let mut plan = bench.plan(&filter, rung).unwrap();
        bench.assert_right(&mut plan, &filter, &pixels, size);
        let output = Plane::new(&bench.queue, size.map(|len| len + 1 - side)).unwrap();
        let events = plan.enqueue(&bench.dense(&pixels, size), &output).unwrap();
        bench.queue.finish().unwrap();
        assert!(events.len() > 1, "{rung}");
    }
}

fn matrix(rows: &Value) -> (Vec<f32>, Size) {
    let rows: Vec<Vec<f32>> = serde_json::from_value(rows.clone()).unwrap();
    (rows.concat(), [rows[0].len(), rows.len()])
}

#[test]
fn borders_and_flips_equal_scipys() {
    let bench = Bench::new();
    for line in include_str!("../data/scipy.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let ((image, size), (weights, [width, height])) =
            (matrix(&case["image"]), matrix(&case["filter"]));
        let filter =
            Filter::new(width, height, &Vec::from_iter(weights.into_iter().map(f64::from)))
                .unwrap();
        let border = case["border"].as_str().unwrap().parse().unwrap();
        for (filter, answer) in [(filter.clone(), "correlate"), (filter.flipped(), "convolve")] {
            let scipys = matrix(&case[answer]).0;
            assert_eq!(
                bench.convolver(&filter, border).apply(&image, size).unwrap(),
                scipys,
                "{line}"
            );
            assert!(
                reference::check(&image, size, &filter, border, Rung::ROWS, &scipys)
                    .unwrap()
                    .passed()
            );
        }
    }
}

#[test]
fn every_border_on_every_path() {
    let (roomy, mut cramped) = (Bench::new(), Bench::new());
    let separable = Filter::separable(&[1.0, -2.0, 0.5, 3.0], &[0.25, 1.0 / 3.0, -1.0]).unwrap();
    let paths = [
        (filter([7, 4], 1), None, 2000),
        (separable.flipped(), None, 20_000),
        (filter([7, 4], 1), Some(Rung::BLOCKED), 20_000),
        (filter([7, 4], 1), Some(Rung::FFT), 600_000),
        (filter([31, 30], 1), None, 600_000),
    ];
    for (turn, (filter, rung, buffer_bytes)) in paths.into_iter().enumerate() {
        cramped.device.limits.buffer_bytes = buffer_bytes;
        let sizes = [[1, 1], [2, 5], if buffer_bytes > 100_000 { [450, 440] } else { [203, 47] }];
        for border in borders(turn) {
            let [mut whole, mut strips] =
                [&roomy, &cramped].map(|b| b.convolver(&filter, border).with_rung(rung));
            for size in sizes {
                let image = image(size, 3);
                let Ok(out) = border.output_size(size, &filter) else {
                    assert!(border == Border::Valid && whole.apply(&image, size).is_err());
                    continue;
                };
                let output = Plane::new(&roomy.queue, out).unwrap();
                memory::poison(output.buffer()).unwrap();
                whole.enqueue(&roomy.dense(&image, size), Values::Ordinary, &output).unwrap();

                let rung = whole.prepare(size, Values::Ordinary).unwrap();
                for result in
                    [output.download(), whole.apply(&image, size), strips.apply(&image, size)]
                {
                    let check =
                        reference::check(&image, size, &filter, border, rung, &result.unwrap())
                            .unwrap();
                    assert!(check.passed(), "{rung}, {border:?}, {size:?}: {check}");
                }
            }
        }
    }
}

#[test]
fn nan_reaches_only_the_outputs_that_weigh_it() {
    let (bench, size) = (Bench::new(), [450, 440]);
    let mut image = image(size, 1);
    let mut wide = bench.convolver(&filter([31, 30], 1), Border::Reflect);
    assert!(wide.prepare(size, Values::of(&image)).unwrap().is_fft());

    image[200 * 450 + 200] = f32::NAN;
    let count = |convolver: &mut Convolver| {
        convolver.apply(&image, size).unwrap().iter().filter(|x| x.is_nan()).count()
    };
    assert_eq!(count(&mut wide), 31 * 30);
    let cross = Filter::new(3, 3, &[0.0, 1.0, 0.0, 1.0, -4.0, 1.0, 0.0, 1.0, 0.0]).unwrap();
    for rung in [Rung::CAREFUL, Rung::BLOCKED, Rung::ROWS] {
        assert_eq!(count(&mut bench.convolver(&cross, Border::Reflect).with_rung(Some(rung))), 5);
    }
    assert!(matches!(wide.with_rung(Some(Rung::FFT)).apply(&image, size), Err(Error::Input(_))));
}

#[test]
fn sixteen_threads_at_once() {
    std::thread::scope(|scope| {
        for seed in 0..16 {
            scope.spawn(move || {
                let (filter, image) = (filter([7, 4], seed), image([60, 9], seed));
                let result =
                    Bench::new().convolver(&filter, Border::Mirror).apply(&image, [60, 9]).unwrap();
                assert!(
                    reference::check(&image, [60, 9], &filter, Border::Mirror, Rung::ROWS, &result)
                        .unwrap()
                        .passed()
                );
            });
        }
    });
}
