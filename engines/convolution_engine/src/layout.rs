//! How pixels are stored: their type, and how an image lies in a slice.

use std::fmt::Debug;

use ocl::OclPrm;
use rayon::prelude::*;
use sdk_common::{Error, Result};

use crate::Size;

/// A type that pixels are stored in: `u8`, `u16`, `f32` or `f64`.
pub trait Sample: OclPrm + bytemuck::Pod + Into<f64> + Debug + sealed::Stored {}

pub(crate) mod sealed {
    pub trait Stored: Sized {
        /// The type's name in OpenCL C.
        const NAME: &str;
        /// The type's largest value, if the type is an integer.
        const TOP: Option<f32>;

        fn is_finite(&self) -> bool;

        /// The nearest value of this type, and whether `value` had to be clipped to give it.
        fn nearest(value: f64) -> (Self, bool);
    }
}

macro_rules! sample {
    ($type:ty, $name:literal, $top:expr) => {
        impl Sample for $type {}
        impl sealed::Stored for $type {
            const NAME: &str = $name;
            const TOP: Option<f32> = $top;

            #[inline]
            fn is_finite(&self) -> bool {
                (*self as f32).is_finite() || size_of::<Self>() == 8 && (*self as f64).is_finite()
            }

            #[inline]
            fn nearest(value: f64) -> (Self, bool) {
                match Self::TOP {
                    Some(top) => {
                        let range = -0.5..f64::from(top) + 0.5;
                        (value.round_ties_even() as Self, !range.contains(&value))
                    }
                    None => (value as Self, value.is_finite() && !(value as Self).is_finite()),
                }
            }
        }
    };
}
sample!(u8, "uchar", Some(255.0));
sample!(u16, "ushort", Some(65_535.0));
sample!(f32, "float", None);
sample!(f64, "double", None);

/// The largest magnitude among the finite values of `image`.
pub(crate) fn largest_finite<T: Sample>(image: &[T]) -> f64 {
    let largest_of = |part: &[T]| {
        let magnitudes = part.iter().map(|&value| f64::abs(value.into()));
        magnitudes.fold(0.0, |most, next| if next > most && next.is_finite() { next } else { most })
    };
    image.par_chunks(1 << 16).map(largest_of).reduce(|| 0.0, f64::max)
}

/// How an image lies in a slice: row by row with no gaps, and each pixel's channels together.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// The input's width and height.
    pub size: Size,
    /// The values in a pixel. Each channel is filtered alone.
    pub channels: usize,
    /// A channel that passes through unfiltered.
    pub alpha: Option<usize>,
    /// Every result is divided by this before it is stored: 257 turns 16 bits into 8.
    pub divisor: f32,
    /// Whether you will round float results to integers yourself. Each result is then within 0.5 of
    /// the exact one, in place of a float's relative accuracy.
    pub is_rounded_later: bool,
}

impl Layout {
    /// An image whose channels are all filtered, and keep their scale.
    pub fn new(size: Size, channels: usize) -> Self {
        Self { size, channels, alpha: None, divisor: 1.0, is_rounded_later: false }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let cause = match self {
            Self { channels: 0, .. } => "an image needs a channel",
            Self { alpha: Some(alpha), .. } if *alpha >= self.channels => "alpha is not a channel",
            Self { divisor, .. } if !divisor.is_normal() || *divisor < 0.0 => {
                "the divisor must be a positive number"
            }
            _ => return Ok(()),
        };
        Err(Error::Input(cause.into()))
    }

    /// Refuses `values` unless they are an image of `size` with these channels.
    pub(crate) fn require_len<T>(&self, values: &[T], [width, height]: Size) -> Result<()> {
        let (len, channels) = (values.len(), self.channels);
        match width.checked_mul(height).and_then(|pixels| pixels.checked_mul(channels)) {
            Some(needed) if needed == len => Ok(()),
            _ if channels == 1 => {
                Err(Error::Input(format!("{len} pixels are not {width} x {height}")))
            }
            _ => Err(Error::Input(format!("{len} values are not {width} x {height} x {channels}"))),
        }
    }
}

/// What a kernel must know to read and write pixels as they are stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Storage {
    /// The input's sample type, by its name in OpenCL C.
    pub input: &'static str,
    /// The output's sample type, by its name in OpenCL C.
    pub output: &'static str,
    /// The largest value of the output's type, if that type is an integer.
    pub top: Option<f32>,
    pub channels: usize,
    pub divisor: f32,
}

impl Storage {
    pub const PLANES: Self =
        Self { input: "float", output: "float", top: None, channels: 1, divisor: 1.0 };

    pub fn of<I: Sample, O: Sample>(Layout { channels, divisor, .. }: Layout) -> Self {
        Self { input: I::NAME, output: O::NAME, top: O::TOP, channels, divisor }
    }
}
