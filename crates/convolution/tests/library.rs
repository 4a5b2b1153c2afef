//! The library on a real driver, against scipy's answers and the `f64` reference.

use convolution::{
    Border, Convolver, Filter, KERNELS, Plan, Plane, Rung, Size, Tuning, Values, reference,
};
use ocl::Queue;
use rand::RngExt;
use sdk_common::{Compiler, DeviceInfo, Error, memory};
use serde_json::Value;

const BORDERS: [Border; 6] = [
    Border::Reflect,
    Border::Nearest,
    Border::Mirror,
    Border::Wrap,
    Border::Constant,
    Border::Valid,
];

struct Bench {
    compiler: Compiler,
    device: DeviceInfo,
    queue: Queue,
}

impl Bench {
    fn new() -> Self {
        let device = sdk_common::default_device().unwrap();
        Self { compiler: Compiler::new(KERNELS), queue: device.open().unwrap(), device }
    }

    fn plan(&self, filter: &Filter, rung: Rung) -> sdk_common::Result<Plan> {
        let mut tuning = Tuning::default();
        tuning.values = Values::Ordinary;
        Plan::build(&self.compiler, &self.device, &self.queue, filter, rung, tuning)
    }

    fn convolver(&self, filter: &Filter, border: Border) -> Convolver {
        Convolver::new(&self.compiler, &self.device, &self.queue, filter.clone(), border)
    }

    /// A plane with no gaps, so with rows that are not aligned.
    fn dense(&self, pixels: &[f32], size: Size) -> Plane {
        Plane::wrap(memory::upload(&self.queue, pixels).unwrap(), size, size[0]).unwrap()
    }

    /// Runs `plan` on aligned planes and on dense ones, and checks both.
    fn assert_right(&self, plan: &mut Plan, filter: &Filter, image: &[f32], size: Size) {
        let expected = reference::expect(image, size, filter, Border::Valid).unwrap();
        let out = Border::Valid.output_size(size, filter).unwrap();
        let aligned = (
            Plane::upload(&self.queue, image, size).unwrap(),
            Plane::new(&self.queue, out).unwrap(),
        );
        let dense = (self.dense(image, size), self.dense(&vec![0.0; out[0] * out[1]], out));
        for (input, output) in [aligned, dense] {
            memory::poison(output.buffer()).unwrap();
            plan.enqueue(&input, &output).unwrap();
            let check = expected.check(&output.download().unwrap(), plan.rung());
            assert!(
                check.passed(),
                "{} at {out:?} under {:?}: {check}",
                plan.rung(),
                filter.size()
            );
        }
    }
}

fn image([width, height]: Size, seed: u64) -> Vec<f32> {
    sdk_common::seeded(seed)
        .random_iter::<f32>()
        .take(width * height)
        .map(|x| 2.0 * x - 0.5)
        .collect()
}

/// Of both signs, and not separable.
fn filter([width, height]: Size, seed: u64) -> Filter {
    let mut weights: Vec<f64> = image([width, height], !seed).into_iter().map(f64::from).collect();
    weights.iter_mut().zip([1.0 / 3.0, 1e-7, -2.0]).for_each(|(weight, odd)| *weight = odd);
    Filter::new(width, height, &weights).unwrap()
}

#[test]
fn every_rung_at_awkward_sizes_and_on_an_impulse() {
    let bench = Bench::new();
    for filter_size @ [across, down] in [[1, 1], [7, 4], [6, 9]] {
        let filter = filter(filter_size, 1);
        for &rung in Rung::ALL {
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
fn every_rung_takes_a_filter_of_127() {
    let (bench, filter, size) = (Bench::new(), filter([127, 127], 1), [127 + 99, 127 + 2]);
    for &rung in Rung::ALL {
        match bench.plan(&filter, rung) {
            Err(Error::Unavailable(why)) => assert!(why.contains("local memory"), "{rung}: {why}"),
            plan => bench.assert_right(&mut plan.unwrap(), &filter, &image(size, 2), size),
        }
    }
}

/// Each filter gets a different kernel, work-group or block. NVIDIA's also pass weights by value.
#[test]
fn all_that_auto_gives_a_gpu_is_right() {
    let dense = [[3, 3], [9, 1], [1, 9], [7, 7], [11, 11], [14, 14], [15, 15], [5, 17], [3, 21]];
    let mut filters = Vec::from(dense.map(|size| filter(size, 1)));
    filters.extend([filter([31, 30], 1), Filter::gaussian(2.0).unwrap()]);

    let mut bench = Bench::new();
    bench.device.kind = sdk_common::Kind::Gpu;
    (bench.device.limits.local_bytes, bench.device.limits.parameter_bytes) = (48 << 10, 4096);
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
    for rung in [
        Rung::ALL[0],
        Rung::ALL[3],
        Rung::BLOCKED,
        Rung::PAIRED,
        Rung::ROWS,
        Rung::FFT,
        Rung::FFT_CPU,
    ] {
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

fn matrix(rows: &Value) -> (Vec<f32>, Size) {
    let rows: Vec<Vec<f32>> = serde_json::from_value(rows.clone()).unwrap();
    (rows.concat(), [rows[0].len(), rows.len()])
}

#[test]
fn borders_and_flips_equal_scipys() {
    let bench = Bench::new();
    for line in include_str!("data/scipy.jsonl").lines() {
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
    for (filter, rung, buffer_bytes) in [
        (filter([7, 4], 1), None, 2000),
        (separable.flipped(), None, 20_000),
        (filter([7, 4], 1), Some(Rung::BLOCKED), 20_000),
        (filter([7, 4], 1), Some(Rung::FFT), 600_000),
        (filter([31, 30], 1), None, 600_000),
    ] {
        cramped.device.limits.buffer_bytes = buffer_bytes;
        let sizes = [[1, 1], [2, 5], if buffer_bytes > 100_000 { [450, 440] } else { [203, 47] }];
        for border in BORDERS {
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
    for rung in [Rung::ALL[3], Rung::TILED, Rung::BLOCKED, Rung::ROWS] {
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
