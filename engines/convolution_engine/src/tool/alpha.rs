//! Filtering a picture that has alpha.
//!
//! A transparent pixel's colour is not part of the picture, and must not reach its neighbours. So
//! the colours are multiplied by alpha, alpha is filtered with them, and they are then divided by
//! the filtered alpha.

use super::request::Request;
use image_file::{Format, Picture};

/// How one picture's alpha band is processed.
#[derive(Clone, Copy)]
pub struct AlphaSteps {
    pub band: usize,
    /// Whether alpha goes through the filters. Otherwise it is passed on as it is.
    pub is_filtered: bool,
    /// Whether the colours are multiplied by alpha before the filters.
    pub multiplies: bool,
    /// Whether the colours are divided by alpha after the filters.
    pub divides: bool,
    /// The alpha of an opaque pixel, in the input's type.
    opaque: f64,
    /// What the filtered alpha is divided by, so that an opaque area stays exactly opaque.
    pub sum: f64,
}

impl AlphaSteps {
    /// Decides on the steps. If alpha is not to be filtered, and the user has not asked for that,
    /// this also makes the transparent pixels black.
    pub fn choose(
        picture: &mut Picture,
        format: Format,
        request: &Request,
    ) -> image_file::Result<Option<Self>> {
        let Picture { samples, bands, about, .. } = picture;
        let Some(alpha) = about.alpha else { return Ok(None) };
        let (band, bands, opaque) = (alpha.band, *bands, samples.kind.top());
        let has_alpha = |test: &(dyn Fn(f64) -> bool + Sync)| {
            samples.any(bands, &|_, values| values.chunks(bands).any(|pixel| test(pixel[band])))
        };
        let is_filtered = request.filters_alpha.unwrap_or_else(|| {
            (request.sums_to_one() || request.is_blur()) && has_alpha(&|alpha| alpha != opaque)
        });
        if !is_filtered && request.filters_alpha.is_none() && has_alpha(&|alpha| alpha == 0.0) {
            (*samples, _) = samples.convert(samples.kind, bands, &|_, values| {
                values
                    .chunks_mut(bands)
                    .filter(|pixel| pixel[band] == 0.0)
                    .for_each(|pixel| pixel.fill(0.0));
            })?;
        }
        let multiplies = is_filtered && !alpha.is_premultiplied;
        // Only a TIFF can mark its colours as premultiplied. An array does not record whether they
        // are.
        let divides = multiplies || alpha.is_premultiplied && !format.holds_any_type();
        let sum = if is_filtered && request.filters_alpha.is_none() { request.sum() } else { 1.0 };
        Ok(Some(Self { band, is_filtered, multiplies, divides, opaque, sum }))
    }

    pub fn before_filters(self, pixel: &mut [f64]) {
        if self.multiplies {
            self.scale_colours(pixel, pixel[self.band] / self.opaque);
        }
    }

    /// The results have been divided by `divisor`. A pixel with an alpha of `transparent` or less is
    /// invisible.
    pub fn after_filters(self, pixel: &mut [f64], divisor: f64, transparent: f64) {
        pixel[self.band] /= self.sum;
        let alpha = pixel[self.band];
        if self.divides {
            self.scale_colours(
                pixel,
                if alpha > transparent { self.opaque / divisor / alpha } else { 0.0 },
            );
        }
    }

    fn scale_colours(self, pixel: &mut [f64], factor: f64) {
        let alpha = pixel[self.band];
        pixel.iter_mut().for_each(|value| *value *= factor);
        pixel[self.band] = alpha;
    }
}
