//! Formats the report as a table.

use serde_json::Value;

use super::{Report, Row, Status, explanation};

pub(super) fn render(report: &Report) -> String {
    let mut lines = Vec::new();
    if let Some(first) = report.results.first() {
        let rows = &report.results;
        let mut facts: Vec<_> = (first.params.iter())
            .filter(|(name, _)| is_shared(rows, name))
            .map(|(name, value)| format!("{} {}", title(name), plain(value)))
            .collect();
        facts.extend((!report.is_tool).then(|| format!("seed {}", report.seed)));
        let one_device = rows.iter().all(|row| row.device == first.device);
        let place = if one_device { format!(" on {}", first.device) } else { String::new() };
        lines.extend([format!("{}{place}", report.sample), report.about.to_string()]);
        lines.extend([facts.join(", "), String::new()]);
        for section in rows.chunk_by(|a, b| a.section == b.section) {
            lines.extend(section[0].section.map(String::from));
            lines.extend(table(section, rows, !one_device));
            lines.push(String::new());
        }

        for alike in report.skipped.chunk_by(|a, b| a.reason == b.reason) {
            let names = Vec::from_iter(alike.iter().map(|skipped| &*skipped.name));
            lines.push(format!("Skipped {}: {}.", names.join(", "), alike[0].reason));
        }
        if report.cpu_fallback {
            lines.push("No GPU was found, so this ran on the CPU.".into());
        }
        if !report.optimised
            && rows.iter().any(|row| row.timing.host_clock && row.seconds().is_some())
        {
            lines.push("Host timings are unoptimised in this debug build; use --release.".into());
        }
    }
    let notes = report.notes.iter().enumerate();
    lines.extend(notes.filter(|(i, _)| !report.warnings.contains(i)).map(|(_, note)| note.clone()));
    if let Some(t) = report.timing {
        let [setup, build, transfer, kernel, wall] =
            [t.setup, t.build, t.transfer, t.kernel, t.wall].map(time);
        lines.push(format!(
            "Times: set-up {setup}, build {build}, transfer {transfer}, kernel {kernel}, wall {wall}"
        ));
    }
    match report.status {
        _ if report.results.is_empty() => {}
        Status::Passed => lines.push("Passed.".into()),
        Status::Failed => lines.push("FAILED.".into()),
        Status::Unverified => lines.push("Not verified; add -e to check the result.".into()),
        Status::Skipped => {}
    }
    if report.options.explain && !report.results.is_empty() {
        lines.extend(explanation::render(report));
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// A parameter with the same value in every row goes above the table. The others get columns.
fn is_shared(rows: &[Row], name: &str) -> bool {
    rows.iter().all(|row| row.params.get(name) == rows[0].params.get(name))
}

/// A heading, whether the cells are text rather than numbers, and a cell for each row.
type Column = (String, bool, Vec<String>);

/// The lines for `rows`, which are one section of `all_rows`.
fn table(rows: &[Row], all_rows: &[Row], show_device: bool) -> Vec<String> {
    let mut columns: Vec<Column> = Vec::new();
    let mut add = |heading: &str, is_text, cell: &dyn Fn(&Row) -> Option<String>| {
        let cells: Vec<_> = rows.iter().map(cell).collect();
        if cells.iter().any(Option::is_some) && columns.iter().all(|c| c.0 != title(heading)) {
            let cells = cells.into_iter().map(Option::unwrap_or_default).collect();
            columns.push((title(heading), is_text, cells));
        }
    };
    // A wrong result has no speed worth showing.
    let rate = |row: &Row, count: u64| Some(figure(count as f64 / row.seconds()? / 1e9));

    add("name", true, &|row| Some(row.name.clone()));
    for name in
        rows.iter().flat_map(|row| row.params.keys()).filter(|name| !is_shared(all_rows, name))
    {
        add(name, false, &|row| row.params.get(name).map(plain).filter(|text| *text != row.name));
    }
    add("time", false, &|row| row.seconds().map(time));
    add("GB/s", false, &|row| rate(row, row.bytes));
    add("GFLOP/s", false, &|row| rate(row, row.flops?));
    if let Some(first) = rows.iter().find_map(|row| row.work.as_ref()) {
        let millions = |row: &Row| rate(row, 1000 * row.work.as_ref()?.count);
        add(&format!("M {}/s", first.unit), false, &millions);
    }
    for (heading, _) in rows.iter().flat_map(|row| &row.columns) {
        add(heading, false, &|row| {
            let (_, text) = row.columns.iter().find(|(other, _)| other == heading)?;
            row.seconds().map(|_| text.clone())
        });
    }
    for unit in ["sectors", "passes"] {
        add(unit, false, &|row| explanation::total(row, unit));
    }
    add("result", true, &|row| {
        Some(
            if row.verified? {
                "ok"
            } else if row.has_fault {
                "FAULT"
            } else {
                "WRONG"
            }
            .into(),
        )
    });
    add("device", true, &|row| (show_device && row.parts.is_empty()).then(|| row.device.clone()));

    let line = |cell: &dyn Fn(&Column) -> &String| -> String {
        let padded = columns.iter().map(|column @ (heading, is_text, cells)| {
            let width = cells.iter().chain([heading]).map(|c| c.chars().count()).max().unwrap_or(0);
            let cell = cell(column);
            if *is_text { format!("{cell:width$}  ") } else { format!("{cell:>width$}  ") }
        });
        padded.collect()
    };
    let mut lines = vec![line(&|column| &column.0)];
    for (index, row) in rows.iter().enumerate() {
        lines.push(line(&|column| &column.2[index]));
        let is_divided = row.parts.iter().any(|part| part.share != 1.0);
        lines.extend(row.parts.iter().map(|part| {
            let busy = part.seconds.filter(|_| row.seconds().is_some());
            let busy = busy.map(|seconds| format!(", in {}", time(seconds))).unwrap_or_default();
            let share =
                if is_divided { format!("{:.1}%", 100.0 * part.share) } else { "all".into() };
            format!("  {share} of the input{busy}, on {}", part.device)
        }));
    }
    lines
}

fn title(name: &str) -> String {
    name.replace('_', " ")
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn time(seconds: f64) -> String {
    match seconds {
        ..1e-3 => format!("{} us", figure(seconds * 1e6)),
        ..1.0 => format!("{} ms", figure(seconds * 1e3)),
        _ => format!("{} s", figure(seconds)),
    }
}

/// About three significant digits.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0, 0.1, 0.01, 0.001]
        .iter()
        .filter(|&&step| value > 0.0 && value < step)
        .count();
    format!("{value:.decimals$}")
}
