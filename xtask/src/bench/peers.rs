//! Running the scripts in `xtask/peers`. They are embedded, so a prebuilt `xtask` has them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::plan::Work;
use super::results::{Entry, Results};
use crate::workspace::Programs;

const SCRIPTS: [(&str, &str); 9] = [
    ("streams.cu", include_str!("../../peers/streams.cu")),
    ("main.py", include_str!("../../peers/main.py")),
    ("harness.py", include_str!("../../peers/harness.py")),
    ("aes_peers.py", include_str!("../../peers/aes_peers.py")),
    ("convolution_peers.py", include_str!("../../peers/convolution_peers.py")),
    ("halide_peer.py", include_str!("../../peers/halide_peer.py")),
    ("call_peers.py", include_str!("../../peers/call_peers.py")),
    ("whole_job_peers.py", include_str!("../../peers/whole_job_peers.py")),
    ("layout_peers.py", include_str!("../../peers/layout_peers.py")),
];

/// A line that the scripts print.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Message {
    Entry(Entry),
    Absent(String),
    Failure(String),
    Errors(String),
}

pub fn measure(
    programs: &Programs,
    kind: &str,
    threads: &Value,
    works: &[Work],
    results: &mut Results,
    save: impl Fn(&mut Results) -> Result<()>,
) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (name, text) in SCRIPTS {
        fs::write(folder.path().join(name), text)?;
    }
    let bin_dir = programs.path("aes_encrypt")?.parent();
    let job = json!({"device": kind, "threads": threads, "bin_dir": bin_dir, "works": works});
    let python = std::env::var_os("PYTHON")
        .unwrap_or(if cfg!(windows) { "python" } else { "python3" }.into());
    let mut command = Command::new(python);
    command.arg(folder.path().join("main.py")).arg(job.to_string()).stdout(Stdio::piped());
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            results
                .absent
                .push(format!("the peers: cannot run Python ({error}); set PYTHON to its path"));
            return Ok(());
        }
    };

    let lines = BufReader::new(child.stdout.take().context("Python has no stdout")?).lines();
    for line in lines.map_while(Result::ok).filter(|line| line.starts_with('{')) {
        match serde_json::from_str(&line)
            .with_context(|| format!("a peer script printed {line}"))?
        {
            Message::Entry(mut entry) => {
                // A peer's rate is computed from the same counts as ours.
                if let Some(ours) = results.entries.iter().find(|ours| ours.rivals(&entry)) {
                    (entry.bytes, entry.flops) = (ours.bytes, ours.flops);
                    entry.share_of_ceiling =
                        ours.share_of_ceiling.map(|share| share * ours.seconds / entry.seconds);
                }
                results.entries.push(entry);
            }
            Message::Absent(note) if results.absent.contains(&note) => {}
            Message::Absent(note) => results.absent.push(note),
            Message::Errors(note) => results.errors.push(note),
            Message::Failure(note) => results.failures.push(note),
        }
        save(results)?;
    }
    let status = child.wait()?;
    if !status.success() {
        results.failures.push(format!("the peer scripts stopped with {status}"));
    }
    Ok(())
}
