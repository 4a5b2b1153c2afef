//! The choice of rung for `auto`.

use sdk_common::{DeviceInfo, Kind};

use crate::filter::Matrix;
use crate::tiling::Tiling;
use crate::tuning::{self, CAREFUL_COST, Task};
use crate::{Filter, Rung, Tuning, Values};

/// Which of the rungs that spread their error may be chosen.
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

/// The rungs to try, the fastest first. Every device runs the last.
pub(crate) fn candidates(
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

/// Smaller filters are bound by memory, and the unrolled code of larger ones outgrows the
/// instruction cache. It is longest when three columns are left over from the groups of four.
fn pairing_pays(matrix: &Matrix) -> bool {
    let [width, height] = matrix.size;
    let tallest = if width % 4 == 3 { 12 } else { 16 };
    // The smaller of two paired weights takes on the rounding of the larger.
    let are_alike = |(u, v): (&f32, &f32)| u.abs().max(v.abs()) <= 2048.0 * u.abs().min(v.abs());
    let rows: Vec<_> = matrix.rows().collect();
    let mut pairs = rows.as_chunks().0.iter().flat_map(|[upper, lower]| upper.iter().zip(*lower));
    width >= 8 && (8..=tallest).contains(&height) && pairs.all(are_alike)
}

fn fft_pays(device: &DeviceInfo, passes: &[Matrix], tuning: Tuning) -> bool {
    let (is_cpu, limits) = (device.kind == Kind::Cpu, &device.limits);
    let fft_cost = |matrix: &Matrix| {
        let tiling = Tiling::best(matrix.size, tuning.size, is_cpu, limits).ok()?;
        (1e-12..1e12).contains(&matrix.gain()).then_some(tiling.cost)
    };
    let is_blocked = |matrix: &Matrix| {
        tuning::blocked(&Task::new(device, &[matrix], tuning), false, 0, limits).is_ok()
    };
    let term_cost = if is_cpu || passes.iter().all(is_blocked) { 1.0 } else { CAREFUL_COST };
    let terms: usize = passes.iter().map(|matrix| matrix.weights.len()).sum();
    let direct_cost = tuning.size[0] as f64 * tuning.size[1] as f64 * terms as f64 * term_cost;
    passes.iter().map(fft_cost).sum::<Option<f64>>().is_some_and(|cost| cost < direct_cost)
}
