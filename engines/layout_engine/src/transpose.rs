//! Converting between the layouts, which is transposing a matrix.

use ocl::{Buffer, Event, Queue};
use sdk_common::tune::Problem;
use sdk_common::{Compiler, DeviceInfo, Limits, Result};

use crate::launch::{Launch, elements};
use crate::tuning::{Setting, transpose};
use crate::{Element, Rung, Shape};

/// The transpose of matrices of one shape.
#[derive(Debug)]
pub struct Transposer<T: Element> {
    pub(crate) launch: Launch<T>,
    rung: Rung,
}

impl<T: Element> Transposer<T> {
    /// Builds the kernel of `rung`, or for `None` of the fastest rung, for inputs of `shape`. The
    /// kernel runs on `queue`, which is on `device`.
    ///
    /// # Errors
    ///
    /// If the sizes are out of range, or the kernel exceeds the device's limits or does not build.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        shape: Shape,
        rung: impl Into<Option<Rung>>,
    ) -> Result<Self> {
        let lengths = [elements(shape)?; 2];
        let setting = Setting::choose(compiler, device, &Self::problem(shape), rung.into())
            .require_tuned()?;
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
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn enqueue(&mut self, input: &Buffer<T>, output: &Buffer<T>) -> Result<Event> {
        self.launch.enqueue(input, output)
    }

    /// Returns the transpose of a `matrix` in host memory.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn transpose(&mut self, matrix: &[T]) -> Result<Vec<T>> {
        self.launch.run_on_slice(matrix)
    }

    /// Fills `result` with the transpose of `matrix`. With large data that is several times as fast as
    /// [`transpose`](Self::transpose), whose new vector causes page faults.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn transpose_into(&mut self, matrix: &[T], result: &mut [T]) -> Result<()> {
        self.launch.round_trip(matrix, result, false)
    }
}
