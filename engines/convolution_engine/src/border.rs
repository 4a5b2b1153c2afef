//! What lies beyond an image's edge.

use std::str::FromStr;

use sdk_common::{Error, Result};

use crate::{Filter, Size};

/// How an image continues past its edge, with `scipy.ndimage`'s names and meanings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Border {
    /// `d c b a | a b c d | d c b a`
    Reflect,
    /// `a a a a | a b c d | d d d d`
    Nearest,
    /// `d c b | a b c d | c b a`
    Mirror,
    /// `a b c d | a b c d | a b c d`
    Wrap,
    /// `0 0 0 0 | a b c d | 0 0 0 0`
    Constant,
    /// The image does not continue, so the output is smaller by the filter's size minus 1.
    Valid,
}

impl FromStr for Border {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Ok(match name {
            "reflect" => Self::Reflect,
            "nearest" => Self::Nearest,
            "mirror" => Self::Mirror,
            "wrap" => Self::Wrap,
            "constant" => Self::Constant,
            "valid" => Self::Valid,
            _ => return Err("choose reflect, nearest, mirror, wrap, constant or valid"),
        })
    }
}

impl Border {
    /// The names that `parse` takes.
    pub const NAMES: &[&str] = &["reflect", "nearest", "mirror", "wrap", "constant", "valid"];

    /// The size of what `filter` makes of an image of `size`.
    ///
    /// # Errors
    ///
    /// If there would be no output.
    pub fn output_size(self, size @ [width, height]: Size, filter: &Filter) -> Result<Size> {
        let [filter_width, filter_height] = filter.size();
        match self {
            _ if width == 0 || height == 0 => Err(Error::Input("the image is empty".into())),
            Self::Valid if filter_width > width || filter_height > height => {
                Err(Error::Input(format!(
                    "a {filter_width} x {filter_height} filter has no valid region in a \
                 {width} x {height} image; choose another border"
                )))
            }
            Self::Valid => Ok([width + 1 - filter_width, height + 1 - filter_height]),
            _ => Ok(size),
        }
    }

    /// The input pixel that lies under the filter's top left corner when the first output is
    /// computed.
    pub(crate) fn first_origin(self, filter: &Filter) -> [isize; 2] {
        filter.centre().map(|centre| if self == Self::Valid { 0 } else { -(centre as isize) })
    }
}
