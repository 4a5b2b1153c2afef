//! A picture's values, in the type that its file has them in.

use bytemuck::Pod;
use memmap2::MmapMut;
use num_traits::AsPrimitive;
use rayon::prelude::*;
use sdk_common::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

/// Runs `$body` with `$T` standing for the Rust type of `$kind`.
macro_rules! with_type {
    ($kind:expr, $T:ident => $body:expr) => {
        with_type!($kind, $T => $body; U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32,
            I64 i64, F16 half::f16, F32 f32, F64 f64)
    };
    ($kind:expr, $T:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $kind {
            $($crate::tool::samples::Type::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(super) use with_type;

impl Type {
    /// `letter` is `u`, `i` or `f`.
    pub fn of(letter: char, bytes: usize) -> Option<Self> {
        use Type::*;
        let all = [U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64];
        all.into_iter().find(|kind| kind.letter() == letter && kind.bytes() == bytes)
    }

    /// Rust's name for it, such as `u16`.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn letter(self) -> char {
        self.name().remove(0)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The number of this type that is nearest to `value`. An integer's for NaN is 0.
    pub fn nearest(self, value: f64) -> f64 {
        let value = if self.is_float() { value } else { value.round_ties_even() };
        with_type!(self, T => {
            let [least, most] = [T::MIN, T::MAX].map(AsPrimitive::<f64>::as_);
            let stored: T = if value.is_finite() { value.clamp(least, most) } else { value }.as_();
            stored.as_()
        })
    }

    pub fn bytes(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    /// The largest value of an integer. For a float it is 1, which stands for white or opaque.
    pub fn top(self) -> f64 {
        if self.is_float() { 1.0 } else { self.nearest(f64::MAX) }
    }
}

/// Values in this machine's byte order. They start on a page, so a CPU driver need not copy them.
pub struct Samples {
    pub kind: Type,
    memory: MmapMut,
}

impl Samples {
    pub fn zeroed(kind: Type, len: usize) -> Result<Self> {
        let memory = MmapMut::map_anon(len.saturating_mul(kind.bytes())).map_err(|_| {
            Error::Input(format!("there is not enough memory for {len} values of {}", kind.name()))
        })?;
        // Large pages are several times quicker to fill for the first time.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self { kind, memory })
    }

    /// The system supplies a page only when it is first written. This has it supply them all now,
    /// and is for values that are still zero.
    pub fn touch_pages(&mut self) {
        const PAGE: usize = 4 << 10;
        const LARGE_PAGE: usize = 2 << 20;
        self.memory.par_chunks_mut(LARGE_PAGE).for_each(|part| {
            part.iter_mut().step_by(PAGE).for_each(|byte| *byte = 0);
        });
    }

    pub fn len(&self) -> usize {
        self.memory.len() / self.kind.bytes()
    }

    /// The values as their own type, or as bytes.
    pub fn values<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.memory)
    }

    pub fn values_mut<T: Pod>(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.memory)
    }

    /// Changes between this machine's byte order and a file's.
    pub fn swap_unless(&mut self, file_is_big_endian: bool) {
        if file_is_big_endian != cfg!(target_endian = "big") && self.kind.bytes() > 1 {
            let bytes = self.kind.bytes();
            self.memory.par_chunks_mut(1 << 20).for_each(|part| {
                part.chunks_exact_mut(bytes).for_each(<[u8]>::reverse);
            });
        }
    }

    pub fn get(&self, index: usize) -> f64 {
        with_type!(self.kind, T => self.values::<T>()[index].as_())
    }

    /// Sets the values at `indices` to `value`.
    pub fn fill(&mut self, indices: impl Iterator<Item = usize>, value: f64) {
        with_type!(self.kind, T => {
            let values = self.values_mut::<T>();
            indices.for_each(|index| values[index] = value.as_());
        });
    }

    /// The values as `f32`, and the number of them that lost digits on the way. A value becomes NaN
    /// where `is_hole` says so of its index and the value.
    pub fn to_f32(&self, is_hole: impl Fn(usize, f64) -> bool + Sync) -> Result<(Self, usize)> {
        let mut floats = Self::zeroed(Type::F32, self.len())?;
        let convert = |(index, float): (usize, &mut f32)| {
            let value = self.get(index);
            if is_hole(index, value) {
                *float = f32::NAN;
                return Ok(0);
            }
            *float = value as f32;
            if value.is_finite() && float.is_infinite() {
                return Err(Error::Input(format!("the value {value:e} is too large for an f32")));
            }
            // From 2^53 on, an integer may have lost digits in the `f64` already.
            let is_exact = match self.kind {
                Type::U64 => *float as i128 == self.values::<u64>()[index].into(),
                Type::I64 => *float as i128 == self.values::<i64>()[index].into(),
                _ => f64::from(*float) == value || value.is_nan(),
            };
            Ok(usize::from(!is_exact))
        };
        let inexact =
            floats.values_mut().par_iter_mut().enumerate().map(convert).sum::<Result<_>>()?;
        Ok((floats, inexact))
    }

    /// These `f32` values as `kind`, rounded and clipped, and the number of them that were clipped.
    pub fn round_to(&self, kind: Type) -> Result<(Self, usize)> {
        let mut stored = Self::zeroed(kind, self.len())?;
        let is_float = kind.is_float();
        let clipped = with_type!(kind, T => {
            let pairs = stored.values_mut::<T>().par_iter_mut().zip(self.values::<f32>());
            let convert = |(stored, &float): (&mut T, &f32)| {
                let value = if is_float { float } else { float.round_ties_even() };
                *stored = value.as_();
                let kept: f32 = (*stored).as_();
                usize::from(if is_float { kept.is_finite() != value.is_finite() } else { kept != value })
            };
            pairs.map(convert).sum()
        });
        Ok((stored, clipped))
    }

    /// `count` items of `item_len` values each, where item i is this one's item `source(i)`.
    pub fn gather(
        &self,
        count: usize,
        item_len: usize,
        source: impl Fn(usize) -> usize + Sync,
    ) -> Result<Self> {
        let mut gathered = Self::zeroed(self.kind, count * item_len)?;
        let bytes = item_len * self.kind.bytes();
        gathered.memory.par_chunks_mut(bytes).enumerate().for_each(|(index, item)| {
            item.copy_from_slice(&self.memory[source(index) * bytes..][..bytes]);
        });
        Ok(gathered)
    }
}
