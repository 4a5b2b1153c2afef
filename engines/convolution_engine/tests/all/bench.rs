//! A device to test on, and inputs for it.

use convolution_engine::{
    Border, Convolver, Filter, KERNELS, Plan, Plane, Rung, Size, Tuning, Values, reference,
};
use ocl::Queue;
use rand::RngExt;
use sdk_common::{Compiler, DeviceInfo, Options, memory};
use structopt::StructOpt;

const BORDERS: [Border; 6] = [
    Border::Reflect,
    Border::Nearest,
    Border::Mirror,
    Border::Wrap,
    Border::Constant,
    Border::Valid,
];

/// Each border is a program to compile. So the paths take `turn`s at a third of them, unless
/// `ALL_COMBINATIONS` is set.
pub fn borders(turn: usize) -> Vec<Border> {
    let takes_all = std::env::var_os("ALL_COMBINATIONS").is_some();
    let is_taken = |index: &usize| takes_all || index % 3 == turn % 3;
    (0..BORDERS.len()).filter(is_taken).map(|index| BORDERS[index]).collect()
}

/// The rungs that need no special hardware.
pub fn portable_rungs() -> impl Iterator<Item = Rung> {
    Rung::ALL.iter().copied().filter(|&rung| rung != Rung::TENSOR)
}

pub struct Bench {
    pub compiler: Compiler,
    pub device: DeviceInfo,
    pub queue: Queue,
}

impl Bench {
    pub fn new() -> Self {
        let device = sdk_common::default_device().unwrap();
        Self { compiler: Compiler::new(KERNELS), queue: device.open().unwrap(), device }
    }

    /// The same device, taken for a GPU with a usual amount of local memory.
    pub fn as_gpu() -> Self {
        let mut bench = Self::new();
        bench.device.kind = sdk_common::Kind::Gpu;
        let limits = &mut bench.device.limits;
        (limits.local_bytes, limits.parameter_bytes) = (48 << 10, 4096);
        bench
    }

    /// The same GPU, with tensor cores that are emulated.
    pub fn with_tensor_cores() -> Self {
        let flags = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/emulate.txt");
        let options = Options::from_iter(["test", "--tuning", "none", "--flags", flags]);
        Self { compiler: Compiler::with_options(KERNELS, &options).unwrap(), ..Self::as_gpu() }
    }

    pub fn plan(&self, filter: &Filter, rung: Rung) -> sdk_common::Result<Plan> {
        let mut tuning = Tuning::default();
        tuning.values = Values::Ordinary;
        Plan::build(&self.compiler, &self.device, &self.queue, filter, rung, tuning)
    }

    pub fn convolver(&self, filter: &Filter, border: Border) -> Convolver {
        Convolver::new(&self.compiler, &self.device, &self.queue, filter.clone(), border)
    }

    /// A plane with no gaps, so with rows that are not aligned.
    pub fn dense(&self, pixels: &[f32], size: Size) -> Plane {
        Plane::wrap(memory::upload(&self.queue, pixels).unwrap(), size, size[0]).unwrap()
    }

    /// Runs `plan` on aligned planes and on dense ones, and checks both.
    pub fn assert_right(&self, plan: &mut Plan, filter: &Filter, image: &[f32], size: Size) {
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

pub fn image([width, height]: Size, seed: u64) -> Vec<f32> {
    sdk_common::seeded(seed)
        .random_iter::<f32>()
        .take(width * height)
        .map(|x| 2.0 * x - 0.5)
        .collect()
}

/// Of both signs, and not separable.
pub fn filter([width, height]: Size, seed: u64) -> Filter {
    let mut weights: Vec<f64> = image([width, height], !seed).into_iter().map(f64::from).collect();
    weights.iter_mut().zip([1.0 / 3.0, 1e-7, -2.0]).for_each(|(weight, odd)| *weight = odd);
    Filter::new(width, height, &weights).unwrap()
}
