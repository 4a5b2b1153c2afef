//! The choice of rung for `auto`.

use sdk_common::{DeviceInfo, Kind};

use crate::engine::executor::Executor;
use crate::engine::filter::Matrix;
use crate::engine::tiling::Tiling;
use crate::engine::tuning::{self, CAREFUL_COST, Task};
use crate::{Filter, Rung, Tuning, Values};

/// Whether `auto` may choose the FFT and `paired`. Both rungs spread a large pixel's rounding error
/// to outputs that do not depend on that pixel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Allowed {
    pub fft: bool,
    pub paired: bool,
}

impl Allowed {
    pub fn by(values: Values) -> Self {
        Self { fft: values == Values::Ordinary, paired: values == Values::Ordinary }
    }
}

/// The rungs to try, each with its tuning, the fastest first. The last one is `careful`, which
/// every device can run.
pub(crate) fn candidates(
    executor: &Executor,
    filter: &Filter,
    tuning: Tuning,
    allowed: Allowed,
) -> Vec<(Rung, Tuning)> {
    let usual = usual_rungs(&executor.device, filter, tuning, allowed).into_iter();
    measured(executor, filter, tuning, allowed)
        .into_iter()
        .chain(usual.map(|rung| (rung, tuning)))
        .collect()
}

/// The rung and tuning that `--tune` found fastest. `None` if nothing was measured, or if that rung
/// could be too inaccurate for this filter or these values.
fn measured(
    executor: &Executor,
    filter: &Filter,
    tuning: Tuning,
    allowed: Allowed,
) -> Option<(Rung, Tuning)> {
    let choice = executor
        .compiler
        .tuned(&executor.device, &tuning::problem(&executor.device, filter, tuning))?;
    let (rung, passes) = (choice.rung(Rung::ALL)?, filter.passes_for(tuning.values));
    let is_accurate = match rung {
        Rung::PAIRED => allowed.paired && matches!(passes, [matrix] if has_pairs_alike(matrix)),
        _ if rung.is_fft() => allowed.fft && passes.iter().all(suits_fft),
        _ => true,
    };
    is_accurate.then(|| (rung, tuning::shaped(tuning, &choice)))
}

fn usual_rungs(
    device: &DeviceInfo,
    filter: &Filter,
    tuning: Tuning,
    allowed: Allowed,
) -> Vec<Rung> {
    let is_cpu = device.kind == Kind::Cpu;
    let passes = filter.passes_for(tuning.values);
    let mut rungs = Vec::new();
    if allowed.fft && fft_pays(device, passes, tuning) {
        rungs.push(if is_cpu { Rung::FFT_CPU } else { Rung::FFT });
    }
    if allowed.paired && !is_cpu && matches!(passes, [matrix] if pairing_pays(matrix)) {
        rungs.push(Rung::PAIRED);
    }
    rungs.extend([if is_cpu { Rung::ROWS } else { Rung::BLOCKED }, Rung::CAREFUL]);
    rungs
}

/// Whether `paired` is faster than `blocked` for `matrix`, and accurate enough. Pairing saves only
/// arithmetic, so it does not help small filters, which are bound by memory. With large filters,
/// its unrolled code outgrows the instruction cache.
fn pairing_pays(matrix: &Matrix) -> bool {
    let [width, height] = matrix.size;
    width >= 8 && (8..=16).contains(&height) && has_pairs_alike(matrix)
}

/// Whether each two weights that `paired` adds together are of similar magnitude. That matters
/// because the smaller of the two takes on the rounding error of the larger.
fn has_pairs_alike(matrix: &Matrix) -> bool {
    let are_alike = |(u, v): (&f32, &f32)| u.abs().max(v.abs()) <= 2048.0 * u.abs().min(v.abs());
    let rows: Vec<_> = matrix.rows().collect();
    let mut pairs = rows.as_chunks().0.iter().flat_map(|[upper, lower]| upper.iter().zip(*lower));
    pairs.all(are_alike)
}

/// Whether the matrix's gain is near enough to 1 for the FFT. With weights that are far from 1, the
/// transform could overflow or underflow.
fn suits_fft(matrix: &Matrix) -> bool {
    (1e-12..1e12).contains(&matrix.gain())
}

fn fft_pays(device: &DeviceInfo, passes: &[Matrix], tuning: Tuning) -> bool {
    let (is_cpu, limits) = (device.kind == Kind::Cpu, &device.limits);
    let fft_cost = |matrix: &Matrix| {
        let tiling = Tiling::best(matrix.size, tuning.size, is_cpu, limits).ok()?;
        suits_fft(matrix).then_some(tiling.cost)
    };
    let is_blocked = |matrix: &Matrix| {
        tuning::blocked(&Task::new(device, &[matrix], tuning), false, 0, limits).is_ok()
    };
    let term_cost = if is_cpu || passes.iter().all(is_blocked) { 1.0 } else { CAREFUL_COST };
    let terms: usize = passes.iter().map(|matrix| matrix.weights.len()).sum();
    let direct_cost = tuning.size[0] as f64 * tuning.size[1] as f64 * terms as f64 * term_cost;
    passes.iter().map(fft_cost).sum::<Option<f64>>().is_some_and(|cost| cost < direct_cost)
}
