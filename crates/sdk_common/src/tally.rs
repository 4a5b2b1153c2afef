//! Counts a soak's launches and failures, and checks whether the launches became slower.

use std::fmt;

use crate::timing::{Runs, median};

/// A row counts as slowed down if its last launches take this many times as long as its first.
const SAG: f64 = 1.1;

/// With fewer launches than this, a change in their time may be chance.
const FEWEST_FOR_A_RATE: u64 = 100;

/// The soak statistics of one row.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "harness", derive(serde::Serialize))]
pub(crate) struct Tally {
    pub launches: u64,
    failures: u64,
    /// Counted from 1.
    first_bad_launch: Option<u64>,
    first_bad_seed: Option<u64>,
    /// The rate in the soak's last quarter divided by that in its first, given enough launches.
    late_rate: Option<f64>,
    sagged: bool,
    /// The time of a launch, at even steps through the soak.
    #[cfg_attr(feature = "harness", serde(skip))]
    laps: Vec<f64>,
}

impl Tally {
    pub fn count(&mut self, passed: bool, seed: u64) {
        self.launches += 1;
        if !passed {
            self.failures += 1;
            self.first_bad_launch.get_or_insert(self.launches);
            self.first_bad_seed = Some(seed);
        }
    }

    pub fn time(&mut self, runs: &Runs) {
        self.laps = runs.laps(16);
    }

    /// Puts the `earlier` rounds before this one.
    pub fn follow(&mut self, earlier: &Self) {
        let own_first = self.first_bad_launch.map(|launch| earlier.launches + launch);
        self.first_bad_launch = earlier.first_bad_launch.or(own_first);
        self.first_bad_seed = earlier.first_bad_seed.or(self.first_bad_seed);
        self.launches += earlier.launches;
        self.failures += earlier.failures;
        self.laps = [&earlier.laps[..], &self.laps].concat();

        let quarter = self.laps.len() / 4;
        let early = median(self.laps.iter().take(quarter).copied());
        let late = median(self.laps.iter().rev().take(quarter).copied());
        let can_tell = quarter >= 3 && self.launches >= FEWEST_FOR_A_RATE;
        self.late_rate = early.zip(late).map(|(early, late)| early / late).filter(|_| can_tell);
        self.sagged = self.late_rate.is_some_and(|rate| rate * SAG < 1.0);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} launches, {} wrong", self.launches, self.failures)?;
        if let Some((launch, seed)) = self.first_bad_launch.zip(self.first_bad_seed) {
            write!(f, ", first at launch {launch} with seed {seed}")?;
        }
        match self.late_rate {
            Some(rate) if self.sagged => write!(f, "; the rate sagged to {:.0}%", 100.0 * rate),
            Some(_) => write!(f, "; the rate held"),
            None => write!(f, "; too few to tell whether the rate held"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_add_up_and_a_slow_ending_is_a_sag() {
        let round = |seed, results: &[bool], lap| {
            let mut tally = Tally { laps: vec![lap; 8], ..Tally::default() };
            results.iter().for_each(|&passed| tally.count(passed, seed));
            tally
        };
        for (lap, ending) in [(1.05, "held"), (2.0, "sagged to 50%")] {
            let mut second = round(6, &[true, false, false], lap);
            second.follow(&round(5, &[true; 100], 1.0));
            let start = "103 launches, 2 wrong, first at launch 102 with seed 6; the rate";
            assert_eq!(second.to_string(), format!("{start} {ending}"));
        }
    }
}
