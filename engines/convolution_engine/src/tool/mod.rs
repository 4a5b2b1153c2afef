//! The `apply` subcommand.

mod alpha;
mod batch;
mod file_pair;
mod files;
mod fit;
mod matrix_text;
mod missing;
mod npy;
mod page;
mod request;
mod spec;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::{Border, Convolver, Filter, Rung};
use sdk_common::files::{Use, is_stdout};
use sdk_common::{Compiler, Error, Options, Pick, Report, Result};
use structopt::StructOpt;

use file_pair::{FilePair, Shared};
use image_file::{Format, Type};
use request::Request;

#[cfg_attr(doc, doc = "The subcommand.")]
#[cfg_attr(not(doc), allow(missing_docs))]
#[derive(Debug, StructOpt)]
pub enum Tool {
    /// Filters images or arrays, as scipy.ndimage.correlate does
    #[structopt(usage = "convolution apply IN OUT --filter SPEC [OPTIONS]\n    \
                         convolution apply --into DIR IN... --filter SPEC [OPTIONS]")]
    #[structopt(after_help = sdk_common::FILE_TOOL)]
    Apply(Apply),
}

#[derive(Debug, StructOpt)]
pub struct Apply {
    /// IN and OUT, or with --into only input files: PNG, JPEG, TIFF, BMP or .npy. OUT's extension
    /// selects its format
    #[structopt(name = "FILE", required = true, parse(from_os_str))]
    files: Vec<PathBuf>,
    /// Write each result to this folder, under its input's name
    #[structopt(long, value_name = "DIR", parse(from_os_str))]
    into: Option<PathBuf>,
    /// gaussian:SIGMA, box:N, sharpen, sobel-x, sobel-y, laplacian, emboss, or a file that holds
    /// a matrix as text or .npy
    #[structopt(
        long,
        value_name = "SPEC",
        required = true,
        number_of_values = 1,
        parse(from_os_str)
    )]
    filter: Vec<PathBuf>,
    /// A further filter, which runs on the result so far. May be repeated
    #[structopt(long, value_name = "SPEC", number_of_values = 1, parse(from_os_str))]
    then: Vec<PathBuf>,
    /// How the image is extended past its edges
    #[structopt(long, value_name = "MODE", default_value = "reflect")]
    #[structopt(possible_values = Border::NAMES)]
    border: Border,
    /// Rotate each filter by 180 degrees, as scipy.ndimage.convolve does
    #[structopt(long)]
    flip: bool,
    /// Scale each filter's weights so that they sum to 1
    #[structopt(long)]
    normalize: bool,
    /// Pass alpha through, or filter it too, with the colours weighted by it (default: filter it if
    /// the filter is a blur or its weights sum to 1)
    #[structopt(long, value_name = "HOW", possible_values = &["keep", "filter"])]
    alpha: Option<String>,
    /// The output's type, even if that clips or rounds values. f32 also asks for single precision
    /// (default: a type that holds the results)
    #[structopt(long, value_name = "BITS", possible_values = &["8", "16", "f32"])]
    depth: Option<String>,
}

impl Tool {
    /// Runs the subcommand.
    ///
    /// # Errors
    ///
    /// If an option or an input is bad, a file cannot be read or written, or the device fails.
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        let Self::Apply(apply) = self;
        let pairs = apply.pairs()?;
        report.begin_tool(pairs.iter().any(|pair| is_stdout(&pair.output)))?;
        let rung = options.pick(Rung::ALL, Pick::Auto)?.named();
        let request = Request {
            filters: apply.filters(report)?,
            border: apply.border,
            depth: apply.depth.as_deref().map(|depth| match depth {
                "8" => Type::U8,
                "16" => Type::U16,
                _ => Type::F32,
            }),
            filters_alpha: apply.alpha.as_deref().map(|how| how == "filter"),
            verify: options.verify,
            compiler: compiler.clone(),
        };
        let shared = Shared { request, names_files: apply.into.is_some(), device: OnceLock::new() };
        pairs.iter().try_for_each(|pair| report.claim(Use::Read, "the input", &pair.input))?;
        pairs.iter().try_for_each(|pair| report.claim(Use::Write, "the output", &pair.output))?;
        if let Some(folder) = &apply.into {
            fs::create_dir_all(folder)
                .map_err(Error::input(format!("--into {}", folder.display())))?;
        }

        batch::run(&pairs, &shared, shared.names_files && !options.quiet, report, |report| {
            let (device, Request { filters, depth, .. }) =
                (options.device(report)?, &shared.request);
            let mut convolver = Convolver::new(
                compiler,
                &device,
                &device.open()?,
                filters[0].clone(),
                apply.border,
            );
            convolver = filters[1..].iter().cloned().fold(convolver, Convolver::then);
            if *depth == Some(Type::F32) {
                convolver = convolver.in_single_precision();
            }
            Ok((device.name, convolver.with_rung(rung)))
        })?;
        compiler.dump(report).map(drop)
    }
}

impl Apply {
    fn pairs(&self) -> Result<Vec<FilePair>> {
        match (&self.into, &self.files[..]) {
            (Some(folder), inputs) => pairs_into(folder, inputs),
            (None, [input, output]) => {
                let format = Some(Format::named(output).map_err(request::refused)?);
                Ok(vec![FilePair { input: input.clone(), output: output.clone(), format }])
            }
            _ => {
                Err(Error::Input("give IN and OUT, or --into DIR and any number of inputs".into()))
            }
        }
    }

    fn filters(&self, report: &mut Report) -> Result<Vec<Filter>> {
        if self.filter.len() > 1 {
            return Err(Error::Input(
                "--filter is given twice; to run a second filter after the first, use --then"
                    .into(),
            ));
        }
        let mut filters = Vec::new();
        for spec in self.filter.iter().chain(&self.then) {
            report.claim(Use::Read, "the filter", spec)?;
            let filter = spec::read(spec, self.normalize)?;
            filters.push(if self.flip { filter.flipped() } else { filter });
        }
        Ok(filters)
    }
}

fn pairs_into(folder: &Path, inputs: &[PathBuf]) -> Result<Vec<FilePair>> {
    let mut by_name = HashMap::new();
    let pair_for = |input: &PathBuf| {
        let name = input
            .file_name()
            .ok_or_else(|| Error::Input(format!("{} is not a file", input.display())))?;
        let output = folder.join(name);
        // Many file systems ignore case.
        let folded = name.to_str().map_or(name.to_ascii_lowercase(), |n| n.to_lowercase().into());
        if let Some(other) = by_name.insert(folded, input.clone()) {
            let [other, input, output] = [&other, input, &output].map(|path| path.display());
            return Err(Error::Input(format!("{other} and {input} would both become {output}")));
        }
        Ok(FilePair { input: input.clone(), format: Format::named(&output).ok(), output })
    };
    inputs.iter().map(pair_for).collect()
}
