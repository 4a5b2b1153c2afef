//! Converting between the layouts, which is transposing a matrix.

use ocl::{Buffer, Event, OclPrm, Queue};
use sdk_common::tune::Problem;
use sdk_common::{Compiler, DeviceInfo, Limits, Result};

use crate::engine::launch::{Launch, elements};
use crate::engine::tuning::{Setting, transpose};
use crate::{Rung, Shape};

/// A type that can be transposed. Elements are only moved, so for any other type of 1, 2, 4 or
/// 8 bytes, cast to the unsigned integer of its size.
pub trait Element: OclPrm + bytemuck::Pod {
    /// The type's name in OpenCL C.
    const NAME: &str;
}

impl Element for u8 {
    const NAME: &str = "uchar";
}

impl Element for u16 {
    const NAME: &str = "ushort";
}

impl Element for u32 {
    const NAME: &str = "uint";
}

impl Element for u64 {
    const NAME: &str = "ulong";
}

/// The transpose of matrices of one shape.
pub struct Transposer<T: Element> {
    pub(crate) launch: Launch<T>,
    rung: Rung,
}

impl<T: Element> Transposer<T> {
    /// Builds the kernel of `rung`, or for `None` of the fastest rung, for inputs of `shape`. The
    /// kernel runs on `queue`, which is on `device`.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        shape: Shape,
        rung: impl Into<Option<Rung>>,
    ) -> Result<Self> {
        let lengths = [elements(shape)?; 2];
        let setting = Setting::choose(compiler, device, &Self::problem(shape), rung.into());
        let grid = |limits: &Limits| transpose::grid::<T>(shape, &setting, device, limits);
        Ok(Self {
            launch: Launch::build(compiler, device, queue, (setting.rung, lengths), grid)?,
            rung: setting.rung,
        })
    }

    /// The candidates that `--tune` tries for matrices of about this `shape`.
    pub fn problem(shape: Shape) -> Problem {
        transpose::problem::<T>(shape)
    }

    /// The rung that was built.
    pub fn rung(&self) -> Rung {
        self.rung
    }

    /// Starts transposing `input` into `output`.
    pub fn enqueue(&mut self, input: &Buffer<T>, output: &Buffer<T>) -> Result<Event> {
        self.launch.enqueue(input, output)
    }

    /// Returns the transpose of a `matrix` in host memory.
    pub fn transpose(&mut self, matrix: &[T]) -> Result<Vec<T>> {
        self.launch.run_on_slice(matrix)
    }
}
