//! The `apply` subcommand.

mod decode;
mod encode;
mod matrix_text;
mod npy;
mod picture;
mod spec;
mod tiff;

use std::path::PathBuf;

use convolution::{Border, Convolver, Rung, Values, reference};
use sdk_common::verify::Check;
use sdk_common::{Compiler, Options, Pick, Report, Result, Row, files, timing};
use structopt::StructOpt;

use picture::{Format, Picture};

#[derive(StructOpt)]
pub enum Tool {
    /// Filters an image or a 2-D array, as scipy.ndimage.correlate does
    Apply(Apply),
}

#[derive(StructOpt)]
pub struct Apply {
    /// The file to read: .png, .jpg, .tif, .bmp or .npy
    #[structopt(name = "IN", parse(from_os_str))]
    input: PathBuf,
    /// The file to write, in any of the same formats
    #[structopt(name = "OUT", parse(from_os_str))]
    output: PathBuf,
    /// gaussian:SIGMA, box:N, sharpen, sobel-x, sobel-y, laplacian, emboss, or a file that holds
    /// a matrix as text or .npy
    #[structopt(long, value_name = "SPEC", parse(from_os_str))]
    filter: PathBuf,
    /// What lies past the edge
    #[structopt(long, value_name = "MODE", default_value = "reflect")]
    #[structopt(possible_values = Border::NAMES)]
    border: Border,
    /// Turn the filter by half a circle, as scipy.ndimage.convolve does
    #[structopt(long)]
    flip: bool,
    /// Scale the weights so that they sum to 1
    #[structopt(long)]
    normalize: bool,
}

impl Tool {
    pub fn run(&self, options: &Options, compiler: &Compiler, report: &mut Report) -> Result<()> {
        let Self::Apply(apply) = self;
        report.begin_tool(false)?;
        let rung = options.pick(Rung::ALL, Pick::Auto)?.named();
        let format = Format::of(&apply.output)?;
        let filter = spec::read(&apply.filter, apply.normalize)?;
        let filter = if apply.flip { filter.flipped() } else { filter };
        let mut picture = Picture::read(&apply.input)?;
        let size = picture.size;
        let output_size = apply.border.output_size(size, &filter)?;
        encode::require_fit(format, output_size)?;
        let output = files::Output::create(&apply.output)?;

        let device = options.device(report)?;
        let mut convolver =
            Convolver::new(compiler, &device, &device.open()?, filter.clone(), apply.border)
                .with_rung(rung);
        let rungs =
            picture.colours.iter().map(|channel| convolver.prepare(size, Values::of(channel)));
        let rungs = rungs.collect::<Result<Vec<_>>>()?;
        if compiler.dump(report)? {
            return Ok(());
        }

        let mut check = Check::default();
        let ((), timing) = timing::stopwatch(|| {
            for (channel, &rung) in picture.colours.iter_mut().zip(&rungs) {
                let result = convolver.apply(channel, size)?;
                if options.verify {
                    let this =
                        reference::check(channel, size, &filter, apply.border, rung, &result)?;
                    check = std::mem::take(&mut check).and(this);
                }
                *channel = result;
            }
            Ok(())
        })?;
        picture.shrink_to(output_size, filter.centre());
        if check.passed() {
            if picture.alpha.is_some() && !encode::has_alpha(format) {
                report.note("JPEG has no alpha channel, so the image's was left out.");
            }
            encode::write(&picture, format, output, &apply.output)?;
        }

        let pixels = (output_size[0] * output_size[1] * picture.colours.len()) as u64;
        let row = Row::new(rungs[0], &device.name, timing, 8 * pixels)
            .flops(2 * pixels * filter.multiply_adds() as u64)
            .param("width", output_size[0])
            .param("height", output_size[1])
            .param("channels", picture.colours.len())
            .param("filter_width", filter.size()[0])
            .param("filter_height", filter.size()[1]);
        report.add(row.checked(options.verify.then_some(check)));
        Ok(())
    }
}
