//! One file, from reading it to writing its result.

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use crate::{Convolver, Filter};
use sdk_common::files::Output;
use sdk_common::{Error, Result, Row};

use super::files;
use super::fit;
use super::page::{self, Filtered, Target};
use super::request::{Request, refused};
use image_file::{Changes, Format, Picture, Warnings};

pub struct FilePair {
    pub input: PathBuf,
    pub output: PathBuf,
    /// `None` means the same as the input's.
    pub format: Option<Format>,
}

/// What all files of a run have in common.
pub struct Shared {
    pub request: Request,
    pub names_files: bool,
    /// The device's name and its convolver, once the driver has started. `None` if it did not.
    pub device: OnceLock<Option<(String, Mutex<Convolver>)>>,
}

impl FilePair {
    /// Returns the file's row, unless there is no device or the kernels were only to be built.
    pub fn run(&self, shared: &Shared, warnings: &mut Warnings) -> Result<Option<Row>> {
        let (from, mut pages) = files::read(&self.input, warnings)?;
        let format = self.format.unwrap_or(from);
        let blame = |error| match error {
            Error::Input(_) => Error::input(self.input.display())(error),
            other => other,
        };
        let (request, count) = (&shared.request, pages.len());
        let prepare = |page: &mut Picture| prepare(page, count, [from, format], request, warnings);
        let targets = pages.iter_mut().map(prepare).collect::<Result<Vec<_>>>().map_err(blame)?;
        let output = Output::create(&self.output)?;

        let Some((device, convolver)) = shared.device.wait() else {
            return Ok(None);
        };
        let mut results = Vec::new();
        for (page, target) in pages.iter_mut().zip(targets) {
            results
                .extend(page::filter(page, target, request, convolver, warnings).map_err(blame)?);
        }
        let is_right = results.iter().all(|result| result.check.passed());
        let Some(row) = self.row(shared, device, &pages, results) else {
            return Ok(None);
        };
        if is_right {
            fit::bands(&mut pages[0], format, warnings).map_err(refused).map_err(blame)?;
            files::write(&mut pages, format, output, &self.output)?;
        }
        Ok(Some(row))
    }

    fn row(
        &self,
        shared: &Shared,
        device: &str,
        pages: &[Picture],
        results: Vec<Filtered>,
    ) -> Option<Row> {
        let area = |page: &Picture| page.size[0] * page.size[1];
        let values: usize =
            pages.iter().zip(&results).map(|(page, result)| area(page) * result.channels).sum();
        let Filtered { applied, channels, timing, check } =
            results.into_iter().reduce(|mut all, page| {
                let seconds = all.timing.seconds + page.timing.seconds;
                (all.timing.seconds, all.timing.wall_seconds) = (seconds, seconds);
                (all.timing.min_seconds, all.timing.max_seconds) = (seconds, seconds);
                Filtered { check: all.check.and(page.check), ..all }
            })?;
        let filters = &shared.request.filters;
        let multiply_adds: usize = filters.iter().map(Filter::multiply_adds).sum();

        // Rates count each value as an `f32` that is read and written, as the benchmark's rates do.
        let mut row = Row::new(applied.rung, device, timing, 8 * values as u64)
            .flops(2 * values as u64 * multiply_adds as u64)
            .param("width", pages[0].size[0])
            .param("height", pages[0].size[1])
            .param("channels", channels)
            .param("filter_width", filters[0].size()[0])
            .param("filter_height", filters[0].size()[1]);
        if pages.len() > 1 {
            row = row.param("pages", pages.len());
        }
        if shared.names_files {
            row = row.param("file", self.input.to_string_lossy());
        }
        Some(row.checked(shared.request.verify.then_some(check)))
    }
}

/// Chooses the output form of one of a file's `pages`, and fails if it cannot be produced correctly.
/// Also removes the metadata that the output does not keep.
fn prepare(
    page: &mut Picture,
    pages: usize,
    formats: [Format; 2],
    request: &Request,
    warnings: &mut Warnings,
) -> Result<Target> {
    let format = formats[1];
    let shrink = |size, filter| request.border.output_size(size, filter);
    let size = request.filters.iter().try_fold(page.size, shrink)?;
    fit::colours(page, format, request, warnings)?;
    fit::require_room(page, pages, size, format)?;
    let kind = fit::output_type(page.samples.kind, format, request)?;
    fit::require_visible(page, kind, format, request)?;

    // Only `--border valid` changes the size. It drops what lies before each filter's centre.
    let margin = |axis: usize| request.filters.iter().map(|filter| filter.centre()[axis]).sum();
    let changes = Changes {
        formats,
        size,
        is_turned: page.about.is_turned,
        crop: (size != page.size).then(|| [0, 1].map(margin)),
        is_converted: page.about.is_converted,
        new_type: (page.samples.kind != kind).then_some(kind),
        is_rescaled: fit::divisor(page, kind) != 1.0 || !request.sums_to_one(),
    };
    image_file::keep_metadata(page, changes, warnings);
    Ok(Target { size, kind, format })
}
