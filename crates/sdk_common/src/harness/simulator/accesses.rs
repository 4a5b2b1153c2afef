//! The plugin's counts for each source line, and what they mean.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A line that costs less than this many times its ideal is not reported as a problem. A request
/// that merely starts in the middle of a sector already takes 5 sectors instead of 4.
const WORTH_MENDING: f64 = 1.5;

/// A listing shows this many lines. The JSON has them all.
const SHOWN: usize = 6;

/// What comes before the first listing.
pub(crate) const INTRODUCTION: &str = "
This is a model of a GPU's memory, with no caches and no times. A request is one access by 32
neighbouring work-items. It costs 32-byte sectors of global memory, or passes over the 32 banks
of local memory. The ideal is the lowest possible cost for the same number of bytes.";

/// One source line's loads, stores or atomics in one kind of memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Access {
    /// The kernel that ran the line.
    pub kernel: String,
    /// The line's file.
    pub file: String,
    /// The line's number.
    pub line: usize,
    /// `global` or `local`.
    pub space: String,
    /// `load`, `store` or `atomic`.
    pub direction: String,
    /// How often a warp of 32 neighbouring work-items made this access.
    pub requests: u64,
    /// The mean sectors of global memory, or passes over local memory's banks, of one request.
    pub cost: f64,
    /// The lowest mean cost that could serve the same number of bytes.
    pub ideal: f64,
    /// The line's text.
    pub source: String,
}

/// The counts of one launch, and its position in the log.
pub(super) struct Launch {
    pub at: usize,
    pub kernel: String,
    /// Each is a file, a line, a space and a direction, and then the requests, cost and ideal in total.
    lines: Vec<([String; 4], [u64; 3])>,
}

impl Launch {
    pub fn parse(at: usize, kernel: &str, fields: &[&str]) -> Self {
        let line = |fields: &[&str]| {
            let count = |index: usize| fields[4 + index].parse().unwrap_or(0);
            (std::array::from_fn(|index| fields[index].into()), std::array::from_fn(count))
        };
        Self { at, kernel: kernel.into(), lines: fields.chunks_exact(7).map(line).collect() }
    }
}

/// The accesses of all these launches together. The line that wastes the most comes first.
pub(super) fn add_up<'a>(launches: impl Iterator<Item = &'a Launch>) -> Vec<Access> {
    let mut totals = BTreeMap::<_, [u64; 3]>::new();
    for launch in launches {
        for ([file, line, space, direction], counts) in &launch.lines {
            let key = (file, line.parse().unwrap_or(0), space, direction, &launch.kernel);
            totals
                .entry(key)
                .or_default()
                .iter_mut()
                .zip(counts)
                .for_each(|(total, count)| *total += count);
        }
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|&(_, [_, cost, ideal])| std::cmp::Reverse((cost - ideal, cost)));
    let mut accesses = Vec::new();
    for ((file, line, space, direction, kernel), [requests, cost, ideal]) in totals {
        let [kernel, file, space, direction] = [kernel, file, space, direction].map(String::clone);
        let [cost, ideal] = [cost, ideal].map(|total| total as f64 / requests as f64);
        accesses.push(Access {
            kernel,
            file,
            line,
            space,
            direction,
            requests,
            cost,
            ideal,
            source: String::new(),
        });
    }
    accesses
}

impl Access {
    /// Whether it costs 1.5 times its ideal or more: it is uncoalesced, has bank conflicts, or has
    /// atomics that wait for each other.
    pub fn is_wasteful(&self) -> bool {
        self.cost >= WORTH_MENDING * self.ideal
    }

    /// What its cost is counted in.
    pub(crate) fn unit(&self) -> &'static str {
        if self.space == "local" { "passes" } else { "sectors" }
    }
}

/// One sentence: where the access is, what it costs, and if it is wasteful, what to do about that.
impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { file, line, direction, cost, ideal, .. } = self;
        let (fault, cure) = match (&*self.space, &*self.direction) {
            _ if !self.is_wasteful() => {
                return write!(
                    f,
                    "{file}:{line} is near its ideal: each {direction} takes {cost:.1} {}.",
                    self.unit()
                );
            }
            (_, "atomic") => (
                "has atomics that wait for each other at one address or bank",
                "add up in private or local memory first, or spread the counters out",
            ),
            ("local", _) => (
                "has bank conflicts",
                "pad the array's rows, so that 32 neighbouring work-items, which may span rows, use different banks",
            ),
            _ => (
                "is uncoalesced",
                "have neighbouring work-items, along dimension 0, use neighbouring addresses, and give a struct's field an array of its own if it is used alone",
            ),
        };
        let (unit, ratio) = (self.unit(), cost / ideal);
        write!(
            f,
            "{file}:{line} {fault}: each {direction} takes {cost:.1} {unit} where {ideal:.1} would do, {ratio:.1} times as many; {cure}."
        )
    }
}

/// The worst of `accesses` as a table under `heading`, and then one sentence on them.
pub(crate) fn listing(heading: &str, accesses: &[Access]) -> String {
    let mut lines = vec![format!("\n{heading}:")];
    lines.extend(accesses.first().map(|_| "  requests          cost  ideal  access".into()));
    for access in accesses.iter().take(SHOWN) {
        let Access { file, line, space, direction, requests, cost, ideal, source, .. } = access;
        let (unit, kind) = (access.unit(), format!("{space} {direction}"));
        lines.push(format!(
            "  {requests:8} {cost:5.1} {unit:7} {ideal:6.1}  {kind:13}  {file}:{line}  {source}"
        ));
    }
    if accesses.len() > SHOWN {
        lines.push(format!("  and {} more, with less waste", accesses.len() - SHOWN));
    }
    lines.push(match accesses.iter().find(|access| access.is_wasteful()) {
        Some(worst) => worst.to_string(),
        None if accesses.is_empty() => "No access to global or local memory was counted.".into(),
        None => "Every line is near its ideal cost, so only fewer requests can save memory traffic: keep \
                 what is used again in local memory or in registers."
            .into(),
    });
    lines.join("\n")
}

/// A listing for each kernel in `accesses`, under its name followed by `suffix`.
pub(crate) fn listings_by_kernel(accesses: &[Access], suffix: &str) -> Vec<String> {
    let mut kernels = BTreeMap::<&str, Vec<Access>>::new();
    accesses
        .iter()
        .for_each(|access| kernels.entry(&access.kernel).or_default().push(access.clone()));
    kernels
        .iter()
        .map(|(kernel, own)| listing(&format!("The kernel {kernel}{suffix}"), own))
        .collect()
}
