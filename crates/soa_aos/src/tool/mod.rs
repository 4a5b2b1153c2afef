//! The subcommands.

mod chart;
mod file_set;
mod join;
mod split;
mod sweep;
mod transpose;

use sdk_common::{Compiler, Options, Report, Result};
use structopt::StructOpt;

#[derive(StructOpt)]
pub enum Tool {
    /// Times the sums over a range of record sizes, at a fixed total
    Sweep(sweep::Sweep),
    /// Turns a 2-D .npy array of records x fields into fields x records, or back
    Transpose(transpose::Transpose),
    /// Writes each field of a structured .npy array to a file of its own
    Split(split::Split),
    /// Makes one structured .npy array of such files
    Join(join::Join),
}

impl Tool {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        match self {
            Self::Sweep(sweep) => sweep.run(options, compiler, report),
            Self::Transpose(transpose) => transpose.run(options, compiler, report),
            Self::Split(split) => split.run(options, compiler, report),
            Self::Join(join) => join.run(options, compiler, report),
        }
    }
}
