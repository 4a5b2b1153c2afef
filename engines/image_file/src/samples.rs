//! A picture's values, in the type that its file has them in.

use bytemuck::Pod;
use memmap2::MmapMut;
use num_traits::AsPrimitive;
use rayon::prelude::*;

use crate::error::{Error, Result};

/// About how many values a core converts at a time. As `f64`, they fit its first-level cache.
const RUN: usize = 4096;

/// The type of a picture's values. Each is named as Rust's type is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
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
            $($crate::samples::Type::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_type;

impl Type {
    /// The type with this size in `bytes`, if there is one. `letter` is `u`, `i` or `f`.
    pub fn of(letter: char, bytes: usize) -> Option<Self> {
        use Type::*;
        let all = [U8, U16, U32, U64, I8, I16, I32, I64, F16, F32, F64];
        all.into_iter().find(|kind| kind.letter() == letter && kind.bytes() == bytes)
    }

    /// Rust's name for it, such as `u16`.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// `u`, `i` or `f`.
    pub fn letter(self) -> char {
        self.name().remove(0)
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// The number of this type that is nearest to `value`. For an integer type, NaN becomes 0.
    pub fn nearest(self, value: f64) -> f64 {
        let value = if self.is_float() { value } else { rounded(value) };
        with_type!(self, T => {
            let [least, most] = [T::MIN, T::MAX].map(AsPrimitive::<f64>::as_);
            let stored: T = if value.is_finite() { value.clamp(least, most) } else { value }.as_();
            stored.as_()
        })
    }

    /// The size of one value.
    pub fn bytes(self) -> usize {
        with_type!(self, T => size_of::<T>())
    }

    /// The largest value of an integer. For a float it is 1, which stands for white or opaque.
    pub fn top(self) -> f64 {
        if self.is_float() { 1.0 } else { self.nearest(f64::MAX) }
    }
}

/// `value` rounded to the nearest whole number, ties to even. On x86-64, `round_ties_even` is a slow
/// call. Adding a large number and taking it away again does the same.
fn rounded(value: f64) -> f64 {
    const LARGE: f64 = (3_u64 << 51) as f64;
    if value.abs() < LARGE / 3.0 { value + LARGE - LARGE } else { value.round_ties_even() }
}

/// Values in this machine's byte order. They are page-aligned, so a CPU driver need not copy them.
#[derive(Debug)]
pub struct Samples {
    /// Their type.
    pub kind: Type,
    memory: MmapMut,
}

impl Samples {
    /// `len` zeros.
    ///
    /// # Errors
    ///
    /// If there is not enough memory.
    pub fn zeroed(kind: Type, len: usize) -> Result<Self> {
        let memory = MmapMut::map_anon(len.saturating_mul(kind.bytes())).map_err(|_| {
            Error(format!("there is not enough memory for {len} values of {}", kind.name()))
        })?;
        // Large pages are several times quicker to fill for the first time.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        Ok(Self { kind, memory })
    }

    /// The operating system allocates a page only when it is first written. This function makes it
    /// allocate all pages now. Call it only while the values are still zero.
    pub fn touch_pages(&mut self) {
        const PAGE: usize = 4 << 10;
        const LARGE_PAGE: usize = 2 << 20;
        self.memory.par_chunks_mut(LARGE_PAGE).for_each(|part| {
            part.iter_mut().step_by(PAGE).for_each(|byte| *byte = 0);
        });
    }

    /// The number of values.
    pub fn count(&self) -> usize {
        self.memory.len() / self.kind.bytes()
    }

    /// The values as their own type, or as bytes.
    pub fn values<T: Pod>(&self) -> &[T] {
        bytemuck::cast_slice(&self.memory)
    }

    /// The values as their own type, or as bytes, for writing.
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

    /// Sets the values at `indices` to `value`.
    pub(crate) fn fill(&mut self, indices: impl Iterator<Item = usize>, value: f64) {
        with_type!(self.kind, T => {
            let values = self.values_mut::<T>();
            indices.for_each(|index| values[index] = value.as_());
        });
    }

    /// The values from index `first` on, as `f64`, but at most `count` of them.
    pub fn to_f64(&self, first: usize, count: usize) -> Vec<f64> {
        with_type!(self.kind, T => self.values::<T>()[first..].iter().take(count).map(|value| value.as_()).collect())
    }

    /// Whether `test` holds for some run of whole pixels, which have `bands` values each. `test` is
    /// given the index of the run's first pixel, and the run's values.
    pub fn any(&self, bands: usize, test: &(dyn Fn(usize, &mut [f64]) -> bool + Sync)) -> bool {
        let run = RUN.next_multiple_of(bands);
        let firsts = (0..self.count()).into_par_iter().step_by(run);
        firsts.any(|first| test(first / bands, &mut self.to_f64(first, run)))
    }

    /// The values as `kind`, and the number of them that `kind` could not hold. Before they are
    /// rounded and clipped, `edit` may change them, a run at a time as in [`any`](Self::any).
    ///
    /// # Errors
    ///
    /// If there is not enough memory.
    pub fn convert(
        &self,
        kind: Type,
        bands: usize,
        edit: &(dyn Fn(usize, &mut [f64]) + Sync),
    ) -> Result<(Self, usize)> {
        let (mut converted, run) = (Self::zeroed(kind, self.count())?, RUN.next_multiple_of(bands));
        let is_float = kind.is_float();
        let convert_run = |(index, bytes): (usize, &mut [u8])| -> usize {
            let mut values = self.to_f64(index * run, run);
            edit(index * run / bands, &mut values);
            with_type!(kind, T => {
                let store = |(stored, value): (&mut T, f64)| {
                    let value = if is_float { value } else { rounded(value) };
                    *stored = value.as_();
                    let kept: f64 = (*stored).as_();
                    usize::from(if is_float { kept.is_finite() != value.is_finite() } else { kept != value })
                };
                bytemuck::cast_slice_mut(bytes).iter_mut().zip(values).map(store).sum()
            })
        };
        let clipped =
            converted.memory.par_chunks_mut(run * kind.bytes()).enumerate().map(convert_run).sum();
        Ok((converted, clipped))
    }

    /// `count` items of `item_len` values each, where item i is this one's item `source(i)`.
    ///
    /// # Errors
    ///
    /// If there is not enough memory.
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
