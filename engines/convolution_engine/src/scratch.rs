//! Device memory that is kept from call to call, and grows when it must.

use ocl::{Buffer, OclPrm};
use sdk_common::{Result, memory};

use crate::executor::Executor;
use crate::{Plane, Size};

pub(crate) struct Scratch<T: OclPrm> {
    executor: Executor,
    buffer: Option<Buffer<T>>,
}

impl<T: OclPrm + bytemuck::Pod> Scratch<T> {
    pub fn new(executor: &Executor) -> Self {
        Self { executor: executor.clone(), buffer: None }
    }

    /// A buffer of at least `len` elements, whose contents are unspecified.
    pub fn buffer(&mut self, len: usize) -> Result<Buffer<T>> {
        if let Some(buffer) = self.buffer.take().filter(|buffer| buffer.len() >= len) {
            return Ok(self.buffer.insert(buffer).clone());
        }
        // A driver may abort when it runs out of memory, so check for room before allocating.
        memory::require_room(&self.executor.device, &[len.saturating_mul(size_of::<T>())], 0)?;
        let buffer = memory::buffer(&self.executor.queue, len)?;
        memory::poison(&buffer)?;
        Ok(self.buffer.insert(buffer).clone())
    }

    /// A buffer that starts with a copy of `values`.
    pub fn holding(&mut self, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.buffer(values.len())?;
        memory::write(&buffer, values)?;
        Ok(buffer)
    }
}

impl Scratch<f32> {
    pub fn plane(&mut self, size @ [width, _]: Size) -> Result<Plane> {
        let pitch = Plane::floats_for([width, 1]);
        Plane::wrap(self.buffer(Plane::floats_for(size))?, size, pitch)
    }
}
