//! `bench`: measures the device's limits (ceilings), each sample's kernels (ladders) and other
//! libraries (peers) in one run, and writes the results as JSON and as an HTML page.

mod chart;
mod page;
mod peers;
mod plan;
mod results;
mod sweep;
mod sweep_plan;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use structopt::StructOpt;

use crate::process::{BadInput, Run, eprint_line, print_line};
use crate::workspace::{CEILINGS, Programs, Source};
use plan::{Case, Scale, Work};
use results::{Entry, Results, Role, describe_change};

const LIMIT: Duration = Duration::from_secs(900);
const PIN_THREADS: &str = "POCL_AFFINITY";

#[derive(StructOpt)]
pub struct Bench {
    /// Also time the other libraries that are installed; needs Python with numpy
    #[structopt(long)]
    peers: bool,
    /// Where to write bench.json, bench.html, headline.svg and sweep.svg
    #[structopt(long, value_name = "DIR", default_value = "target/bench", parse(from_os_str))]
    out: PathBuf,
    /// Mark what has changed since this bench.json, which must not be the one in --out
    #[structopt(long, value_name = "FILE", parse(from_os_str))]
    baseline: Option<PathBuf>,
    /// Exit with 1 if anything of ours is slower than in the baseline, beyond the noise
    #[structopt(long, requires = "baseline")]
    fail_on_slower: bool,
    /// Kind of device (default: a GPU, else a CPU)
    #[structopt(long, value_name = "KIND", possible_values = &["cpu", "gpu"])]
    device: Option<String>,
    /// Run one part only
    #[structopt(long, value_name = "PART", possible_values = &["ceilings", "aes", "convolution", "whole-job", "layout", "sweep"])]
    only: Option<String>,
    /// Use tiny sizes: a check that the benchmark works, not a measurement
    #[structopt(long)]
    quick: bool,
    #[structopt(flatten)]
    source: Source,
}

impl Bench {
    pub fn run(&self) -> Result<()> {
        let baseline = self.read_baseline()?;
        fs::create_dir_all(&self.out)
            .map_err(|error| BadInput(format!("--out {}: {error}", self.out.display())))?;
        let programs =
            self.source.programs(&[CEILINGS, "aes_encrypt", "convolution", "soa_aos"])?;
        let devices = list_devices(&programs)?;
        let of_kind =
            |kind: &str| devices.iter().find(|device| device["kind"] == kind.to_uppercase());
        let kind =
            self.device.as_deref().unwrap_or(if of_kind("gpu").is_some() { "gpu" } else { "cpu" });
        let device = of_kind(kind)
            .with_context(|| format!("no OpenCL {kind} was found; try `cargo xtask doctor`"))?;
        let mut results = Results {
            schema: 1,
            device: device["name"].as_str().unwrap_or_default().into(),
            driver: device["driver"].as_str().unwrap_or_default().into(),
            entries: Vec::new(),
            absent: Vec::new(),
            failures: Vec::new(),
            cliffs: Vec::new(),
            errors: Vec::new(),
        };

        let scale = Scale { is_gpu: kind == "gpu", quick: self.quick };
        let is_wanted = |work: &Work| {
            self.only.as_deref().is_none_or(|only| {
                [only, "ceilings"].contains(&work.family()) || (only == "sweep" && work.is_swept())
            })
        };
        let mut works = Vec::new();
        let has_cpu_too = of_kind("cpu").is_some();
        let cases =
            scale.cases(has_cpu_too).into_iter().chain(sweep_plan::cases(scale, has_cpu_too));
        for case in &Vec::from_iter(cases.filter(|case| is_wanted(&case.work))) {
            measure(&programs, kind, case, &mut results)?;
            self.save(&mut results)?;
            if case.work.is_for_peers() && !works.contains(&case.work) {
                works.push(case.work.clone());
            }
        }
        if self.peers {
            works.extend(scale.file_works().into_iter().filter(is_wanted));
            peers::measure(
                &programs,
                kind,
                &device["limits"]["compute_units"],
                &works,
                &mut results,
                |results| self.save(results),
            )?;
        }
        if let Some(baseline) = &baseline {
            if baseline.device != results.device {
                print_line(format!("The baseline is from another device, {}.", baseline.device));
            }
            let compared = results.compare(baseline);
            if self.fail_on_slower {
                let losses = results.losses();
                results.failures.extend(losses);
                results.failures.extend(
                    (compared == 0).then(|| "the baseline has none of this run's work".into()),
                );
            }
        }

        self.save(&mut results)?;
        print_summary(&results);
        print_line(format!("Wrote {}", self.out.join("bench.html").display()));
        ensure!(results.failures.is_empty(), "{}", results.failures.join("\n"));
        Ok(())
    }

    /// Called after every result, so that a run which is cut short keeps what it has measured.
    fn save(&self, results: &mut Results) -> Result<()> {
        results.add_convolution_shares();
        results.add_sharing_shares();
        results.add_call_shares();
        results.cliffs = sweep::cliffs(results);
        fs::write(self.out.join("sweep.svg"), chart::side_by_side(&sweep::curves(results)))?;
        fs::write(self.out.join("bench.json"), serde_json::to_string_pretty(results)?)?;
        fs::write(self.out.join("bench.html"), page::render(results))?;
        Ok(fs::write(self.out.join("headline.svg"), chart::headline(results))?)
    }

    fn read_baseline(&self) -> Result<Option<Results>> {
        let output = self.out.join("bench.json");
        let is_output = |path: &PathBuf| same_file::is_same_file(path, &output).unwrap_or(false);
        ensure!(
            !self.baseline.as_ref().is_some_and(is_output),
            BadInput(format!(
                "this run would write over its baseline, {}; name another folder with --out",
                output.display()
            ))
        );
        let read =
            |path: &PathBuf| -> Result<Results> { Ok(serde_json::from_slice(&fs::read(path)?)?) };
        let baseline = self.baseline.as_ref().map(read).transpose();
        baseline.map_err(|error| {
            BadInput(format!("--baseline is not a readable bench.json: {error}")).into()
        })
    }
}

fn list_devices(programs: &Programs) -> Result<Vec<Value>> {
    let run = Run::of(Command::new(programs.path(CEILINGS)?).args(["--list", "--json"]), LIMIT)?;
    let listed = run.report["devices"].as_array().context(run.stderr)?;
    Ok(listed.iter().filter(|device| device["unusable"].is_null()).cloned().collect())
}

fn measure(programs: &Programs, kind: &str, case: &Case, results: &mut Results) -> Result<()> {
    let Case { work, program, args } = case;
    // A ladder includes the rung that `auto` chooses, so that need not run again.
    let is_done = |entry: &Entry| entry.work == *work && entry.operation.is_empty();
    if args.ends_with("--kernel auto") && !args.contains("--border") && results.autos().any(is_done)
    {
        return Ok(());
    }
    let line = format!("{program} {}", args.split_whitespace().collect::<Vec<_>>().join(" "));
    eprint_line(format!("Running {line}"));
    let mut command = programs.verified_run(program)?;
    command.args(["--tuning", "none", "--device", kind]).args(args.split_whitespace());
    // Linux often wakes two of PoCL's threads on one core, which doubles a short kernel's time.
    if kind == "cpu" && std::env::var_os(PIN_THREADS).is_none() {
        command.env(PIN_THREADS, "1");
    }
    let run = Run::of(&mut command, LIMIT)?;
    match run.verdict() {
        "passed" => {
            results.entries.extend(run.rows().iter().filter_map(|row| entry(case, kind, row)))
        }
        // The options are valid, so exit code 2 means that the size is too large for the device.
        verdict if verdict == "skipped" || run.code() == Some(2) => {
            results.absent.push(format!("{line}: {}", run.reason()));
        }
        _ => results.failures.push(format!("{line}: {}", run.reason())),
    }
    Ok(())
}

/// The entry for a row of a sample's report, if the case is about that row.
fn entry(Case { work, args, .. }: &Case, kind: &str, row: &Value) -> Option<Entry> {
    let name = row["name"].as_str().filter(|_| row["verified"] == true)?;
    let last_word = args.split_whitespace().last()?;
    let (operation, name, is_auto) = match work {
        Work::Aes { .. }
            if ["one-cpu", "in-turn", "shared", "alone", "together"].contains(&name) =>
        {
            return None;
        }
        Work::AesFromHost { .. } => match name {
            "together" => ("", "--device all".into(), true),
            "alone" => ("", format!("{} alone", row["params"]["kernel"].as_str()?), false),
            _ => return None,
        },
        Work::Layout { .. } | Work::Records { .. } => {
            let (operation, rung) = name.rsplit_once('-')?;
            (operation, rung.into(), rung == kind)
        }
        Work::AesCall { .. } | Work::LayoutCall { .. } => match name {
            "host-copy" => (name, name.into(), false),
            _ => (name, "slices".into(), true),
        },
        Work::ConvolutionCall { .. } if last_word == "cpu" => {
            ("", format!("{name}, CPU device"), false)
        }
        Work::ConvolutionCall { .. } => ("", name.into(), name == "slices"),
        Work::Convolution { .. } if args.contains("--border") => {
            ("with a border", name.into(), true)
        }
        Work::Convolution { .. } => {
            ("", name.into(), row["headline"] == true && ["all", "auto"].contains(&last_word))
        }
        Work::Ceilings { .. } => ("", name.into(), false),
        _ => ("", name.into(), row["headline"] == true),
    };
    Some(Entry {
        work: work.clone(),
        operation: operation.into(),
        name,
        role: if is_auto { Role::Auto } else { Role::Rung },
        on_host: false,
        seconds: row["seconds"].as_f64()?,
        min_seconds: row["min_seconds"].as_f64()?,
        bytes: row["bytes"].as_f64()?,
        flops: row["flops"].as_f64(),
        share_of_ceiling: row["metrics"]["share_of_copy"].as_f64(),
        file_bytes: None,
        change: None,
    })
}

fn print_summary(results: &Results) {
    print_line(format!("\n{} ({})", results.device, results.driver));
    for entry in results
        .entries
        .iter()
        .filter(|e| e.role == Role::Auto || e.work.family() == "ceilings" || e.change.is_some())
    {
        let mut line = format!(
            "{:44} {:12} {:9.3} ms {:>15}",
            entry.title(),
            entry.name,
            1e3 * entry.seconds,
            entry.rate()
        );
        line.extend(entry.share_of_ceiling.map(|share| format!(" {:4.0}%", 100.0 * share)));
        let peer = results.fastest(entry, Role::Peer).filter(|_| entry.role == Role::Auto);
        line.extend(
            peer.map(|peer| format!("  {:.2}x {}", peer.seconds / entry.seconds, peer.name)),
        );
        line.extend(entry.change.map(|ratio| format!("  [{}]", describe_change(ratio))));
        print_line(line);
    }
    results.cliffs.iter().for_each(|cliff| print_line(format!("Flagged: {cliff}")));
    results
        .errors
        .iter()
        .for_each(|errors| print_line(format!("Largest relative errors: {errors}")));
    results.absent.iter().for_each(|note| print_line(format!("Not run: {note}")));
}
