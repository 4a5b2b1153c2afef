//! The lesson's conclusion, in words.

use soa_aos::Layout;

use crate::lesson::trial::{Measured, Work};

/// Closer than this, the order can change from run to run.
const TIE: f64 = 1.05;

/// A sentence for each pair of sums that were both right. A tree has `apples`.
pub fn sentences(results: &[Measured], apples: usize) -> Vec<String> {
    let mut sentences = Vec::new();
    for (aos, soa, touch) in pairs(results) {
        let kernels = match aos.rung == soa.rung {
            true => format!("the {} kernels", aos.rung),
            false => "the kernels that auto chooses".into(),
        };
        let subject = match touch == apples {
            true => format!("With {kernels}"),
            false => format!("Reading {touch} of {apples} apples with {kernels},"),
        };
        if let Some(sums) = aos.row.seconds().zip(soa.row.seconds()) {
            let comparison = compare(sums.into(), |from| fastest_conversion(results, from));
            sentences.push(format!("{subject} {comparison}"));
        }
    }
    sentences
}

/// Each sum in AoS, the same sum in SoA, and the apples that they touch.
pub fn pairs(results: &[Measured]) -> Vec<(&Measured, &Measured, usize)> {
    let mut pairs = Vec::new();
    for aos in results {
        let (in_soa, touch) = match aos.work {
            Work::Sum(Layout::Aos, touch) => (Work::Sum(Layout::Soa, touch), touch),
            Work::Touch(Layout::Aos, touch) => (Work::Touch(Layout::Soa, touch), touch),
            _ => continue,
        };
        let is_alike = |soa: &Measured| soa.rung == aos.rung || (soa.is_auto && aos.is_auto);
        let partners = results.iter().filter(|soa| soa.work == in_soa && is_alike(soa));
        pairs.extend(partners.map(|soa| (aos, soa, touch)));
    }
    pairs
}

pub fn fastest_conversion(results: &[Measured], from: Layout) -> Option<f64> {
    let conversions = results.iter().filter(|result| result.work == Work::Convert(from));
    conversions.filter_map(|result| result.row.seconds()).reduce(f64::min)
}

/// The layout that wins, unless they are level, and the passes after which converting to it has paid.
pub fn winner(
    [aos, soa]: [f64; 2],
    conversion_from: impl Fn(Layout) -> Option<f64>,
) -> Option<(Layout, Option<f64>)> {
    let winner = if aos < soa { Layout::Aos } else { Layout::Soa };
    let passes =
        conversion_from(winner.other()).map(|seconds| (seconds / (aos - soa).abs()).floor() + 1.0);
    (aos.max(soa) / aos.min(soa) >= TIE).then_some((winner, passes))
}

pub fn name(layout: Layout) -> &'static str {
    if layout == Layout::Aos { "AoS" } else { "SoA" }
}

fn compare(sums @ [aos, soa]: [f64; 2], conversion_from: impl Fn(Layout) -> Option<f64>) -> String {
    let Some((winner, passes)) = winner(sums, conversion_from) else {
        return "the layouts are level, within 5%, so converting does not pay.".into();
    };
    let payback = match passes {
        None => String::new(),
        Some(1.0) => " Converting to it pays after 1 pass.".into(),
        Some(passes) => format!(" Converting to it pays after {passes} passes."),
    };
    let factor = aos.max(soa) / aos.min(soa);
    format!("{} wins here: it is {factor:.2} times as fast.{payback}", name(winner))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_winner_and_the_payback_follow_the_times() {
        let conversion = |from| Some(if from == Layout::Aos { 5.0 } else { 0.5 });
        let soa = "SoA wins here: it is 3.00 times as fast. Converting to it pays after 3 passes.";
        assert_eq!(compare([3.0, 1.0], conversion), soa);
        let aos = "AoS wins here: it is 2.00 times as fast. Converting to it pays after 1 pass.";
        assert_eq!(compare([1.0, 2.0], conversion), aos);
        assert!(compare([1.0, 1.01], conversion).contains("level"));
    }
}
