//! Sharing one message between devices.
//!
//! Each device has a worker and a thread, which takes one chunk after another off a common list. So a
//! faster device comes back for more chunks. Three rules keep sharing from being slower than one device:
//!
//! - A slow device stops early, so that the others do not wait for its last chunks.
//! - Much slower devices get no part of a message on which they could save less time than it takes to
//!   wake them.
//! - A message may be too short to repay more threads. So sharing is timed against the fastest
//!   device alone, for each size of message, and from then on the faster way is used.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use sdk_common::Result;

use crate::Cipher;
use crate::worker::{Chunk, Worker};

/// Sharing is kept only if it is this many times as fast as one device. A smaller gain may be noise.
const LEAST_GAIN: f64 = 1.05;

/// About the time that a message loses by waking a second device's threads, in seconds.
const WAKING_SECONDS: f64 = 0.5e-3;

/// How many times a team runs on messages of one size before its measured speed is used.
const TRIES: usize = 2;
/// How many of a team's latest runs its speed is the median of.
const REMEMBERED: usize = 7;

/// The devices that work on a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Team {
    Everyone,
    Only(usize),
}

#[derive(Debug)]
pub struct Scheduler {
    pub workers: Vec<Worker>,
    speeds: Speeds,
}

impl Scheduler {
    /// Takes each device's worker, and its bytes per second in a first test.
    pub fn new(workers: Vec<Worker>, tested: Vec<f64>) -> Self {
        Self { workers, speeds: Speeds { tested, history: HashMap::new() } }
    }

    /// Shares `chunks` out between the devices of `team`, or for `None` of the team that is best for
    /// their size. Returns the index of the device that took each chunk.
    pub fn run(
        &mut self,
        cipher: &Cipher,
        team: Option<Team>,
        chunks: Vec<Chunk>,
    ) -> Result<Vec<usize>> {
        let (bytes, count) = (chunks.iter().map(|chunk| chunk.source.len()).sum(), chunks.len());
        let team = team.unwrap_or_else(|| self.speeds.best_team(bytes));
        let (start, rates) = (Instant::now(), self.speeds.rates(team, bytes));
        let workers = self.workers.iter_mut().enumerate();
        let useful = Vec::from_iter(
            workers.filter(|(device, _)| least_waiting(&rates, *device, 0) <= count),
        );
        let (is_sharing, list) = (useful.len() > 1, Mutex::new((chunks.into_iter(), Vec::new())));
        sdk_common::on_threads(useful, |(device, worker)| {
            worker.run(cipher, is_sharing, |under_way| {
                let (waiting, takers) = &mut *list.lock().unwrap_or_else(PoisonError::into_inner);
                (waiting.len() >= least_waiting(&rates, device, under_way))
                    .then(|| takers.push(device))?;
                waiting.next()
            })
        })?;
        self.speeds.record(team, bytes, start.elapsed().as_secs_f64());
        Ok(list.into_inner().unwrap_or_else(PoisonError::into_inner).1)
    }
}

/// The fewest chunks that must be waiting for `device` to take one, when it has some `under_way`. It
/// should finish them all before the fastest device has done the rest.
fn least_waiting(rates: &[f64], device: usize, under_way: usize) -> usize {
    let fastest = fastest(rates);
    if device == fastest {
        return 1;
    }
    // A rate of zero gives infinity, which becomes the largest count.
    ((under_way + 1) as f64 * rates[fastest] / rates[device]).ceil() as usize
}

fn fastest(rates: &[f64]) -> usize {
    (0..rates.len()).max_by(|&a, &b| rates[a].total_cmp(&rates[b])).unwrap_or(0)
}

/// What has been measured, in bytes per second.
#[derive(Debug)]
struct Speeds {
    tested: Vec<f64>,
    /// The speeds of each team's latest runs, for each power of two of the message's size.
    history: HashMap<(Team, u32), Vec<f64>>,
}

impl Speeds {
    fn record(&mut self, team: Team, bytes: usize, seconds: f64) {
        let runs = self.history.entry((team, bytes.max(1).ilog2())).or_default();
        runs.insert(0, bytes as f64 / seconds.max(1e-9));
        runs.truncate(REMEMBERED);
    }

    /// The median speed of `team` on messages of about `bytes`, or `None` before [`TRIES`] runs.
    fn rate(&self, team: Team, bytes: usize) -> Option<f64> {
        let mut runs = self.history.get(&(team, bytes.max(1).ilog2()))?.clone();
        runs.sort_by(f64::total_cmp);
        (runs.len() >= TRIES).then(|| runs[runs.len() / 2])
    }

    /// Each device's bytes per second, or zero for a device that is not in `team`. A team of one
    /// device has nothing to compare, so that device gets a rate of 1.
    fn rates(&self, team: Team, bytes: usize) -> Vec<f64> {
        let devices = 0..self.tested.len();
        match team {
            Team::Only(one) => devices.map(|device| f64::from(device == one)).collect(),
            Team::Everyone => {
                let alone: Option<_> =
                    devices.map(|device| self.rate(Team::Only(device), bytes)).collect();
                alone.unwrap_or_else(|| self.tested.clone())
            }
        }
    }

    fn best_team(&self, bytes: usize) -> Team {
        let rates = self.rates(Team::Everyone, bytes);
        let (best, all) = (rates[fastest(&rates)], rates.iter().sum::<f64>());
        let alone = Team::Only(fastest(&rates));
        if all < 1.5 * best && bytes as f64 / best - bytes as f64 / all < WAKING_SECONDS {
            return alone;
        }
        match [Team::Everyone, alone].map(|team| self.rate(team, bytes)) {
            [Some(_), None] => alone,
            [Some(shared), Some(own)] if LEAST_GAIN * own > shared => alone,
            _ => Team::Everyone,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_device_leaves_the_last_chunks_to_the_fastest() {
        let least = |device, under_way| least_waiting(&[1.0, 50.0, 0.0], device, under_way);
        assert_eq!([least(1, 3), least(0, 0), least(0, 3), least(2, 0)], [1, 50, 200, usize::MAX]);
    }

    #[test]
    fn a_much_slower_device_gets_no_part_of_a_short_message() {
        let speeds = Speeds { tested: vec![25e9, 8e9], history: HashMap::new() };
        let teams = [32 << 20, 128 << 20].map(|bytes| speeds.best_team(bytes));
        assert_eq!(teams, [Team::Only(0), Team::Everyone]);
    }

    #[test]
    fn sharing_is_tried_and_kept_only_at_sizes_where_it_pays() {
        let mut speeds = Speeds { tested: vec![1.0, 2.0], history: HashMap::new() };
        for (bytes, shared_seconds, winner) in
            [(100, 2.0, Team::Only(1)), (9000, 0.5, Team::Everyone)]
        {
            let teams = [(); 5].map(|()| {
                let team = speeds.best_team(bytes);
                speeds.record(
                    team,
                    bytes,
                    if team == Team::Everyone { shared_seconds } else { 1.0 },
                );
                team
            });
            assert_eq!(
                teams,
                [Team::Everyone, Team::Everyone, Team::Only(1), Team::Only(1), winner]
            );
        }
    }
}
