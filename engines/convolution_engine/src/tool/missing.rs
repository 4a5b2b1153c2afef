//! Missing pixels, which a TIFF marks with a no-data value or with a mask.
//!
//! They go through the filters as NaN. So if any pixel under the filter is missing, the output pixel
//! is missing too.

use std::sync::atomic::{AtomicUsize, Ordering};

use image_file::{About, Format, NoData, Picture, Samples, Type, Warnings};

pub fn is_possible(about: &About) -> bool {
    about.no_data.is_some() || about.mask.is_some()
}

/// Makes the colours of pixel number `index` NaN where they are missing.
pub fn to_nan(about: &About, index: usize, pixel: &mut [f64]) {
    let is_masked = about.mask.as_ref().is_some_and(|mask| mask.values::<u8>()[index] == 0);
    for (band, value) in pixel.iter_mut().enumerate() {
        let is_missing = is_masked || about.no_data.is_some_and(|no_data| no_data.marks(*value));
        if is_missing && about.alpha.is_none_or(|alpha| alpha.band != band) {
            *value = f64::NAN;
        }
    }
}

/// How the NaNs among a picture's results are stored.
pub struct Marker {
    kind: Type,
    /// What a NaN becomes.
    value: f64,
    /// The output's no-data value, with the valid numbers below and above it.
    no_data: Option<(NoData, [Option<f64>; 2])>,
    /// The valid results that would have been stored as the no-data value.
    moved: AtomicUsize,
}

impl Marker {
    /// Gives `picture`, which holds the results as floats, the no-data value and the mask that it
    /// will have as `kind` in `format`. `has_nan` says whether any result is missing.
    pub fn new(
        picture: &mut Picture,
        has_nan: bool,
        kind: Type,
        format: Format,
        warnings: &mut Warnings,
    ) -> image_file::Result<Self> {
        let Picture { samples, bands, about, .. } = picture;
        if about.mask.take().is_some() && format == Format::Tiff {
            let (validity, _) = samples.convert(Type::U8, *bands, &|_, values| {
                for pixel in values.chunks_mut(*bands) {
                    pixel[0] = f64::from(!pixel.iter().any(|value| value.is_nan()));
                }
            })?;
            let mask: Samples =
                validity.gather(samples.count() / *bands, 1, |pixel| pixel * *bands)?;
            about.mask = Some(mask);
        }

        // An array has no no-data value, but NaN is the usual marker for a missing float.
        let keeps_nan = format == Format::Npy && kind.is_float();
        let stated = about.no_data.filter(|_| !keeps_nan).map(|no_data| no_data.value);
        let no_data = stated.and_then(|old| {
            let new = NoData::nearest(old, kind);
            if NoData::stated(old, kind).marks(new.value) && (!kind.is_float() || new.marks(old)) {
                return Some(new);
            }
            // A value that the type cannot hold does no harm, as long as no pixel needs it.
            has_nan.then(|| {
                let (kind, value) = (kind.name(), new.value);
                warnings.push(format!(
                    "{kind} cannot hold the no-data value {old:?}, so it becomes {value:?}"
                ));
                about.set_no_data(new);
                new
            })
        });
        let value = no_data.map_or(if kind.is_float() { f64::NAN } else { 0.0 }, |one| one.value);
        let no_data = no_data.filter(|_| format == Format::Tiff).map(|one| (one, one.neighbours()));
        Ok(Self { kind, value, no_data, moved: AtomicUsize::new(0) })
    }

    /// Marks `result` if it is NaN, and moves it to the next number if it would look like no-data.
    pub fn mark(&self, result: &mut f64) {
        if result.is_nan() {
            *result = self.value;
        } else if let Some((no_data, [below, above])) = self.no_data
            && no_data.marks(self.kind.nearest(*result))
        {
            let beside = if *result < no_data.value { below.or(above) } else { above.or(below) };
            *result = beside.unwrap_or(*result);
            self.moved.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub fn report(self, warnings: &mut Warnings) {
        if let moved @ 1.. = self.moved.into_inner() {
            warnings.push(format!(
                "{moved} results equal the no-data value, and are moved to the next value"
            ));
        }
    }
}
