//! One file, from reading it to writing its result.

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use convolution::{Border, Convolver, Filter};
use sdk_common::files::{self, Output};
use sdk_common::{Error, Result, Row};

use super::fit;
use super::formats::{self, Format};
use super::metadata::{self, Changes};
use super::page::{self, Filtered, Wish};
use super::picture::Picture;
use super::samples::Type;
use super::warnings::Warnings;

pub struct Job {
    pub input: PathBuf,
    pub output: PathBuf,
    /// `None` stands for the input's.
    pub format: Option<Format>,
}

/// What all files of a run have in common.
pub struct Shared {
    pub filters: Vec<Filter>,
    pub border: Border,
    pub depth: Option<Type>,
    pub filters_alpha: bool,
    pub verify: bool,
    pub only_build: bool,
    pub names_files: bool,
    /// The device's name and its convolver, once the driver has started. `None` if it did not.
    pub device: OnceLock<Option<(String, Mutex<Convolver>)>>,
}

impl Job {
    pub fn is_in_place(&self) -> bool {
        files::is_same(&self.input, &self.output)
    }

    /// Returns the file's row, unless there is no device or the kernels were only to be built.
    pub fn run(&self, shared: &Shared, warnings: &mut Warnings) -> Result<Option<Row>> {
        let (from, mut pages) = formats::read(&self.input, warnings)?;
        let format = self.format.unwrap_or(from);
        let blame = |error| match error {
            Error::Input(_) => Error::input(self.input.display())(error),
            other => other,
        };
        let wishes: Result<Vec<_>> =
            pages.iter().map(|page| shared.wish(&pages, page, [from, format])).collect();
        let wishes = wishes.map_err(blame)?;
        for (page, wish) in pages.iter_mut().zip(&wishes) {
            metadata::settle(page, shared.changes(page, wish, [from, format]), warnings);
        }
        if let Some(part) = warnings.only_copy().filter(|_| self.is_in_place()) {
            return Err(blame(Error::Input(format!(
                "filtering it in place would destroy the only copy of its {part}; give the result another name"
            ))));
        }
        let output = Output::create(&self.output)?;

        let Some((device, convolver)) = shared.device.wait() else {
            return Ok(None);
        };
        let mut results = Vec::new();
        for (page, wish) in pages.iter_mut().zip(wishes) {
            results.extend(page::filter(page, wish, convolver, warnings).map_err(blame)?);
        }
        let is_right = results.iter().all(|result| result.check.passed());
        let Some(row) = self.row(shared, device, &pages, results) else {
            return Ok(None);
        };
        if is_right {
            fit::bands(&mut pages[0], format, warnings).map_err(blame)?;
            formats::write(&mut pages, format, output, &self.output)?;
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
        let Filtered { applied, timing, check } = results.into_iter().reduce(|mut all, page| {
            let seconds = all.timing.seconds + page.timing.seconds;
            (all.timing.seconds, all.timing.wall_seconds) = (seconds, seconds);
            (all.timing.min_seconds, all.timing.max_seconds) = (seconds, seconds);
            Filtered { check: all.check.and(page.check), ..all }
        })?;
        let channels = |page: &Picture| {
            page.bands - usize::from(page.about.alpha.is_some() && !shared.filters_alpha)
        };
        let values: usize =
            pages.iter().map(|page| page.size[0] * page.size[1] * channels(page)).sum();
        let multiply_adds: usize = shared.filters.iter().map(Filter::multiply_adds).sum();

        // Rates count each value as an `f32` that is read and written, as the lesson's do.
        let mut row = Row::new(applied.rung, device, timing, 8 * values as u64)
            .flops(2 * values as u64 * multiply_adds as u64)
            .param("width", pages[0].size[0])
            .param("height", pages[0].size[1])
            .param("channels", channels(&pages[0]))
            .param("filter_width", shared.filters[0].size()[0])
            .param("filter_height", shared.filters[0].size()[1]);
        if pages.len() > 1 {
            row = row.param("pages", pages.len());
        }
        if shared.names_files {
            row = row.param("file", self.input.to_string_lossy());
        }
        Some(row.checked(shared.verify.then_some(check)))
    }
}

impl Shared {
    fn changes(&self, page: &Picture, wish: &Wish, formats: [Format; 2]) -> Changes {
        // Only `--border valid` changes the size. It drops what lies before each filter's centre.
        let margin = |axis: usize| self.filters.iter().map(|filter| filter.centre()[axis]).sum();
        Changes {
            formats,
            size: wish.output_size,
            is_turned: page.about.is_turned,
            crop: (wish.output_size != page.size).then(|| [0, 1].map(margin)),
            is_retyped: page.about.is_converted || page.samples.kind != wish.output,
            is_rescaled: page::divisor(page, wish.output) != 1.0,
        }
    }

    /// What to do with one of `pages`, if its result fits the output.
    fn wish(&self, pages: &[Picture], page: &Picture, [from, to]: [Format; 2]) -> Result<Wish> {
        let shrink = |size, filter| self.border.output_size(size, filter);
        let size = self.filters.iter().try_fold(page.size, shrink)?;
        fit::require_room(pages, size, to)?;
        Ok(Wish {
            output_size: size,
            output: fit::output_type(page.samples.kind, from, to, self.depth)?,
            filters_alpha: self.filters_alpha,
            has_premultiplied: !matches!(to, Format::Png | Format::Bmp),
            verify: self.verify,
            only_build: self.only_build,
        })
    }
}
