//! The subcommands.

mod chart;
mod file_set;
mod join;
mod signals;
mod split;
mod sweep;
mod transpose;

use crate::Record;
use sdk_common::timing::Timing;
use sdk_common::verify::Check;
use sdk_common::{Compiler, FILE_TOOL, Options, Report, Result, Row};
use structopt::StructOpt;

#[cfg_attr(doc, doc = "The subcommands.")]
#[cfg_attr(not(doc), allow(missing_docs))]
#[derive(Debug, StructOpt)]
pub enum Tool {
    /// Times the sums over a range of record sizes, at a fixed total
    Sweep(sweep::Sweep),
    /// Transposes a 2-D .npy array of records x fields into fields x records, or back
    #[structopt(after_help = FILE_TOOL)]
    Transpose(transpose::Transpose),
    /// Writes each field of a structured .npy array to a file of its own
    #[structopt(after_help = FILE_TOOL)]
    Split(split::Split),
    /// Combines one .npy file for each field into a structured .npy array
    #[structopt(after_help = FILE_TOOL)]
    Join(join::Join),
}

impl Tool {
    /// Runs the subcommand.
    ///
    /// # Errors
    ///
    /// If an option or an input is bad, a file cannot be read or written, or the device fails.
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        match self {
            Self::Sweep(sweep) => sweep.run(options, compiler, report),
            Self::Transpose(transpose) => transpose.run(options, compiler, report),
            Self::Split(split) => split.run(options, compiler, report),
            Self::Join(join) => join.run(options, compiler, report),
        }
    }
}

/// What `split` or `join` has moved.
struct Table<'a> {
    record: &'a Record,
    count: usize,
    columns: usize,
}

impl Table<'_> {
    /// A piece that fails its check stops the tool, so at this point every check has passed.
    fn row(&self, name: String, device: &str, timing: Timing, was_checked: bool) -> Row {
        let bytes_read_and_written = 2 * self.count as u64 * self.record.bytes() as u64;
        Row::new(name, device, timing, bytes_read_and_written)
            .param("number", self.count)
            .param("record_bytes", self.record.bytes())
            .param("fields", self.columns)
            .checked(was_checked.then(Check::default))
    }
}
