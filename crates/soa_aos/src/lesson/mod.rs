//! The lesson: one random orchard in both layouts, summed and converted, against a plain copy.

mod from_host;
pub mod records;
pub mod trial;
pub mod verdict;

use sdk_common::{Compiler, Error, Options, Report, Result, count_up_to, default_size};
use soa_aos::{Orchard, Record, Rung};
use structopt::StructOpt;

use trial::{LAYOUTS, MAX_ELEMENTS, Trial, Work, rungs};

#[derive(StructOpt)]
pub struct Lesson {
    /// Trees: the number of records (default: 4096, or with --record 64 MiB of them)
    #[structopt(short, long, value_name = "N", parse(try_from_str = count_up_to::<MAX_ELEMENTS>))]
    number: Option<usize>,
    /// Apples a tree: the fields of a record
    #[structopt(short, long, value_name = "N", default_value = default_size("4096", "64"))]
    #[structopt(parse(try_from_str = count_up_to::<MAX_ELEMENTS>))]
    size: usize,
    /// Apples of a tree that the sums read (default: all, and in two more rows an eighth)
    #[structopt(long, value_name = "N", parse(try_from_str = count_up_to::<MAX_ELEMENTS>))]
    touch: Option<usize>,
    /// In place of the orchard, split and join records with fields of these bytes, such as 4,8,3
    #[structopt(long, value_name = "SIZES", conflicts_with_all = &["size", "touch"])]
    #[structopt(parse(try_from_str = packed))]
    record: Option<Record>,
    /// Time whole calls on slices, transfers included, in place of the kernels
    #[structopt(long, conflicts_with_all = &["touch", "record", "tune"])]
    from_host: bool,
    /// Time the rungs and their tiles at this size, and keep the fastest for `auto`
    #[structopt(long)]
    tune: bool,
}

fn packed(text: &str) -> Result<Record, String> {
    let sizes = text.split(',').map(|size| count_up_to::<{ Record::MAX_BYTES }>(size.trim()));
    Record::packed(&sizes.collect::<Result<Vec<_>, _>>()?).map_err(|error| error.to_string())
}

impl Lesson {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        if let Some(record) = &self.record {
            return records::run(record, self.number, self.tune, options, compiler, report);
        }
        let (trees, apples) = (self.number.unwrap_or(default_size(4096, 64)), self.size);
        if trees.saturating_mul(apples) > MAX_ELEMENTS {
            return Err(Error::Input(format!(
                "number times size is past the limit of {MAX_ELEMENTS}"
            )));
        }
        let rungs = rungs(options, Rung::ALL)?;
        let sums = LAYOUTS.map(|layout| Work::Sum(layout, self.touch.unwrap_or(apples)));
        let conversions = LAYOUTS.map(Work::Convert);
        // Most real passes read a few fields of many.
        let mut few = Vec::new();
        if self.touch.is_none() && apples > 1 {
            few.extend(LAYOUTS.map(|layout| Work::Touch(layout, apples.div_ceil(8))));
        }

        let device = options.device(report)?;
        if self.from_host {
            return from_host::run(Orchard { trees, apples }, &device, options, compiler, report);
        }
        let mut trial = Trial::new(compiler, &device, &device.open()?, Orchard { trees, apples })?;
        if self.tune {
            return trial.tune(
                compiler,
                &[&sums, &few[..], &conversions].concat(),
                options.seed(),
                report,
            );
        }
        trial.add(compiler, &sums, &rungs)?;
        trial.add(compiler, &conversions, &rungs)?;
        trial.add(compiler, &few, &[if let [only] = rungs[..] { only } else { None }])?;
        if compiler.dump(report)? {
            return Ok(());
        }

        let results = trial.run(options.seed(), &report.meter())?;
        verdict::sentences(&results, apples).into_iter().for_each(|sentence| report.note(sentence));
        report.note_gpu_rungs("tiled, padded and gpu");
        results.into_iter().for_each(|result| report.add(result.row));
        Ok(())
    }
}
