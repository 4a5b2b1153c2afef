//! The lesson's conclusion, in words.

use soa_aos::{Layout, Rung};

use crate::trial::{Measured, Work};

/// Closer than this, the order can change from run to run.
const TIE: f64 = 1.05;

/// A sentence for each rung whose sums were both right.
pub fn sentences(results: &[Measured]) -> Vec<String> {
    let seconds = |work| results.iter().find(|result| result.work == work)?.row.seconds();
    let fastest_conversion = |from| {
        Rung::ALL.iter().filter_map(|&rung| seconds(Work::Convert(from, rung))).reduce(f64::min)
    };
    let judge = |&rung: &Rung| {
        let sums = [seconds(Work::Sum(Layout::Aos, rung))?, seconds(Work::Sum(Layout::Soa, rung))?];
        Some(format!("With the {rung} kernels {}", compare(sums, fastest_conversion)))
    };
    Rung::ALL.iter().filter_map(judge).collect()
}

fn compare([aos, soa]: [f64; 2], conversion_from: impl Fn(Layout) -> Option<f64>) -> String {
    let (winner, loser) = if aos < soa { ("AoS", Layout::Soa) } else { ("SoA", Layout::Aos) };
    let (factor, saving) = (aos.max(soa) / aos.min(soa), (aos - soa).abs());
    if factor < TIE {
        return "the layouts are level, within 5%, so converting does not pay.".into();
    }
    let payback =
        conversion_from(loser).map(|conversion| match (conversion / saving).floor() + 1.0 {
            1.0 => " Converting to it pays after 1 pass.".into(),
            passes => format!(" Converting to it pays after {passes} passes."),
        });
    format!("{winner} wins here: it is {factor:.2} times as fast.{}", payback.unwrap_or_default())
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
