//! The lesson: one random orchard in both layouts, summed and converted, against a plain copy.

use sdk_common::{Compiler, Error, Options, Report, Result, count_up_to};
use soa_aos::Orchard;
use structopt::StructOpt;

use crate::trial::{MAX_ELEMENTS, Trial};
use crate::verdict;

#[derive(StructOpt)]
pub struct Lesson {
    /// Trees: the number of records
    #[structopt(short, long, value_name = "N", default_value = "4096")]
    #[structopt(parse(try_from_str = count_up_to::<MAX_ELEMENTS>))]
    number: usize,
    /// Apples a tree: the fields of a record
    #[structopt(short, long, value_name = "N", default_value = "4096")]
    #[structopt(parse(try_from_str = count_up_to::<MAX_ELEMENTS>))]
    size: usize,
}

impl Lesson {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        if self.number.saturating_mul(self.size) > MAX_ELEMENTS {
            return Err(Error::Input(format!(
                "number times size is past the limit of {MAX_ELEMENTS}"
            )));
        }
        let device = options.device(report)?;
        let orchard = Orchard { trees: self.number, apples: self.size };
        let mut trial = Trial::build(options, compiler, &device, &device.open()?, orchard, true)?;
        if compiler.dump(report)? {
            return Ok(());
        }
        let results = trial.run(options)?;
        verdict::sentences(&results).into_iter().for_each(|sentence| report.note(sentence));
        results.into_iter().for_each(|result| report.add(result.row));
        Ok(())
    }
}
