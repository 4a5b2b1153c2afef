//! The choice of rung for `auto`.

use sdk_common::{DeviceInfo, Kind};

use crate::checked_fft::ErrorBound;
use crate::executor::Executor;
use crate::filter::Matrix;
use crate::tiling::Tiling;
use crate::tuning::tensor::{Band, Cores};
use crate::tuning::{self, CAREFUL_COST, Task};
use crate::{Filter, Rung, Tuning, Values};

/// What `auto` may choose, and how accurate the result must be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Allowed {
    /// The FFT and `paired` both spread a large pixel's rounding error to outputs that do not
    /// depend on that pixel.
    pub fft: bool,
    pub paired: bool,
    /// The largest magnitude that a pixel can have, if that is known. `tensor` needs such a limit.
    pub largest_pixel: Option<f64>,
    pub bound: ErrorBound,
}

impl Allowed {
    pub fn by(values: Values) -> Self {
        let is_ordinary = values == Values::Ordinary;
        let largest_pixel = is_ordinary.then_some(Values::LARGEST_ORDINARY);
        Self { fft: is_ordinary, paired: is_ordinary, largest_pixel, bound: ErrorBound::Relative }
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
    let passes = filter.passes_for(tuning.values);
    let usual = usual_rungs(executor, passes, tuning).into_iter().map(|rung| (rung, tuning));
    let all = measured(executor, filter, tuning).into_iter().chain(usual);
    all.filter(|&(rung, _)| is_accurate(rung, passes, allowed)).collect()
}

/// The rung and tuning that `--tune` found fastest, or `None` if nothing was measured.
fn measured(executor: &Executor, filter: &Filter, tuning: Tuning) -> Option<(Rung, Tuning)> {
    let problem = tuning::problem(&executor.device, filter, tuning);
    let choice = executor.compiler.tuned(&executor.device, &problem)?;
    Some((choice.rung(Rung::ALL)?, tuning::shaped(tuning, &choice)))
}

/// The rungs that should be fastest when nothing was measured, whatever their accuracy.
fn usual_rungs(executor: &Executor, passes: &[Matrix], tuning: Tuning) -> Vec<Rung> {
    let (device, is_cpu) = (&executor.device, executor.is_cpu());
    let mut by_cost = vec![(direct_cost(device, passes, tuning), None)];
    let fft = if is_cpu { Rung::FFT_CPU } else { Rung::FFT };
    by_cost.extend(fft_cost(device, passes, tuning).map(|cost| (cost, Some(fft))));
    by_cost.extend(tensor_cost(executor, passes).map(|cost| (cost, Some(Rung::TENSOR))));
    by_cost.sort_by(|a, b| a.0.total_cmp(&b.0));

    // Only the rungs that cost less than the direct sum come before the direct rungs.
    let mut rungs: Vec<Rung> = by_cost.into_iter().map_while(|(_, rung)| rung).collect();
    if !is_cpu && matches!(passes, [matrix] if pairing_pays(matrix)) {
        rungs.push(Rung::PAIRED);
    }
    rungs.extend([if is_cpu { Rung::ROWS } else { Rung::BLOCKED }, Rung::CAREFUL]);
    rungs
}

/// The time of `blocked`, `rows` or `careful` for one output, in the units of the FFT's costs.
fn direct_cost(device: &DeviceInfo, passes: &[Matrix], tuning: Tuning) -> f64 {
    let is_blocked = |matrix: &Matrix| {
        tuning::blocked(&Task::new(device, &[matrix], tuning), false, 0, &device.limits).is_ok()
    };
    let is_fast = device.kind == Kind::Cpu || passes.iter().all(is_blocked);
    let term_cost = if is_fast { 1.0 } else { CAREFUL_COST };
    term_cost * passes.iter().map(|matrix| matrix.weights.len()).sum::<usize>() as f64
}

fn fft_cost(device: &DeviceInfo, passes: &[Matrix], tuning: Tuning) -> Option<f64> {
    let outputs = tuning.size[0] as f64 * tuning.size[1] as f64;
    let cost = |matrix: &Matrix| {
        let tiling =
            Tiling::best(matrix.size, tuning.size, device.kind == Kind::Cpu, &device.limits);
        Some(tiling.ok()?.cost / outputs)
    };
    passes.iter().map(cost).sum()
}

fn tensor_cost(executor: &Executor, passes: &[Matrix]) -> Option<f64> {
    let [matrix] = passes else { return None };
    let is_usable = !executor.is_cpu() && Cores::of(executor).is_some_and(Cores::are_fast);
    Band::for_filter(matrix.size).ok().filter(|_| is_usable).map(Band::cost)
}

/// Whether `rung` keeps the promise of `auto` with these weights and pixels.
fn is_accurate(rung: Rung, passes: &[Matrix], allowed: Allowed) -> bool {
    match (rung, passes) {
        (Rung::PAIRED, [matrix]) => allowed.paired && has_pairs_alike(matrix),
        (Rung::TENSOR, [matrix]) => suits_tensor(matrix, allowed),
        (Rung::PAIRED | Rung::TENSOR, _) => false,
        _ if rung.is_fft() => allowed.fft && passes.iter().all(suits_fft),
        _ => true,
    }
}

/// Whether the error of `tensor` is within the bound. Its relative error always is, as long as the
/// weights are moderate. A weight near zero has no room for its low part, and a large one would
/// magnify what a pixel near zero loses for the same reason.
fn suits_tensor(matrix: &Matrix, allowed: Allowed) -> bool {
    let (Ok(band), Some(largest_pixel)) = (Band::for_filter(matrix.size), allowed.largest_pixel)
    else {
        return false;
    };
    let is_moderate = |weight: &f32| *weight == 0.0 || (1e-30..=256.0).contains(&weight.abs());
    let is_within_bound = match allowed.bound {
        ErrorBound::Relative => true,
        ErrorBound::Absolute { error } => band.error() * largest_pixel * matrix.gain() <= error,
    };
    is_within_bound && matrix.weights.iter().all(is_moderate)
}

/// Whether `paired` is faster than `blocked` for `matrix`. Pairing saves only arithmetic, so it does
/// not help small filters, which are bound by memory. With large filters, its unrolled code
/// outgrows the instruction cache.
fn pairing_pays(matrix: &Matrix) -> bool {
    let [width, height] = matrix.size;
    width >= 8 && (8..=16).contains(&height)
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
