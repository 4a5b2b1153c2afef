//! Filtering one picture. `u8`, `u16`, `f32` and `f64` go to the device as they are. The
//! host converts the other types, and deals with alpha and with missing pixels.

use std::sync::{Mutex, PoisonError};

use crate::{Applied, Convolver, Layout, Sample};
use sdk_common::timing::{self, Timing};
use sdk_common::verify::Check;
use sdk_common::{Error, Result};

use super::alpha::AlphaSteps;
use super::fit;
use super::missing::{self, Marker};
use super::request::{Request, refused};
use image_file::{Format, Picture, Samples, Size, Type, Warnings};

/// Doubles hold every integer below this.
const MOST_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;

const ASK_FOR_SINGLE: &str = "--depth f32, with a .tif or .npy output, asks for single precision";

/// The form that a picture will have in the output.
#[derive(Clone, Copy)]
pub struct Target {
    pub size: Size,
    pub kind: Type,
    pub format: Format,
}

pub struct Filtered {
    pub applied: Applied,
    /// The number of bands that went through the filters.
    pub channels: usize,
    pub timing: Timing,
    pub check: Check,
}

/// Replaces the picture's values by the filtered ones. `None` if only the kernels were built.
pub fn filter(
    picture: &mut Picture,
    target: Target,
    request: &Request,
    convolver: &Mutex<Convolver>,
    warnings: &mut Warnings,
) -> Result<Option<Filtered>> {
    let (input_type, bands) = (picture.samples.kind, picture.bands);
    let alpha = AlphaSteps::choose(picture, target.format, request).map_err(refused)?;
    let may_miss = missing::is_possible(&picture.about);
    let mut layout = Layout::new(picture.size, bands);
    layout.alpha = alpha.filter(|alpha| !alpha.is_filtered).map(|alpha| alpha.band);
    layout.divisor = fit::divisor(picture, target.kind);
    let only_overshoots =
        request.sums_to_one() && fits_integer(picture, target.kind, layout.divisor);

    // 1. Convert to a type that the device accepts.
    let is_double = fit::is_wide(input_type) && request.depth != Some(Type::F32);
    let float = if is_double { Type::F64 } else { Type::F32 };
    let is_on_device = |kind| kind == float || !is_double && matches!(kind, Type::U8 | Type::U16);
    if may_miss || alpha.is_some_and(|alpha| alpha.multiplies) || !is_on_device(input_type) {
        to_floats(picture, float, alpha)?;
    }

    // 2. Apply the filters.
    let changes_alpha = alpha.is_some_and(|alpha| alpha.divides || alpha.sum != 1.0);
    let host_finishes = may_miss || changes_alpha || !is_on_device(target.kind);
    layout.is_rounded_later = host_finishes && !target.kind.is_float();
    let kind = if host_finishes { float } else { target.kind };
    let mut output =
        Samples::zeroed(kind, target.size[0] * target.size[1] * bands).map_err(refused)?;
    // Only one file uses the device at a time, so as much as possible is done before waiting for it.
    output.touch_pages();
    let mut convolver = convolver.lock().unwrap_or_else(PoisonError::into_inner);
    let run = match picture.samples.kind {
        Type::U8 => run_into::<u8>(kind),
        Type::U16 => run_into::<u16>(kind),
        Type::F32 => run_into::<f32>(kind),
        _ => run::<f64, f64>,
    };
    let Some(filtered) = run(&mut convolver, &picture.samples, layout, &mut output, request)?
    else {
        return Ok(None);
    };
    drop(convolver);
    (picture.size, picture.samples) = (target.size, output);

    // 3. Convert to the output's type, if the device could not do that.
    let mut clipped = filtered.applied.clipped;
    if host_finishes {
        clipped += from_floats(picture, target, alpha, layout.divisor.into(), request, warnings)?;
    }
    if clipped > 0 && !only_overshoots {
        let loss = format!("{} cannot hold {clipped} of the results", target.kind.name());
        if request.depth.is_none() {
            return Err(Error::Input(format!("{loss}; {}", ways_out(target))));
        }
        warnings.push(format!("{loss}, so they are clipped"));
    }
    Ok(Some(filtered))
}

/// What the user can do about results that the output cannot hold.
fn ways_out(Target { kind, format, .. }: Target) -> String {
    match kind {
        _ if kind.is_float() => {
            "give --depth f32 to store them in single precision, or as infinities".into()
        }
        _ if format.holds_any_type() => "give --depth f32 to keep them".into(),
        _ => format!(
            "use .tif or .npy to keep them, or give --depth {} to clip them",
            8 * kind.bytes()
        ),
    }
}

/// Whether `kind` is an integer type that can hold every value of the picture.
fn fits_integer(picture: &Picture, kind: Type, divisor: f32) -> bool {
    let range = kind.nearest(f64::MIN) - 0.5..kind.top() + 0.5;
    let is_whole_type = picture.samples.kind == kind || divisor != 1.0;
    !kind.is_float()
        && (is_whole_type || !fit::has_colour(picture, |value| !range.contains(&value)))
}

fn to_floats(picture: &mut Picture, float: Type, alpha: Option<AlphaSteps>) -> Result<()> {
    let is_long = matches!(picture.samples.kind, Type::U64 | Type::I64) && float == Type::F64;
    if is_long && fit::has_colour(picture, |value| value.abs() >= MOST_EXACT_INTEGER) {
        return Err(Error::Input(format!(
            "even double precision cannot hold its integers of over 53 bits; {ASK_FOR_SINGLE}"
        )));
    }
    let Picture { samples, bands, about, .. } = picture;
    let may_miss = missing::is_possible(about);
    let edit = |first: usize, values: &mut [f64]| {
        for (index, pixel) in (first..).zip(values.chunks_mut(*bands)) {
            may_miss.then(|| missing::to_nan(about, index, pixel));
            alpha.inspect(|alpha| alpha.before_filters(pixel));
        }
    };
    match samples.convert(float, *bands, &edit).map_err(refused)? {
        (floats, 0) => *samples = floats,
        (_, count) => {
            return Err(Error::Input(format!("{count} of its values are too large for an f32")));
        }
    }
    Ok(())
}

/// Returns the number of results that were clipped.
fn from_floats(
    picture: &mut Picture,
    target: Target,
    alpha: Option<AlphaSteps>,
    divisor: f64,
    request: &Request,
    warnings: &mut Warnings,
) -> Result<usize> {
    let (bands, mut marker) = (picture.bands, None);
    if missing::is_possible(&picture.about) {
        let has_nan =
            picture.samples.any(bands, &|_, values| values.iter().any(|value| value.is_nan()));
        if has_nan && !target.format.holds_any_type() && request.depth.is_none() {
            return Err(Error::Input(format!(
                "a {} file cannot mark its no-data or masked pixels; use .tif or .npy to keep them \
                 marked, or give --depth {} to fill them with one value",
                target.format.name(),
                8 * target.kind.bytes()
            )));
        }
        marker = Some(
            Marker::new(picture, has_nan, target.kind, target.format, warnings).map_err(refused)?,
        );
    }

    let transparent = if target.kind.is_float() { 0.0 } else { 0.5 };
    let edit = |_, values: &mut [f64]| {
        for pixel in values.chunks_mut(bands) {
            alpha.inspect(|alpha| alpha.after_filters(pixel, divisor, transparent));
            let Some(marker) = &marker else { continue };
            let colours = (0..bands).filter(|&band| alpha.is_none_or(|alpha| alpha.band != band));
            colours.for_each(|band| marker.mark(&mut pixel[band]));
        }
    };
    let clipped;
    (picture.samples, clipped) =
        picture.samples.convert(target.kind, bands, &edit).map_err(refused)?;
    marker.into_iter().for_each(|marker| marker.report(warnings));
    if let Some(own) =
        picture.about.alpha.as_mut().filter(|_| alpha.is_some_and(|steps| steps.divides))
    {
        own.is_premultiplied = false;
    }
    Ok(clipped)
}

type Run = fn(&mut Convolver, &Samples, Layout, &mut Samples, &Request) -> Result<Option<Filtered>>;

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
    request: &Request,
) -> Result<Option<Filtered>> {
    // The kernels for floats have been built, so only double precision can still be unavailable.
    let name_the_option = |error| match error {
        Error::Unavailable(cause) => Error::Input(format!("{cause}; {ASK_FOR_SINGLE}")),
        other => other,
    };
    match convolver.prepare_for::<I, O>(layout) {
        Err(error) if input.kind == Type::F64 => return Err(name_the_option(error)),
        prepared => prepared?,
    }
    if request.compiler.is_dumping() {
        return Ok(None);
    }
    let (input, output) = (input.values::<I>(), output.values_mut::<O>());
    let (applied, timing) = timing::stopwatch(|| convolver.apply_into(input, layout, output))
        .map_err(name_the_option)?;
    request.compiler.check_kernel_dir()?;
    let check =
        request.verify.then(|| convolver.verify(input, layout, output, applied)).transpose()?;
    let channels = layout.channels - usize::from(layout.alpha.is_some());
    Ok(Some(Filtered { applied, channels, timing, check: check.unwrap_or_default() }))
}
