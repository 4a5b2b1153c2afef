//! All the cases together: as text for a bug report, as JSON, and as JUnit XML.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::outcome::Outcome;
use crate::markup::escape;

#[derive(Serialize)]
pub struct Summary {
    schema: u32,
    status: &'static str,
    pub passed: usize,
    pub failed: usize,
    skipped: usize,
    seconds: f64,
    cases: Vec<Outcome>,
}

impl Summary {
    pub fn of(cases: Vec<Outcome>, time: Duration) -> Self {
        let [passed, failed, skipped] = counts(cases.iter());
        let status = if failed == 0 && passed > 0 { "passed" } else { "failed" };
        Self { schema: 1, status, passed, failed, skipped, seconds: time.as_secs_f64(), cases }
    }

    pub fn text(&self) -> String {
        let sections = [self.machine(), self.table(), self.soaks(), self.skips(), self.failures()];
        let sections = sections.into_iter().filter(|lines| !lines.is_empty());
        let Self { passed, failed, skipped, seconds, .. } = self;
        let text: String = sections.map(|lines| lines.join("\n") + "\n\n").collect();
        format!("\n{text}{passed} passed, {failed} failed, {skipped} skipped, in {seconds:.0} s")
    }

    /// The version, the system and the drivers, as the samples reported them.
    fn machine(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for report in self.cases.iter().map(|case| &case.report).filter(|report| report.is_object())
        {
            lines.push(format!(
                "OpenCL samples {} on {}",
                text(&report["version"]),
                text(&report["system"])
            ));
            let drivers = report["drivers"].as_array().into_iter().flatten();
            lines.extend(
                drivers.map(|one| format!("{}: {}", text(&one["device"]), text(&one["driver"]))),
            );
            if report["cpu_fallback"] == true {
                lines.push("No GPU was found. To check a card, add `-- --device gpu`.".into());
            }
        }
        distinct(lines)
    }

    fn table(&self) -> Vec<String> {
        let mut lines = vec![format!("{:16} passed  failed  skipped", "sample")];
        for sample in distinct(self.cases.iter().map(|outcome| outcome.case.sample.clone())) {
            let [passed, failed, skipped] =
                counts(self.cases.iter().filter(|o| o.case.sample == sample));
            lines.push(format!("{sample:16} {passed:6}  {failed:6}  {skipped:7}"));
        }
        lines
    }

    fn soaks(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for outcome in &self.cases {
            let rows = outcome.report["results"].as_array().into_iter().flatten();
            let rows: Vec<_> = rows.filter(|row| row["soak"].is_object()).collect();
            let total =
                |key: &str| rows.iter().filter_map(|row| row["soak"][key].as_u64()).sum::<u64>();
            let (sample, launches, failures) =
                (&outcome.case.sample, total("launches"), total("failures"));
            let mut line = format!("Soaked {sample}: {launches} launches, {failures} wrong");
            for (name, soak) in rows.iter().map(|row| (text(&row["name"]), &row["soak"])) {
                line.extend(
                    soak["first_bad_launch"]
                        .as_u64()
                        .map(|first| format!("; {name} first at launch {first}")),
                );
                let sag = soak["late_rate"].as_f64().filter(|_| soak["sagged"] == true);
                line.extend(sag.map(|rate| format!("; {name} sagged to {:.0}%", 100.0 * rate)));
            }
            lines.extend((!rows.is_empty()).then_some(line));
        }
        lines
    }

    fn skips(&self) -> Vec<String> {
        let skipped = self.cases.iter().filter(|outcome| outcome.status == "skipped");
        distinct(skipped.map(|o| {
            format!("Skipped in {}: {}", o.case.sample, o.reason.as_deref().unwrap_or(""))
        }))
    }

    fn failures(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for outcome in self.cases.iter().filter(|outcome| outcome.status == "failed") {
            lines.push(format!("{}: {}", outcome.label().to_uppercase(), outcome.name()));
            let details = outcome.reason.iter().flat_map(|reason| reason.lines().take(12));
            lines.extend(details.map(|line| format!("  {line}")));
            lines.extend(
                outcome.command.iter().map(|command| format!("  The command was: {command}")),
            );
        }
        lines
    }

    pub fn junit(&self) -> String {
        let Self { failed, skipped, seconds, cases, .. } = self;
        let mut xml = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"qualify\" tests=\"{}\" \
             failures=\"{failed}\" errors=\"0\" skipped=\"{skipped}\" time=\"{seconds:.3}\">\n",
            cases.len()
        );
        for outcome in cases {
            let [reason, command] = [&outcome.reason, &outcome.command]
                .map(|text| escape(text.as_deref().unwrap_or("")));
            let inner = match outcome.fault {
                Some(fault) => {
                    format!("<failure type=\"{fault}\" message=\"{reason}\">{command}</failure>")
                }
                None if outcome.status == "skipped" => format!("<skipped message=\"{reason}\"/>"),
                None => String::new(),
            };
            let (sample, name, time) =
                (escape(&outcome.case.sample), escape(&outcome.name()), outcome.seconds);
            xml += &format!(
                "<testcase classname=\"{sample}\" name=\"{name}\" time=\"{time:.3}\">{inner}</testcase>\n"
            );
        }
        xml + &format!(
            "<system-out>{}</system-out>\n</testsuite>\n",
            escape(&self.machine().join("\n"))
        )
    }
}

fn counts<'a>(cases: impl Iterator<Item = &'a Outcome> + Clone) -> [usize; 3] {
    ["passed", "failed", "skipped"]
        .map(|status| cases.clone().filter(|case| case.status == status).count())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or("unknown")
}

/// The lines without duplicates, in their original order.
fn distinct(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    lines.into_iter().filter(|line| seen.insert(line.clone())).collect()
}
