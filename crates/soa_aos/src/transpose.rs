//! Converting between the layouts, which is transposing a matrix.

use ocl::{Buffer, Event, OclPrm, Queue};
use sdk_common::{Compiler, DeviceInfo, Limits, Result};

use crate::launch::{Launch, elements};
use crate::{Rung, Shape, tuning};

/// A type that can be transposed. Elements are only moved, so for any other type of 1, 2, 4 or
/// 8 bytes, cast to the unsigned integer of its size.
pub trait Element: OclPrm + bytemuck::Pod {
    /// Its name in OpenCL C.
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
pub struct Transposer<T: Element>(Launch<T>);

impl<T: Element> Transposer<T> {
    /// Builds `rung`'s kernel for inputs of `shape`, for `queue`, which is on `device`.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        shape: Shape,
        rung: Rung,
    ) -> Result<Self> {
        let lengths = [elements(shape)?; 2];
        let plan = |limits: &Limits| tuning::transpose::<T>(shape, rung, device, limits);
        Launch::build(compiler, device, queue, lengths, plan).map(Self)
    }

    /// Starts transposing `input` into `output`.
    pub fn enqueue(&mut self, input: &Buffer<T>, output: &Buffer<T>) -> Result<Event> {
        self.0.enqueue(input, output)
    }

    /// The same from host memory to host memory.
    pub fn transpose(&mut self, matrix: &[T]) -> Result<Vec<T>> {
        self.0.run_on_slice(matrix)
    }
}
