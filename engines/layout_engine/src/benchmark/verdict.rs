//! The sentences that tell the user which layout is faster.

use std::cmp::Ordering;

use super::trial::{Measured, Work};
use crate::orchard::Layout;

/// The layout whose sum is clearly the faster.
pub struct Winner {
    pub layout: Layout,
    /// How many times as fast it is.
    factor: f64,
    /// The number of sums after which converting to it has saved more time than it took.
    pub passes: Option<f64>,
}

impl Winner {
    /// `conversion_from` gives the time to convert from a layout, if that was measured.
    fn of([aos, soa]: [f64; 2], conversion_from: impl Fn(Layout) -> Option<f64>) -> Self {
        let layout = if aos < soa { Layout::Aos } else { Layout::Soa };
        let passes = conversion_from(layout.other())
            .map(|seconds| (seconds / (aos - soa).abs()).floor() + 1.0);
        Self { layout, factor: aos.max(soa) / aos.min(soa), passes }
    }

    fn finding(&self) -> String {
        let (winner, loser) = (name(self.layout), name(self.layout.other()));
        let payback = self.passes.map(|passes| {
            let sums = if passes == 1.0 { "sum" } else { "sums" };
            format!(" Converting to {winner} saves time from {passes} {sums} on.")
        });
        format!(
            "{winner} is {:.2} times as fast as {loser}.{}",
            self.factor,
            payback.unwrap_or_default()
        )
    }
}

/// A sentence for each pair of sums that can be compared. A tree has `apples`.
pub fn sentences(results: &[Measured], apples: usize) -> Vec<String> {
    let mut sentences = Vec::new();
    for (aos, soa, touch) in pairs(results) {
        let kernels = match aos.rung == soa.rung {
            true => format!("the {} kernels", aos.rung),
            false => "the kernels that auto chooses".into(),
        };
        let subject = match touch == apples {
            true => format!("With {kernels}"),
            false => format!("Reading {touch} of {apples} apples with {kernels}"),
        };
        if aos.row.compare_time(&soa.row).is_some() {
            let finding = winner(results, aos, soa)
                .map_or("the layouts differ by no more than repeated runs do.".into(), |winner| {
                    winner.finding()
                });
            sentences.push(format!("{subject}, {finding}"));
        }
    }
    sentences
}

/// Each AoS sum, paired with the same sum in SoA and the number of apples that both read.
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

/// The faster of a pair of sums among `results`, if they differ by more than the run-to-run noise.
pub fn winner(results: &[Measured], aos: &Measured, soa: &Measured) -> Option<Winner> {
    aos.row.compare_time(&soa.row).filter(|&order| order != Ordering::Equal)?;
    let fastest_conversion = |from| {
        let conversions = results.iter().filter(|result| result.work == Work::Convert(from));
        conversions.filter_map(|result| result.row.seconds()).reduce(f64::min)
    };
    Some(Winner::of([aos.row.seconds()?, soa.row.seconds()?], fastest_conversion))
}

pub fn name(layout: Layout) -> &'static str {
    if layout == Layout::Aos { "AoS" } else { "SoA" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_winner_and_the_payback_follow_the_times() {
        let finding = |sums| {
            Winner::of(sums, |from| Some(if from == Layout::Aos { 5.0 } else { 0.5 })).finding()
        };
        assert_eq!(
            finding([3.0, 1.0]),
            "SoA is 3.00 times as fast as AoS. Converting to SoA saves time from 3 sums on."
        );
        assert_eq!(
            finding([1.0, 2.0]),
            "AoS is 2.00 times as fast as SoA. Converting to AoS saves time from 1 sum on."
        );
    }
}
