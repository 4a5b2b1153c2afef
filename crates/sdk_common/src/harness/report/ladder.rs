//! The report rows of a ladder. A ladder is a series of kernels that do the same job, from the
//! simplest to the fastest, and each of those kernels is a rung.

use std::fmt::Display;

use super::{Report, Row, Skipped};
use crate::harness::options::{LaterRungs, Options, Pick};
use crate::{Kind, Result};

impl Report {
    /// The heading for rows that time one launch.
    pub const KERNEL_ALONE: &str = "The kernel alone";
    /// The heading for rows that time several commands, but no transfer to or from the host.
    pub const ON_DEVICE: &str = "Data on the device";
    /// The heading for rows whose time includes the transfers.
    pub const FROM_HOST: &str = "From host memory and back";

    /// Adds the row of a ladder's rung, with its rate as a multiple of that of its section's first
    /// row. A rung that is [`Error::Unavailable`](crate::Error::Unavailable) is listed as skipped. The
    /// latest rung is the headline.
    ///
    /// # Errors
    ///
    /// Any other error in `outcome`.
    pub fn add_rung(&mut self, name: &str, outcome: Result<Row>) -> Result<()> {
        let Some(mut row) = self.unless_skipped(name, outcome)? else {
            return Ok(());
        };
        let with_gain = |row: Row, gain: f64| row.column("speed-up", gain, format!("{gain:.2}x"));
        if let Some(first) = self.results.iter_mut().find(|first| first.section == row.section)
            && let Some((own, firsts)) = row.bytes_per_second().zip(first.bytes_per_second())
        {
            (*first, row) = (with_gain(first.clone(), 1.0), with_gain(row, own / firsts));
        }
        self.add(row);
        self.set_headline(name);
        Ok(())
    }

    /// Makes the row of this `name` the one that `run-all` shows.
    pub fn set_headline(&mut self, name: &str) {
        self.results.iter_mut().for_each(|row| row.headline = row.name == name);
    }

    /// Says that `rungs`, a list such as "tiled and padded", are designed for a GPU. If the run is on a
    /// CPU, a note names those of them that ran.
    pub fn note_gpu_rungs(&mut self, rungs: &str) {
        self.gpu_rungs
            .extend(rungs.split(", ").flat_map(|part| part.split(" and ")).map(String::from));
    }

    pub(super) fn note_rungs_for_gpus(&mut self) {
        // A row's name may start with its job, as in `aos-to-soa-tiled`.
        let has_run = |rung: &&str| {
            self.results
                .iter()
                .any(|row| row.name == *rung || row.name.ends_with(&format!("-{rung}")))
        };
        let mut shown: Vec<&str> = Vec::new();
        for rung in self.gpu_rungs.iter().map(String::as_str).filter(has_run) {
            shown.extend((!shown.contains(&rung)).then_some(rung));
        }
        if !shown.is_empty()
            && self.about.drivers.first().is_some_and(|first| first.kind == Kind::Cpu)
        {
            self.note(format!(
                "Designed for a GPU, and timed here on a CPU: {}. --explain shows their memory accesses on a GPU.",
                shown.join(", ")
            ));
        }
    }
}

impl Options {
    /// For an engine: declares the `rungs` that it will run after a sample's own, and returns those
    /// that `--kernel` asks for, or else `default`. Returns `None` if `--kernel` names one of the
    /// sample's own rungs.
    ///
    /// If the sample's own rungs cannot run with the given options, `obstacle` is the reason.
    pub fn extend_ladder<Rung: Copy + Display>(
        &self,
        rungs: &[Rung],
        default: Pick<Rung>,
        obstacle: Option<&str>,
        report: &mut Report,
    ) -> Option<Pick<Rung>> {
        let names = rungs.iter().map(Rung::to_string).collect();
        self.later_rungs.get_or_init(|| LaterRungs { names, run_alone: obstacle.is_some() });
        if let (Some(reason), Err(_) | Ok(Pick::All)) = (obstacle, self.pick(rungs, Pick::All)) {
            report
                .skipped
                .push(Skipped { name: "the teaching kernels".into(), reason: reason.into() });
        }
        self.pick(rungs, default).ok()
    }
}
