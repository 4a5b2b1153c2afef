//! Converting CMYK to RGB, for the formats that cannot store CMYK.

use moxcms::{ColorProfile, Layout, TransformOptions};

use crate::error::{Error, Result, refusal};
use crate::picture::{Colours, Picture};
use crate::samples::Type;

/// Makes a CMYK picture an RGB one. With a colour profile, the result is sRGB. Without one, each ink
/// takes away its share of one primary colour, and black takes its share of all three.
///
/// # Errors
///
/// If the inks are not integers of 8 or 16 bits, or their profile cannot be used.
pub fn cmyk_to_rgb(picture: &mut Picture) -> Result<()> {
    let (kind, bands) = (picture.samples.kind, picture.bands);
    if !matches!(kind, Type::U8 | Type::U16) {
        return refusal(format!("CMYK in {} can only be written as a TIFF", kind.name()));
    }
    let to_srgb = |profile: Vec<u8>| {
        let (srgb, options) = (ColorProfile::new_srgb(), TransformOptions::default());
        ColorProfile::new_from_slice(&profile)?.create_transform_16bit(
            Layout::Rgba,
            &srgb,
            Layout::Rgb,
            options,
        )
    };
    let profile = picture.about.profile.take_if(|profile| profile.get(16..20) == Some(b"CMYK"));
    let transform = profile.map(to_srgb).transpose().map_err(|cause| {
        Error(format!("its CMYK profile cannot be used ({cause}); a .tif output keeps the inks"))
    })?;

    let top = kind.top();
    let by_profile = |transform: &moxcms::Transform16BitExecutor, values: &mut [f64]| {
        let inks = values.chunks(bands).flat_map(|pixel| &pixel[..4]);
        let inks = Vec::from_iter(inks.map(|ink| (ink * 65_535.0 / top) as u16));
        let mut colours = vec![0; inks.len() / 4 * 3];
        transform.transform(&inks, &mut colours).expect("both slices have as many pixels");
        for (pixel, colour) in values.chunks_mut(bands).zip(colours.chunks(3)) {
            (0..3).for_each(|band| pixel[band] = f64::from(colour[band]) * top / 65_535.0);
        }
    };
    (picture.samples, _) = picture.samples.convert(kind, bands, &|_, values| match &transform {
        Some(transform) => by_profile(&**transform, values),
        None => values.chunks_mut(bands).for_each(|pixel| {
            (0..3).for_each(|band| pixel[band] = (top - pixel[band]) * (top - pixel[3]) / top);
        }),
    })?;
    (picture.about.colours, picture.about.is_converted) = (Colours::Rgb, true);
    picture.choose_bands(&Vec::from_iter((0..bands).filter(|&band| band != 3)))
}
