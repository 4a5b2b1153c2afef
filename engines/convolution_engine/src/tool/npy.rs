//! NumPy's `.npy`: height x width, or height x width x bands.

use std::io::{self, Read, Write};
use std::path::Path;

use engine_common::npy::{self, AnyArray, Dtype};
use sdk_common::{Error, Result};

use super::request::refused;
use image_file::{Colours, Origin, Picture, Type};

pub fn read(path: &Path) -> Result<Picture> {
    let array = npy::open_any(path)?;
    // The last axis is taken as the channels if it is at most 4 long, if the other two axes are
    // equal, or if both of them are longer than it.
    if let [height, width, bands] = array.shape[..]
        && bands > 4
        && height != width
        && bands >= height.min(width)
    {
        return Err(Error::Input(format!(
            "{}: an array of {height} x {width} x {bands} looks like channels first, or a stack; \
             save numpy.moveaxis(array, 0, -1), or save it as a TIFF, which says what its axes are",
            path.display()
        )));
    }
    decode(array).map_err(Error::input(path.display()))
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

    let mut picture = Picture::new([width, height], bands, kind).map_err(refused)?;
    let about = &mut picture.about;
    about.colours = if matches!(bands, 3 | 4) { Colours::Rgb } else { Colours::Grey };
    about.alpha = None; // Nothing in an array marks a band as alpha.
    about.white = name.contains('b').then_some(1.0);
    about.origin = Origin::Array { has_band_axis: shape.len() == 3 };
    file.read_exact(picture.samples.values_mut())
        .map_err(Error::input("it shrank as it was read"))?;
    picture.samples.swap_unless(name.starts_with('>'));
    if fortran_order {
        let source =
            |i: usize| (i % bands * width + i / bands % width) * height + i / bands / width;
        picture.samples =
            picture.samples.gather(picture.samples.count(), 1, source).map_err(refused)?;
    }
    Ok(picture)
}

pub fn write(picture: &mut Picture, writer: &mut impl Write) -> io::Result<()> {
    let ([width, height], kind) = (picture.size, picture.samples.kind);
    let order = if kind.bytes() == 1 { '|' } else { '<' };
    let dtype = format!("{order}{}{}", kind.letter(), kind.bytes());
    let had_band_axis = matches!(picture.about.origin, Origin::Array { has_band_axis: true });
    let dimensions = if picture.bands > 1 || had_band_axis { 3 } else { 2 };
    writer.write_all(&npy::header(&dtype, &[height, width, picture.bands][..dimensions]))?;
    picture.samples.swap_unless(false);
    writer.write_all(picture.samples.values())
}
