//! One picture through the convolver. `u8`, `u16` and `f32` go to the device as they are. The host
//! converts the other types, marks holes, and multiplies by alpha where that is asked for.

use std::sync::{Mutex, PoisonError};

use convolution::{Applied, Convolver, Layout, Sample, Size};
use rayon::prelude::*;
use sdk_common::Result;
use sdk_common::timing::{self, Timing};
use sdk_common::verify::Check;

use super::formats::directory::ASCII;
use super::holes::NoData;
use super::metadata::tags;
use super::picture::{Alpha, Origin, Picture};
use super::samples::{Samples, Type};
use super::warnings::Warnings;

const ON_DEVICE: [Type; 3] = [Type::U8, Type::U16, Type::F32];

/// What is to be done with a picture.
#[derive(Clone, Copy)]
pub struct Wish {
    pub output_size: Size,
    pub output: Type,
    pub filters_alpha: bool,
    /// Whether the output format can say that colours are premultiplied.
    pub has_premultiplied: bool,
    pub verify: bool,
    /// Build the kernels, and do no more.
    pub only_build: bool,
}

pub struct Filtered {
    pub applied: Applied,
    pub timing: Timing,
    pub check: Check,
}

/// Replaces the picture's values by the filtered ones. `None` if only the kernels were built.
pub fn filter(
    picture: &mut Picture,
    wish: Wish,
    convolver: &Mutex<Convolver>,
    warnings: &mut Warnings,
) -> Result<Option<Filtered>> {
    let (input_type, alpha, bands) = (picture.samples.kind, picture.about.alpha, picture.bands);
    let multiplies = alpha.filter(|alpha| wish.filters_alpha && !alpha.is_premultiplied);
    let divides =
        multiplies.or(alpha.filter(|alpha| alpha.is_premultiplied && !wish.has_premultiplied));
    warn_before(picture, wish, warnings);

    // 1. Into a type that the device takes.
    let (no_data, divisor) = (picture.about.no_data, divisor(picture, wish.output));
    if multiplies.is_some() || no_data.is_some() || !ON_DEVICE.contains(&input_type) {
        let is_hole = |index, value| {
            no_data.is_some_and(|n| n.marks(value)) && !is_alpha(alpha, bands, index)
        };
        let (floats, inexact) = picture.samples.to_f32(is_hole)?;
        picture.samples = floats;
        if inexact > 0 {
            warnings.push(format!(
                "{inexact} values lose digits, since the device works in f32 with its precision of \
                 7 digits; subtract a large offset first"
            ));
        }
    }
    if let Some(alpha) = multiplies {
        scale_colours(&mut picture.samples, bands, alpha, |alpha| alpha / input_type.top() as f32);
    }

    // 2. Through the filters.
    let mut layout = Layout::new(picture.size, bands);
    layout.alpha = alpha.filter(|_| !wish.filters_alpha).map(|alpha| alpha.band);
    layout.divisor = divisor;
    let is_direct = divides.is_none() && no_data.is_none() && ON_DEVICE.contains(&wish.output);
    let kind = if is_direct { wish.output } else { Type::F32 };
    let mut output = Samples::zeroed(kind, wish.output_size[0] * wish.output_size[1] * bands)?;
    // The files take turns at the device, so what can be done before a turn is done now.
    output.touch_pages();
    let mut convolver = convolver.lock().unwrap_or_else(PoisonError::into_inner);
    let run = match picture.samples.kind {
        Type::U8 => run_into::<u8>(kind),
        Type::U16 => run_into::<u16>(kind),
        _ => run_into::<f32>(kind),
    };
    let Some(filtered) = run(&mut convolver, &picture.samples, layout, &mut output, wish)? else {
        return Ok(None);
    };
    drop(convolver);
    if let Applied { rung, stand_in: Some(why), .. } = filtered.applied {
        warnings.push(format!("careful stands in for {rung}: {why}"));
    }
    (picture.size, picture.samples) = (wish.output_size, output);

    // 3. Into the output's type, if the device could not do that.
    if let Some(alpha) = divides {
        let opaque = input_type.top() as f32 / layout.divisor;
        scale_colours(
            &mut picture.samples,
            bands,
            alpha,
            |a| if a == 0.0 { 0.0 } else { opaque / a },
        );
        picture.about.alpha = Some(Alpha { is_premultiplied: false, ..alpha });
    }
    let mut clipped = filtered.applied.clipped;
    if let Some(no_data) = no_data {
        clipped = round_with_holes(picture, no_data, wish.output, warnings)?;
    } else if kind != wish.output {
        (picture.samples, clipped) = picture.samples.round_to(wish.output)?;
    }
    if clipped > 0 {
        warnings.push(format!(
            "{clipped} values are clipped, since {} cannot hold them; keep them with --depth f32 \
             in a .tif or .npy file",
            wish.output.name()
        ));
    }
    Ok(Some(filtered))
}

/// What the results are divided by. Between 8 and 16 bits white stays white, but `True` stays 1.
pub fn divisor(picture: &Picture, output: Type) -> f32 {
    match (picture.samples.kind, output) {
        _ if matches!(picture.about.origin, Origin::Array { is_boolean: true, .. }) => 1.0,
        (Type::U16, Type::U8) => 257.0,
        (Type::U8, Type::U16) => 1.0 / 257.0,
        _ => 1.0,
    }
}

fn is_alpha(alpha: Option<Alpha>, bands: usize, index: usize) -> bool {
    alpha.is_some_and(|alpha| index % bands == alpha.band)
}

/// Stores the `f32` results as `kind`, with the no-data value for NaN. Returns how many were clipped.
fn round_with_holes(
    picture: &mut Picture,
    stated: NoData,
    kind: Type,
    warnings: &mut Warnings,
) -> Result<usize> {
    let (mut stored, clipped) = picture.samples.round_to(kind)?;
    let (results, about) = (picture.samples.values::<f32>(), &mut picture.about);
    let no_data = NoData::nearest(stated.value, kind);
    let is_changed = !NoData::stated(stated.value, kind).marks(no_data.value)
        || kind.is_float() && !no_data.marks(stated.value);
    // A value that the type cannot hold does no harm, as long as no hole needs it.
    if is_changed && !results.par_iter().any(|result| result.is_nan()) {
        picture.samples = stored;
        return Ok(clipped);
    }
    let [holes, moved] =
        no_data.restore(results, &mut stored, |index| is_alpha(about.alpha, picture.bands, index));
    picture.samples = stored;

    let (old, new) = (stated.value, no_data.value);
    if is_changed {
        warnings.push(format!(
            "{} cannot hold the no-data value {old:?}, so holes are {new:?}",
            kind.name()
        ));
        if about.tags.tags.contains_key(&tags::NO_DATA) {
            let text = if kind.is_float() { format!("{new:e}\0") } else { format!("{new}\0") };
            about.tags.set_bytes(tags::NO_DATA, ASCII, text.into());
        }
    }
    if moved > 0 {
        warnings.push(format!(
            "{moved} results equal the no-data value, and are moved to the next value"
        ));
    }
    // Rounding to an integer has counted each hole as clipped.
    Ok(if kind.is_float() { clipped } else { clipped - holes })
}

fn warn_before(
    Picture { samples, bands, about, .. }: &Picture,
    wish: Wish,
    warnings: &mut Warnings,
) {
    let is_valid = |value: &f64| about.no_data.is_none_or(|no_data| !no_data.marks(*value));
    let values = || (0..samples.len()).into_par_iter().map(|i| samples.get(i)).filter(is_valid);
    if (samples.kind, wish.output) == (Type::U16, Type::U8) {
        warnings.push("its 16 bits are narrowed to 8; a .png or .tif file can keep them");
    }
    if samples.kind.is_float() && !wish.output.is_float() && !values().any(|v| v.abs() > 1.0) {
        let crushed = values().filter(|value| value.fract() != 0.0).count();
        if crushed > 0 {
            warnings.push(format!(
                "{crushed} values between 0 and 1 are crushed to whole numbers; keep them with \
                 --depth f32 in a .tif or .npy file, or scale them first"
            ));
        }
    }
    if let Some(alpha) = about.alpha.filter(|alpha| !wish.filters_alpha && !alpha.is_premultiplied)
    {
        let pixels = (0..samples.len() / bands).into_par_iter();
        if pixels.map(|pixel| samples.get(pixel * bands + alpha.band)).any(|alpha| alpha == 0.0) {
            warnings.push(
                "alpha is not filtered, so the colour of clear pixels bleeds into their \
                 neighbours; --alpha filter avoids that",
            );
        }
    }
}

/// Multiplies every band but alpha by `factor(alpha)`.
fn scale_colours(
    floats: &mut Samples,
    bands: usize,
    alpha: Alpha,
    factor: impl Fn(f32) -> f32 + Sync,
) {
    floats.values_mut::<f32>().par_chunks_mut(bands).for_each(|pixel| {
        let kept = pixel[alpha.band];
        let factor = factor(kept);
        pixel.iter_mut().for_each(|value| *value *= factor);
        pixel[alpha.band] = kept;
    });
}

type Run = fn(&mut Convolver, &Samples, Layout, &mut Samples, Wish) -> Result<Option<Filtered>>;

fn run_into<I: Sample>(output: Type) -> Run {
    match output {
        Type::U8 => run::<I, u8>,
        Type::U16 => run::<I, u16>,
        _ => run::<I, f32>,
    }
}

fn run<I: Sample, O: Sample>(
    convolver: &mut Convolver,
    input: &Samples,
    layout: Layout,
    output: &mut Samples,
    wish: Wish,
) -> Result<Option<Filtered>> {
    convolver.prepare_for::<I, O>(layout)?;
    if wish.only_build {
        return Ok(None);
    }
    let (input, output) = (input.values::<I>(), output.values_mut::<O>());
    let (applied, timing) = timing::stopwatch(|| convolver.apply_into(input, layout, output))?;
    let check =
        wish.verify.then(|| convolver.verify(input, layout, output, applied)).transpose()?;
    Ok(Some(Filtered { applied, timing, check: check.unwrap_or_default() }))
}
