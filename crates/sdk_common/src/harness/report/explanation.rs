//! What `--explain` prints under the table: each row's source lines, the worst first.

use super::Row;
use crate::harness::simulator::accesses::{self, Access};

/// The table shows this many lines of a row. The JSON has them all.
const SHOWN: usize = 6;

pub(super) fn render(rows: &[Row]) -> Vec<String> {
    let mut lines = Vec::from([
        "",
        "This is a model of a GPU's memory, with no caches and no times. A request is one access by 32",
        "neighbouring work-items. It costs 32-byte sectors of global memory, or passes over the 32 banks",
        "of local memory. The ideal is the lowest possible cost for the same number of bytes.",
    ].map(String::from));
    for (row, accesses) in rows.iter().filter_map(|row| Some((row, row.accesses.as_ref()?))) {
        lines.extend([String::new(), format!("{}:", row.name)]);
        lines.push("  requests          cost  ideal  access".into());
        lines.extend(accesses.iter().take(SHOWN).map(describe));
        if accesses.len() > SHOWN {
            lines.push(format!("  and {} more, with less waste", accesses.len() - SHOWN));
        }
        lines.push(accesses::verdict(accesses));
    }
    lines
}

fn describe(access: &Access) -> String {
    let Access { file, line, space, direction, requests, cost, ideal, source } = access;
    let (unit, kind) = (access.unit(), format!("{space} {direction}"));
    format!("  {requests:8} {cost:5.1} {unit:7} {ideal:6.1}  {kind:13}  {file}:{line}  {source}")
}

/// The total global memory sectors or local memory passes of a row, if it has any.
pub(super) fn total(row: &Row, unit: &str) -> Option<String> {
    let accesses = row.accesses.iter().flatten().filter(|access| access.unit() == unit);
    let total = accesses.map(|access| access.cost * access.requests as f64).reduce(|a, b| a + b)?;
    Some(format!("{total:.0}"))
}
