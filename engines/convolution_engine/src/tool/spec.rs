//! `--filter SPEC`: a preset, or a file of weights.

use std::path::Path;

use crate::Filter;
use sdk_common::{Error, Result, count_up_to, files};

use super::matrix_text::{self, MAX_WEIGHTS};
use super::npy;
use image_file::Format;

const PRESETS: [(&str, [i8; 9]); 5] = [
    ("sharpen", [0, -1, 0, -1, 5, -1, 0, -1, 0]),
    ("sobel-x", [-1, 0, 1, -2, 0, 2, -1, 0, 1]),
    ("sobel-y", [-1, -2, -1, 0, 0, 0, 1, 2, 1]),
    ("laplacian", [0, 1, 0, 1, -4, 1, 0, 1, 0]),
    ("emboss", [-2, -1, 0, -1, 1, 1, 0, 1, 2]),
];

pub fn read(spec: &Path, normalize: bool) -> Result<Filter> {
    let name = spec.to_string_lossy().to_lowercase();
    let blame = || Error::input(format!("--filter {}", spec.display()));
    // These two already sum to 1.
    if let Some(sigma) = name.strip_prefix("gaussian:") {
        let sigma =
            sigma.trim().parse().map_err(|_| "give sigma as a number, such as 1.5".to_owned());
        return sigma.and_then(|s| Filter::gaussian(s).map_err(|e| e.to_string())).map_err(blame());
    }
    if let Some(side) = name.strip_prefix("box:") {
        let side = count_up_to::<{ Filter::MAX_SIDE }>(side.trim()).map_err(blame())?;
        let line = vec![1.0 / side as f64; side];
        return Filter::separable(&line, &line);
    }

    let (width, weights) = match PRESETS.iter().find(|(preset, _)| *preset == name) {
        Some((_, weights)) => (3, weights.map(f64::from).to_vec()),
        None if !spec.exists() => {
            let presets = PRESETS.map(|(name, _)| name).join(", ");
            return Err(blame()(format!("no such file, and not gaussian:SIGMA, box:N, {presets}")));
        }
        None if Format::named(spec).is_ok_and(|format| format == Format::Npy) => {
            // This refuses any other shape, and too many weights.
            let width = engine_common::npy::open(spec, MAX_WEIGHTS as u64)?.columns;
            let matrix = npy::decode(engine_common::npy::open_any(spec)?);
            let samples = matrix.map_err(Error::input(spec.display()))?.samples;
            (width, samples.to_f64(0, samples.count()))
        }
        None => matrix_text::parse(&files::read_text(spec)?).map_err(blame())?,
    };
    finish(width, weights, normalize).map_err(blame())
}

fn finish(width: usize, mut weights: Vec<f64>, normalize: bool) -> Result<Filter, String> {
    if weights.len() > MAX_WEIGHTS {
        return Err(format!("{} weights are past the limit of {MAX_WEIGHTS}", weights.len()));
    }
    let sum: f64 = weights.iter().sum();
    if normalize && sum.is_finite() {
        // Weights saved with a few digits do not cancel exactly.
        if sum.abs() <= 1e-6 * weights.iter().map(|weight| weight.abs()).sum::<f64>() {
            return Err("the weights sum to 0, so --normalize cannot scale them to 1".into());
        }
        weights.iter_mut().for_each(|weight| *weight /= sum);
    }
    Filter::new(width, weights.len() / width.max(1), &weights).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_box_has_its_side_in_any_case(name in "(box|Box|BOX): ?", side in 1..200_usize) {
            let filter = read(Path::new(&format!("{name}{side}")), false).unwrap();
            prop_assert_eq!(filter.size(), [side; 2]);
        }

        #[test]
        fn any_number_gives_a_filter_within_the_limit_or_a_message(
            spec in "(box|gaussian):(-?[0-9]{0,5}([.,][0-9])?(e-?[0-9]{1,3})?|nan|inf)",
        ) {
            match read(Path::new(&spec), false) {
                Ok(filter) => prop_assert!((1..=Filter::MAX_SIDE).contains(&filter.size()[0])),
                Err(error) => prop_assert!(error.to_string().contains(&spec)),
            }
        }
    }
}
