//! What the benchmark found, as `bench.json` stores it.

use serde::{Deserialize, Serialize};

use super::plan::Work;

/// Two runs on a quiet machine differ by up to this much.
const LEAST_NOISE: f64 = 0.05;

#[derive(Serialize, Deserialize)]
pub struct Results {
    pub schema: u32,
    pub device: String,
    pub driver: String,
    pub entries: Vec<Entry>,
    /// Peers that are not installed, and runs that the device could not do.
    pub absent: Vec<String>,
    /// Runs that failed, and peers whose output differed from ours.
    pub failures: Vec<String>,
    /// The points of the sweep that are slower than a peer, or much slower than the ceilings allow.
    #[serde(default)]
    pub cliffs: Vec<String>,
    /// How far from the exact answer the kernels and peers of reduced precision are.
    #[serde(default)]
    pub errors: Vec<String>,
}

/// One verified timing.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub work: Work,
    /// What is done with the work, where that varies: `sum-aos`, `aos-to-soa` and so on.
    #[serde(default)]
    pub operation: String,
    pub name: String,
    pub role: Role,
    /// Whether this is a peer on the host's cores, in a run on a GPU.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_host: bool,
    pub seconds: f64,
    pub min_seconds: f64,
    pub bytes: f64,
    pub flops: Option<f64>,
    /// The least time that the measured ceilings allow, divided by `seconds`.
    pub share_of_ceiling: Option<f64>,
    /// The size of the files that were written, where that depends on who wrote them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file_bytes: Option<u64>,
    /// `seconds` divided by the baseline's, if they differ by more than the noise.
    pub change: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The rung that `auto` chooses.
    Auto,
    Rung,
    Peer,
}

impl Entry {
    pub fn title(&self) -> String {
        match &*self.operation {
            "" => self.work.title(),
            operation => format!("{}: {operation}", self.work.title()),
        }
    }

    pub fn rivals(&self, other: &Entry) -> bool {
        self.work == other.work && self.operation == other.operation
    }

    pub fn rate(&self) -> String {
        match self.flops {
            Some(flops) => format!("{:.0} GFLOP/s", flops / self.seconds / 1e9),
            None => format!("{:.1} GB/s", self.bytes / self.seconds / 1e9),
        }
    }

    /// Runs scatter about as far above their median as the fastest lies below it.
    fn noise(&self) -> f64 {
        1.0 - self.min_seconds / self.seconds
    }
}

impl Results {
    pub fn autos(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.role == Role::Auto)
    }

    /// The fastest entry with `role` on the same work as `entry`.
    pub fn fastest(&self, entry: &Entry, role: Role) -> Option<&Entry> {
        let rivals = self.entries.iter().filter(|other| other.role == role && other.rivals(entry));
        rivals.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    pub fn ceiling(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.work.family() == "ceilings" && entry.name == name)
    }

    pub fn add_call_shares(&mut self) {
        let floors = Vec::from_iter(self.entries.iter().map(|entry| call_floor(self, entry)));
        for (entry, floor) in self.entries.iter_mut().zip(floors) {
            if let (Role::Auto, Some(floor)) = (entry.role, floor) {
                entry.share_of_ceiling = Some(floor / entry.seconds);
            }
        }
    }

    /// The least possible time (floor) of a convolution is the longer of two times: copying its
    /// data, and doing the multiply-adds of the direct sum.
    pub fn add_convolution_shares(&mut self) {
        let (Some(copy), Some(fma)) = (self.ceiling("copy"), self.ceiling("fma")) else {
            return;
        };
        let (per_byte, per_flop) =
            (copy.seconds / copy.bytes, fma.seconds / fma.flops.unwrap_or(f64::MAX));
        for entry in self.entries.iter_mut().filter(|entry| entry.work.family() == "convolution") {
            let floor = (entry.bytes * per_byte).max(entry.flops.unwrap_or(0.0) * per_flop);
            entry.share_of_ceiling = Some(floor / entry.seconds);
        }
    }

    /// Compares work that several devices share with the `joint` ceiling, but only at the size at
    /// which that ceiling was measured.
    pub fn add_sharing_shares(&mut self) {
        let joint = self.ceiling("joint");
        let Some((&Work::Ceilings { mib }, rate)) = joint.map(|e| (&e.work, e.bytes / e.seconds))
        else {
            return;
        };
        for entry in self
            .entries
            .iter_mut()
            .filter(|e| matches!(e.work, Work::AesFromHost { bytes, .. } if bytes == mib << 20))
        {
            entry.share_of_ceiling = Some(entry.bytes / entry.seconds / rate);
        }
    }

    /// Marks the changes, and returns how many entries the baseline has too.
    pub fn compare(&mut self, baseline: &Results) -> usize {
        let mut compared = 0;
        for entry in &mut self.entries {
            let old =
                baseline.entries.iter().find(|old| old.rivals(entry) && old.name == entry.name);
            compared += usize::from(old.is_some());
            entry.change = old.and_then(|old| {
                let (ratio, noise) =
                    (entry.seconds / old.seconds, LEAST_NOISE.max(entry.noise() + old.noise()));
                (ratio.is_normal() && ratio.max(1.0 / ratio) > 1.0 + noise).then_some(ratio)
            });
        }
        compared
    }

    /// What has become slower, other than a peer.
    pub fn losses(&self) -> Vec<String> {
        let describe = |entry: &Entry| {
            let ratio = entry.change.filter(|&ratio| ratio > 1.0 && entry.role != Role::Peer)?;
            Some(format!("{}, {}: {}", entry.title(), entry.name, describe_change(ratio)))
        };
        self.entries.iter().filter_map(describe).collect()
    }
}

pub fn describe_change(ratio: f64) -> String {
    match ratio > 1.0 {
        true => format!("{ratio:.2}x slower"),
        false => format!("{:.2}x faster", 1.0 / ratio),
    }
}

/// The least time that the measured ceilings allow for a call on a slice. It is one round trip plus
/// the longest of: the transfers, the memory traffic, the direct sum, and filling a new vector if the
/// call returns one.
fn call_floor(results: &Results, entry: &Entry) -> Option<f64> {
    let per_byte = |name| results.ceiling(name).map(|ceiling| ceiling.seconds / ceiling.bytes);
    let (sent, received) = match entry.work {
        Work::ConvolutionCall { .. } => (entry.bytes / 2.0, entry.bytes / 2.0),
        Work::LayoutCall { .. } if entry.operation == "sum" => (entry.bytes, entry.bytes / 4.0),
        Work::AesCall { .. } | Work::LayoutCall { .. } => (entry.bytes, entry.bytes),
        _ => return None,
    };
    let mut floors = vec![(sent + received) * per_byte("copy")?];
    // Only a device that needs transfers to and from the host has the `joint` ceiling.
    if results.ceiling("joint").is_some() {
        floors.extend([sent * per_byte("upload")?, received * per_byte("both-ways")?]);
    }
    let fma = results.ceiling("fma")?;
    floors.extend(entry.flops.zip(fma.flops).map(|(own, all)| fma.seconds * own / all));
    let host_copy = results.entries.iter().find(|e| e.work == entry.work && e.name == "host-copy");
    if !entry.operation.ends_with("-into") {
        floors.extend(host_copy.map(|copy| copy.seconds * received / sent));
    }
    Some(results.ceiling("round-trip")?.seconds + floors.into_iter().fold(0.0, f64::max))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Schema 1, which every later release must still take as a baseline.
    fn stored(seconds: f64, min_seconds: f64) -> Results {
        serde_json::from_value(serde_json::json!({
            "schema": 1, "device": "Card", "driver": "Driver", "absent": [], "failures": [],
            "entries": [{"work": {"kind": "layout", "records": 9, "fields": 3}, "operation": "sum-aos",
                         "name": "gpu", "role": "auto", "seconds": seconds, "min_seconds": min_seconds,
                         "bytes": 144, "flops": null, "share_of_ceiling": 0.9, "change": null}],
        }))
        .unwrap()
    }

    #[test]
    fn only_changes_beyond_the_noise_are_marked() {
        for (seconds, min_seconds, change) in
            [(1.04, 1.04, None), (1.2, 1.2, Some(1.2)), (1.2, 0.9, None), (0.5, 0.5, Some(0.5))]
        {
            let mut results = stored(seconds, min_seconds);
            results.compare(&stored(1.0, 1.0));
            assert_eq!(results.entries[0].change, change);
        }
    }

    #[test]
    fn only_a_call_that_returns_a_vector_has_filling_it_in_its_floor() {
        let entry = |kind: &str, name: &str, seconds: f64| {
            serde_json::from_value(serde_json::json!({
                "work": {"kind": kind, "mib": 1, "bytes": 8}, "operation": name, "name": name,
                "role": "auto", "seconds": seconds, "min_seconds": seconds, "bytes": 8}))
            .unwrap()
        };
        let ceilings = ["copy", "fma", "round-trip"].map(|name| entry("ceilings", name, 1.0));
        let results = Results {
            entries: ceilings.into_iter().chain([entry("layout_call", "host-copy", 9.0)]).collect(),
            ..stored(1.0, 1.0)
        };
        let floor = |name| call_floor(&results, &entry("layout_call", name, 20.0));
        assert_eq!([floor("split"), floor("split-into")], [Some(10.0), Some(3.0)]);
    }
}
