//! What `--tune` tries, and which filters share a measurement.

use sdk_common::tune::{Choice, Problem};
use sdk_common::{DeviceInfo, Kind};

use super::Tuning;
use crate::{Filter, Rung, Size};

/// The most multiply-adds for an output at which `--tune` tries `careful`. With more, it has no chance of
/// winning.
const MOST_TERMS_UNTUNED: usize = 81;
/// The most multiply-adds for an output at which `blocked` and `rows` have a chance of winning.
const MOST_TERMS_DIRECT: usize = 2304;
/// The fewest multiply-adds for an output at which the FFT has a chance of winning.
const FEWEST_TERMS_FFT: usize = 16;

/// An output with fewer pixels than this does not fill a device, so it is measured separately.
const SMALL_OUTPUT: usize = 512 * 512;

pub(crate) fn problem(device: &DeviceInfo, filter: &Filter, tuning: Tuning) -> Problem {
    let is_separable = filter.passes_for(tuning.values).len() == 2;
    let [[narrowest, widest], [lowest, tallest]] = filter.size().map(side_class);
    let terms =
        |width: usize, height: usize| if is_separable { width + height } else { width * height };
    let (fewest, most) = (terms(narrowest, lowest), terms(widest, tallest));

    let has_tensor_cores = device.nvidia_capability() >= Some([8, 0]);
    let is_worth_trying = |&&rung: &&Rung| match rung {
        _ if rung.is_fft() => most >= FEWEST_TERMS_FFT,
        Rung::PAIRED => !is_separable && tallest <= 20,
        Rung::TENSOR => has_tensor_cores && !is_separable && widest.max(tallest) <= 32,
        Rung::BLOCKED | Rung::ROWS => fewest <= MOST_TERMS_DIRECT,
        _ => fewest <= MOST_TERMS_UNTUNED,
    };
    let mut candidates = Vec::new();
    for &rung in Rung::ALL.iter().filter(is_worth_trying) {
        candidates.push(Choice::new(rung, &[]));
        let shapes: &[[usize; 3]] = match rung {
            _ if device.kind == Kind::Cpu || tallest > 32 => &[],
            Rung::BLOCKED if is_separable => {
                &[[256, 1, 8], [256, 1, 16], [256, 1, 24], [128, 1, 16]]
            }
            Rung::BLOCKED | Rung::PAIRED => {
                &[[32, 4, 4], [32, 4, 8], [16, 8, 8], [32, 8, 6], [16, 16, 8]]
            }
            Rung::TENSOR => &[[64, 1, 4], [128, 1, 2], [64, 1, 8]],
            _ => &[],
        };
        let choice =
            |&[x, y, rows]: &[usize; 3]| Choice::new(rung, &[("x", x), ("y", y), ("rows", rows)]);
        candidates.extend(shapes.iter().map(choice));
    }

    let name = |least: usize, most: usize| {
        if least == most { most.to_string() } else { format!("{least}-{most}") }
    };
    let kind = if is_separable { "separable" } else { "dense" };
    let mut class =
        format!("{kind} {} x {} filters", name(narrowest, widest), name(lowest, tallest));
    if tuning.size[0].saturating_mul(tuning.size[1]) < SMALL_OUTPUT {
        class += " on small images";
    }
    Problem { class, candidates }
}

/// The shortest and the longest filter side that share a measurement with `side`. Each side up to
/// 16 has a measurement of its own.
fn side_class(side: usize) -> Size {
    let ends = (0..=16).chain([20, 24, 32, 48, 64, 128, 256, Filter::MAX_SIDE]);
    let before = ends.clone().filter(|&end| end < side).max().unwrap_or(0);
    [before + 1, ends.filter(|&end| end >= side).min().unwrap_or(side)]
}

/// `tuning` with the shape that `choice` gives, except that a work-group the user has named is
/// kept.
pub(crate) fn shaped(tuning: Tuning, choice: &Choice) -> Tuning {
    let group = choice.knob("x").zip(choice.knob("y")).map(Size::from);
    Tuning { group: tuning.group.or(group), rows: choice.knob("rows"), ..tuning }
}
