//! NumPy's `.npy`: height x width, or height x width x bands.

use std::io::{Read, Write};
use std::path::Path;

use sdk_common::npy::{self, AnyArray, Dtype};
use sdk_common::{Error, Result};

use super::Fault;
use crate::tool::picture::{Origin, Picture};
use crate::tool::samples::Type;
use crate::tool::warnings::Warnings;

pub fn read(path: &Path, warnings: &mut Warnings) -> Result<Picture> {
    let picture = decode(npy::open_any(path)?).map_err(Error::input(path.display()))?;
    let ([width, height], bands) = (picture.size, picture.bands);
    if bands > 4 && bands > width.min(height) {
        warnings.push(format!(
            "it is taken as {height} rows of {width} pixels with {bands} channels each; \
             save a stack of images as a TIFF"
        ));
    }
    Ok(picture)
}

pub fn decode(AnyArray { dtype, shape, fortran_order, mut file, .. }: AnyArray) -> Result<Picture> {
    let refuse = |cause: String| Err(Error::Input(cause));
    let Dtype::Plain(name) = &dtype else {
        return refuse("the elements are structured records, not plain numbers".into());
    };
    let letter = name.replace('b', "u").chars().nth(1).unwrap_or_default();
    let Some(kind) = Type::of(letter, dtype.bytes()) else {
        return refuse(format!("the type {name} is not an integer or a float of up to 64 bits"));
    };
    let (height, width, bands) = match shape[..] {
        [height, width] => (height, width, 1),
        [height, width, bands] => (height, width, bands),
        _ => return refuse(format!("the array has {} dimensions, not 2 or 3", shape.len())),
    };

    let mut picture = Picture::new([width, height], bands, kind)?;
    // Nothing in an array marks a band as alpha.
    (picture.about.is_colour, picture.about.alpha) = (matches!(bands, 3 | 4), None);
    picture.about.origin =
        Origin::Array { has_band_axis: shape.len() == 3, is_boolean: name.contains('b') };
    file.read_exact(picture.samples.values_mut())
        .map_err(Error::input("it shrank as it was read"))?;
    picture.samples.swap_unless(name.starts_with('>'));
    if fortran_order {
        let source =
            |i: usize| (i % bands * width + i / bands % width) * height + i / bands / width;
        picture.samples = picture.samples.gather(picture.samples.len(), 1, source)?;
    }
    Ok(picture)
}

pub fn write(picture: &mut Picture, writer: &mut impl Write) -> Result<(), Fault> {
    let ([width, height], kind) = (picture.size, picture.samples.kind);
    let order = if kind.bytes() == 1 { '|' } else { '<' };
    let dtype = format!("{order}{}{}", kind.letter(), kind.bytes());
    let had_band_axis = matches!(picture.about.origin, Origin::Array { has_band_axis: true, .. });
    let dimensions = if picture.bands > 1 || had_band_axis { 3 } else { 2 };
    writer.write_all(&npy::header(&dtype, &[height, width, picture.bands][..dimensions]))?;
    picture.samples.swap_unless(false);
    Ok(writer.write_all(picture.samples.values())?)
}
