//! `check-kernels`: what can be learnt about the kernels without the hardware. Oclgrind runs them,
//! and other vendors' compilers build them.

mod compilers;
mod gathers;
mod oclgrind;
mod sample;

use anyhow::{Result, ensure};
use structopt::StructOpt;

use crate::process::{BadInput, print_line};
use crate::setup;
use crate::workspace::{Source, Workspace};
use sample::Sample;

#[derive(StructOpt)]
pub struct CheckKernels {
    /// Check one sample only
    #[structopt(name = "SAMPLE")]
    only: Option<String>,
    #[structopt(flatten)]
    source: Source,
}

/// Prints each check's outcome, and counts them.
#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Tally {
    fn record(&mut self, subject: &str, fault: Option<String>) {
        match fault {
            None => {
                self.passed += 1;
                print_line(format!("clean    {subject}"));
            }
            Some(fault) => {
                self.failed += 1;
                print_line(format!("FAULT    {subject}\n{fault}"));
            }
        }
    }

    fn skip(&mut self, subject: &str, why: &str) {
        self.skipped += 1;
        print_line(format!("skipped  {subject}: {why}"));
    }
}

impl CheckKernels {
    pub fn run(&self) -> Result<()> {
        ensure!(
            setup::on_path("oclgrind"),
            "Oclgrind is missing; {}",
            setup::advice(&[setup::Part::Simulator])
        );
        let mut workspace = Workspace::find()?;
        let choices =
            format!("there is no such sample; choose from {}", workspace.names().join(", "));
        workspace
            .samples
            .retain(|sample| self.only.as_ref().is_none_or(|only| *sample.name == *only));
        ensure!(!workspace.samples.is_empty(), BadInput(choices));

        let programs = self.source.programs(&workspace.names())?;
        let compilers = compilers::find();
        let mut tally = Tally::default();
        for name in workspace.names() {
            let sample = Sample::new(name, &programs, &workspace)?;
            oclgrind::check(&sample, &mut tally)?;
            compilers::check(&sample, &compilers, &mut tally)?;
            gathers::check(&sample, &mut tally)?;
        }
        let Tally { passed, failed, skipped } = tally;
        print_line(format!("{passed} passed, {failed} failed, {skipped} skipped"));
        ensure!(failed == 0, "{failed} check(s) found faults");
        Ok(())
    }
}
