//! `tune`: each sample's `--tune`, at the sizes that its manifest lists.

use std::time::Duration;

use anyhow::{Result, ensure};
use structopt::StructOpt;

use crate::manifest::Listed;
use crate::process::{Run, print_line};
use crate::workspace::{Extra, Source, Workspace};
use crate::{loader, signals};

const LIMIT: Duration = Duration::from_secs(900);

#[derive(StructOpt)]
pub struct Tune {
    #[structopt(flatten)]
    source: Source,
    #[structopt(flatten)]
    extra: Extra,
}

impl Tune {
    pub fn run(&self) -> Result<()> {
        let (names, workspace) = (self.source.sample_names()?, Workspace::find().ok());
        if !self.source.is_prebuilt() {
            loader::require_wanted_gpu(&self.extra)?;
        }
        let programs = self.source.programs(&names)?;
        signals::defer()?;
        let (mut tuned, mut failed, mut file) = (0, 0, None);
        for sample in &names {
            for args in
                Listed::of(sample, workspace.as_ref().map(|workspace| &*workspace.samples))?.tune
            {
                print_line(format!("{sample} --tune {args}"));
                let mut command = programs.verified_run(sample)?;
                command.arg("--tune").args(args.split_whitespace()).args(&self.extra.args);
                let run = Run::of(&mut command, LIMIT)?;
                for note in run.notes() {
                    let (finding, saved_in) = note.split_once(" Saved in ").unwrap_or((note, ""));
                    print_line(format!("  {finding}"));
                    file = file.or((!saved_in.is_empty()).then(|| saved_in.to_owned()));
                }
                match run.verdict() {
                    "passed" => tuned += 1,
                    verdict => {
                        failed += usize::from(verdict == "failed");
                        print_line(format!("  {verdict}: {}", run.reason()));
                    }
                }
            }
        }
        print_line(file.map_or("Nothing was saved.".into(), |file| format!("Saved in {file}")));
        ensure!(failed == 0, "{failed} run(s) failed");
        ensure!(tuned > 0, "nothing was tuned");
        Ok(())
    }
}
