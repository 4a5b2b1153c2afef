//! `sweep`: how each layout's bandwidth changes with the size of a record.

use std::io::Write;
use std::path::PathBuf;

use crate::{Layout, Orchard, Rung};
use sdk_common::{Compiler, Error, Options, Pick, Report, Result, count_up_to, files};
use structopt::StructOpt;

use super::chart::{self, Curve};
use crate::benchmark::trial::{LAYOUTS, MAX_ELEMENTS, Measured, Trial, Work};
use crate::benchmark::{trial, verdict};

const SIZES: [usize; 8] = [1, 2, 4, 8, 16, 64, 256, 1024];

#[derive(Debug, StructOpt)]
pub struct Sweep {
    /// The total number of apples (fields), which is the same for every tree (record) size
    #[structopt(long, value_name = "N", default_value = "16777216")]
    #[structopt(parse(try_from_str = count_up_to::<MAX_ELEMENTS>))]
    total: usize,
    /// How many apples of each tree the sums read. With this option, the conversions are timed too
    /// (default: all)
    #[structopt(long, value_name = "N", parse(try_from_str = count_up_to::<1024>))]
    touch: Option<usize>,
    /// Draw the bandwidths in an SVG file
    #[structopt(long, value_name = "FILE.svg", parse(from_os_str))]
    plot: Option<PathBuf>,
}

impl Sweep {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        if self
            .plot
            .as_ref()
            .is_some_and(|path| path.extension().is_some_and(|e| !e.eq_ignore_ascii_case("svg")))
        {
            return Err(Error::Input("--plot writes SVG; give a name that ends in .svg".into()));
        }
        if let Some(plot) = &self.plot {
            report.claim(files::Use::Write, "--plot", plot)?;
        }
        let file = self.plot.as_deref().map(files::Output::create).transpose()?;
        let sizes = self.touch.unwrap_or(1)..=self.total;
        let sizes: Vec<_> = SIZES.into_iter().filter(|apples| sizes.contains(apples)).collect();
        if sizes.is_empty() {
            return Err(Error::Input("--total is too small for a tree of that many apples".into()));
        }

        let (rungs, device) = (
            trial::rungs(options.pick(Rung::ALL, Pick::Auto)?, Rung::ALL),
            options.device(report)?,
        );
        let (queue, mut trials) = (device.open()?, Vec::new());
        for apples in sizes {
            let mut trial = Trial::new(
                compiler,
                &device,
                &queue,
                Orchard { trees: self.total / apples, apples },
            )?;
            let sums = LAYOUTS.map(|layout| Work::Sum(layout, self.touch.unwrap_or(apples)));
            trial.add(compiler, &sums, &rungs)?;
            if self.touch.is_some() {
                trial.add(compiler, &[Work::Convert(Layout::Aos)], &[None])?;
            }
            trials.push((apples, trial));
        }
        if compiler.dump(report)? {
            return Ok(());
        }

        let (mut curves, mut paybacks, mut all_right) = (Vec::new(), Vec::new(), true);
        for (apples, trial) in trials {
            let results = trial.run(options.seed(), &report.meter(), None)?;
            if self.touch.is_some() {
                let sentence = verdict::sentences(&results, apples).pop();
                sentence.into_iter().for_each(|sentence| report.note(sentence));
                paybacks.extend(payback(&results).map(|passes| (apples as f64, passes)));
            }
            for result in results {
                match result.row.bytes_per_second() {
                    Some(rate) => {
                        add_point(&mut curves, &result, &rungs, (apples as f64, rate / 1e9))
                    }
                    None => all_right = false,
                }
                report.add(result.row);
            }
        }
        let Some(mut file) = file.filter(|_| all_right) else {
            return Ok(());
        };
        let subject =
            self.touch.map_or("records".into(), |touch| format!("{touch} of a record's fields"));
        let svg = chart::draw(&format!("Summing {subject} on {}", device.name), &curves, &paybacks);
        let written =
            svg.map_err(std::io::Error::other).and_then(|svg| file.write_all(svg.as_bytes()));
        written.map_err(Error::io("write the plot"))?;
        file.commit()
    }
}

/// The number of sums after which converting to SoA saves time, if it ever does. It is computed from
/// the last rung's sums.
fn payback(results: &[Measured]) -> Option<f64> {
    let (aos, soa, _) = verdict::pairs(results).pop()?;
    verdict::winner(results, aos, soa).filter(|winner| winner.layout == Layout::Soa)?.passes
}

/// A result is plotted on its rung's curve if the user asked for that rung, and on the curve of
/// `auto` if `auto` chose the rung.
fn add_point(
    curves: &mut Vec<Curve>,
    result: &Measured,
    rungs: &[Option<Rung>],
    point: (f64, f64),
) {
    let is_own = |rung: &Option<Rung>| rung.map_or(result.is_auto, |rung| rung == result.rung);
    let sums = match result.work {
        Work::Copy => vec![None],
        Work::Sum(layout, _) => {
            rungs.iter().copied().filter(is_own).map(|rung| Some((layout, rung))).collect()
        }
        _ => Vec::new(),
    };
    for sum in sums {
        match curves.iter_mut().find(|curve| curve.sum == sum) {
            Some(curve) => curve.points.push(point),
            None => curves.push(Curve { sum, points: vec![point] }),
        }
    }
}
