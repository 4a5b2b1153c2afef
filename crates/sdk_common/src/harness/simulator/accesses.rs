//! The plugin's counts for each source line, and what they mean.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Serialize;

use super::sources;

/// The plugin's file, in the scratch folder.
const FILE: &str = "accesses";

/// A line that costs less than this many times its ideal is not reported as a problem. A request
/// that merely starts in the middle of a sector already takes 5 sectors instead of 4.
const WORTH_MENDING: f64 = 1.5;

/// One source line's loads, stores or atomics in one kind of memory.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Access {
    pub file: String,
    pub line: usize,
    /// `global` or `local`.
    pub space: String,
    /// `load`, `store` or `atomic`.
    pub direction: String,
    pub requests: u64,
    /// The mean sectors or passes per request, and the minimum for the bytes that it accesses.
    pub cost: f64,
    pub ideal: f64,
    #[serde(skip)]
    pub source: String,
}

/// How much the plugin has written so far. Two of these marks enclose the launches between them.
pub(crate) fn mark(folder: &Path) -> usize {
    fs::metadata(folder.join(FILE)).map_or(0, |metadata| metadata.len() as usize)
}

/// The accesses of the launches between two marks. The line that wastes the most comes first.
pub(crate) fn between(folder: &Path, [start, end]: [usize; 2]) -> Vec<Access> {
    let text = fs::read_to_string(folder.join(FILE)).unwrap_or_default();
    let mut totals = BTreeMap::<_, [u64; 3]>::new();
    for record in text.get(start..end).unwrap_or_default().lines() {
        if let [file, line, space, direction, counts @ ..] = &Vec::from_iter(record.split('\t'))[..]
        {
            let key = (*file, line.parse().unwrap_or(0), *space, *direction);
            for (total, count) in totals.entry(key).or_default().iter_mut().zip(counts) {
                *total += count.parse().unwrap_or(0);
            }
        }
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|&(_, [_, cost, ideal])| std::cmp::Reverse((cost - ideal, cost)));
    let access = |((file, line, space, direction), [requests, cost, ideal]): (
        (&str, usize, &str, &str),
        [u64; 3],
    )| Access {
        file: file.into(),
        line,
        space: space.into(),
        direction: direction.into(),
        requests,
        cost: cost as f64 / requests as f64,
        ideal: ideal as f64 / requests as f64,
        source: sources::quote(folder, file, line).unwrap_or_default(),
    };
    totals.into_iter().map(access).collect()
}

impl Access {
    /// What its cost is counted in.
    pub fn unit(&self) -> &'static str {
        if self.space == "local" { "passes" } else { "sectors" }
    }
}

/// One sentence on the worst of `accesses`.
pub(crate) fn verdict(accesses: &[Access]) -> String {
    let Some(worst) = accesses.iter().find(|one| one.cost >= WORTH_MENDING * one.ideal) else {
        return "Every line is near its ideal cost, so only fewer requests can save memory \
                traffic: keep what is used again in local memory or in registers."
            .into();
    };
    let (fault, cure) = match (&*worst.space, &*worst.direction) {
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
            "have neighbouring work-items, along dimension 0, use neighbouring addresses",
        ),
    };
    let Access { file, line, direction, cost, ideal, .. } = worst;
    format!(
        "{file}:{line} {fault}: each {direction} takes {cost:.1} {} where {ideal:.1} would do, {:.1} times as many; {cure}.",
        worst.unit(),
        cost / ideal
    )
}
