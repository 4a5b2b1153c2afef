//! What earlier releases offered and the samples no longer use. It all keeps working.
#![allow(deprecated)]

use std::ops::ControlFlow;
use std::process::ExitCode;

use serde_json::Value;
use structopt::StructOpt;

use crate::{Options, Report, Result, Row, cli};

/// Parses the command line into `Cli`, which must flatten [`Options`]. Breaks with an exit code
/// when there is nothing left to do. Usage errors pass through [`hide_hex`].
#[deprecated(since = "0.1.2", note = "use `start`, or `start_redacted` if an option is secret")]
pub fn parse<Cli: StructOpt>() -> ControlFlow<ExitCode, Cli> {
    cli::parse(hide_hex).map_continue(|(cli, _)| cli)
}

/// [`start_redacted`](crate::start_redacted) under its earlier name.
#[deprecated(since = "0.1.3", note = "use `start_redacted`")]
pub fn start_censored<Cli: StructOpt>(
    sample: &'static str,
    redact: fn(&str) -> String,
    run: impl Fn(&Cli, &mut Report) -> Result<()>,
) -> ExitCode {
    cli::start_redacted(sample, redact, run)
}

/// Hides every run of 16 or more hex digits.
#[deprecated(since = "0.1.2", note = "what is secret is for each program to say")]
pub fn hide_hex(text: &str) -> String {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_hexdigit() == b.is_ascii_hexdigit());
    let hidden = |run: &[u8]| run.len() >= 16 && run[0].is_ascii_hexdigit();
    runs.map(|run| if hidden(run) { "<hex digits>".into() } else { String::from_utf8_lossy(run) })
        .collect()
}

impl Options {
    /// Whether `--device` was given.
    #[deprecated(since = "0.1.2", note = "use `device_kind`")]
    pub fn names_a_kind(&self) -> bool {
        self.device_kind().is_some()
    }
}

impl Row {
    /// Adds a derived figure, which gets a column. The table shows a name that starts with
    /// `share` as a percentage, and one that starts with `speed_up` as a factor.
    #[deprecated(since = "0.1.2", note = "use `column`, which takes the text to show")]
    pub fn metric(self, name: &str, value: impl Into<Value>) -> Self {
        let value = value.into();
        let text = match value.as_f64() {
            Some(share) if name.starts_with("share") => format!("{:.0}%", 100.0 * share),
            Some(factor) if name.starts_with("speed_up") => format!("{factor:.2}x"),
            _ if value.is_null() => String::new(),
            _ => value.as_str().map_or_else(|| value.to_string(), String::from),
        };
        let heading = name.replace("speed_up", "speed-up").replace('_', " ");
        self.with_column(name.into(), heading, value, text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn released_calls_keep_their_results() {
        assert_eq!(hide_hex("a 00112233445566778899 b"), "a <hex digits> b");
        assert!(Options::from_iter(["demo", "--device", "cpu"]).names_a_kind());

        let ((), timing) = crate::timing::stopwatch(|| Ok(())).unwrap();
        let row = Row::new("row", "device", timing, 4).metric("share_of_x", 0.5);
        let row = row.metric("speed_up", 2.0).metric("Odd-name", 3);
        let expected = serde_json::json!({"share_of_x": 0.5, "speed_up": 2.0, "Odd-name": 3});
        assert_eq!(serde_json::json!(row)["metrics"], expected);
        let shown: Vec<_> = row.columns.iter().map(|(a, b)| format!("{a}={b}")).collect();
        assert_eq!(shown, ["share of x=50%", "speed-up=2.00x", "Odd-name=3"]);
    }
}
