//! `bench.html`: one page that needs no other file.

use super::results::{Entry, Results, Role, describe_change};
use super::{chart, sweep};
use crate::markup::escape;

const STYLE: &str = "
body { font: 15px/1.45 sans-serif; color: #222; background: white; max-width: 900px; margin: 2em auto; padding: 0 1em }
svg { max-width: 100% }
table { border-collapse: collapse; width: 100%; table-layout: fixed }
th { text-align: left; padding-top: 1em }
td { padding: 1px 8px 1px 0; white-space: nowrap; font-size: 14px; font-variant-numeric: tabular-nums }
td:nth-child(n+3) { text-align: right }
div { height: 14px; min-width: 1px }
.auto { background: #0b6bcb } .rung { background: #9cc3ea } .peer { background: #d9730d }
mark { background: #ffe8a3 }";

pub fn render(results: &Results) -> String {
    let device = escape(&results.device);
    let mut page = format!(
        "<!doctype html>\n<html lang='en'><meta charset='utf-8'><title>Benchmark: {device}</title>\n\
         <style>{STYLE}</style>\n<h1>{device}</h1>\n<p>{}. Each time is the median of runs on random data, \
         and each result was verified. Dark blue is the rung that <code>auto</code> chooses, light blue \
         is another of ours, and orange is another library.</p>\n",
        escape(&results.driver)
    );
    page += &list("Failures", &results.failures);
    let changes = results
        .entries
        .iter()
        .filter_map(|e| Some(format!("{}, {}: {}", e.title(), e.name, describe_change(e.change?))));
    page += &list("Changes from the baseline, beyond the noise", &changes.collect::<Vec<_>>());
    if results.entries.iter().any(|entry| entry.role == Role::Peer) {
        page += &format!("<h2>Against other libraries</h2>\n{}", chart::headline(results));
    }
    page += &format!("<h2>The sweep</h2>\n{}", chart::side_by_side(&sweep::curves(results)));
    page += &list("Points behind a peer, or over twice their floor", &results.cliffs);
    page += &list("Largest relative errors", &results.errors);

    page += "<h2>Share of the ceiling</h2>\n<p>The least time that the measured copy and multiply-add rates \
             allow, over ours. Reading alone is faster than a copy, and the FFT does fewer operations than \
             the direct sum, so both can pass 100%.</p>\n";
    let shares = results.autos().filter_map(|entry| {
        let share = entry.share_of_ceiling?;
        Some(row(
            &entry.title(),
            entry,
            share / 1.2,
            [format!("{:.0}%", 100.0 * share), escape(&entry.name)],
        ))
    });
    page += &table(40, shares.collect());

    page += "<h2>Ladders</h2>\n<p>A longer bar is faster.</p>\n";
    let mut rows = String::new();
    for (index, first) in results.entries.iter().enumerate() {
        if results.entries[..index].iter().any(|earlier| earlier.rivals(first)) {
            continue;
        }
        let group = || results.entries.iter().filter(|entry| entry.rivals(first));
        let fastest = group().fold(f64::MAX, |least, entry| entry.seconds.min(least));
        rows += &format!("<tr><th colspan='5'>{}</th></tr>\n", escape(&first.title()));
        rows.extend(group().map(|entry| {
            // The ceilings measure different things, so the lengths of their bars cannot be compared.
            let length =
                if first.work.family() == "ceilings" { 0.0 } else { fastest / entry.seconds };
            row(
                &entry.name,
                entry,
                length,
                [format!("{:.3} ms", 1e3 * entry.seconds), entry.rate()],
            )
        }));
    }
    page + &table(24, rows) + &list("Not run", &results.absent) + "</html>\n"
}

fn table(label_percent: u32, rows: String) -> String {
    format!(
        "<table><col style='width:{label_percent}%'><col><col style='width:12%'><col style='width:16%'><col style='width:12%'>\n{rows}</table>\n"
    )
}

fn row(label: &str, entry: &Entry, length: f64, [first, second]: [String; 2]) -> String {
    let class = match entry.role {
        Role::Auto => "auto",
        Role::Rung => "rung",
        Role::Peer => "peer",
    };
    let bar = format!("<div class='{class}' style='width:{:.1}%'></div>", 100.0 * length.min(1.0));
    let bar = if length > 0.0 { &*bar } else { "" };
    let change = entry
        .change
        .map(|ratio| format!("<mark>{}</mark>", describe_change(ratio)))
        .unwrap_or_default();
    format!(
        "<tr><td>{}</td><td>{bar}</td><td>{first}</td><td>{second}</td><td>{change}</td></tr>\n",
        escape(label)
    )
}

fn list(title: &str, items: &[String]) -> String {
    let lines: String = items.iter().map(|item| format!("<li>{}</li>\n", escape(item))).collect();
    if items.is_empty() { lines } else { format!("<h2>{title}</h2>\n<ul>{lines}</ul>\n") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let name = || "<script>&".to_owned();
        let results = Results {
            schema: 1,
            device: name(),
            driver: name(),
            entries: Vec::new(),
            absent: vec![name()],
            failures: vec![name()],
            cliffs: vec![name()],
            errors: vec![name()],
        };
        for text in [render(&results), chart::headline(&results)] {
            assert!(text.contains("&lt;script&gt;&amp;") && !text.contains("<script"));
        }
    }
}
