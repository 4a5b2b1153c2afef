//! What `--tune` tries, and which filters share a measurement.

use sdk_common::tune::{Choice, Problem};
use sdk_common::{DeviceInfo, Kind};

use super::{SHORT_SUM, Tuning};
use crate::{Filter, Rung, Size};

/// Past this many multiply-adds for an output, the teaching rungs are hopeless, and then all the
/// direct ones are. Below the last, the FFT is.
const MOST_TERMS_UNTUNED: usize = 81;
const MOST_TERMS_DIRECT: usize = 2304;
const FEWEST_TERMS_FFT: usize = 16;

/// An output with fewer pixels does not fill a device, so it has measurements of its own.
const SMALL_OUTPUT: usize = 512 * 512;

pub(crate) fn problem(device: &DeviceInfo, filter: &Filter, tuning: Tuning) -> Problem {
    let is_separable = filter.passes_for(tuning.values).len() == 2;
    let [[narrowest, widest], [lowest, tallest]] = filter.size().map(side_class);
    let terms =
        |width: usize, height: usize| if is_separable { width + height } else { width * height };
    let (fewest, most) = (terms(narrowest, lowest), terms(widest, tallest));

    let is_worth_trying = |&&rung: &&Rung| match rung {
        _ if rung.is_fft() => most >= FEWEST_TERMS_FFT,
        Rung::PAIRED => !is_separable && tallest <= 20,
        Rung::REGISTERS => most <= SHORT_SUM,
        // A device may lack images that are as large as a later job's.
        Rung::IMAGE => false,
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

/// The shortest and the longest side that count as this one. Up to 16, each is on its own.
fn side_class(side: usize) -> Size {
    let ends = (0..=16).chain([20, 24, 32, 48, 64, 128, 256, Filter::MAX_SIDE]);
    let before = ends.clone().filter(|&end| end < side).max().unwrap_or(0);
    [before + 1, ends.filter(|&end| end >= side).min().unwrap_or(side)]
}

/// `tuning` with the shape that `choice` gives. A group that the user has named stays.
pub(crate) fn shaped(tuning: Tuning, choice: &Choice) -> Tuning {
    let group = choice.knob("x").zip(choice.knob("y")).map(Size::from);
    Tuning { group: tuning.group.or(group), rows: choice.knob("rows"), ..tuning }
}
