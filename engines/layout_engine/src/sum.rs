//! Summing each tree.

use ocl::{Buffer, Event, Queue};
use sdk_common::tune::Problem;
use sdk_common::{Compiler, DeviceInfo, Error, Limits, Result};

use crate::launch::{Launch, elements};
use crate::tuning::Setting;
use crate::tuning::sum::Sum;
use crate::{Layout, Orchard, Rung};

/// The wrapping sum of each tree's apples, for one orchard in one layout.
#[derive(Debug)]
pub struct Summer {
    launch: Launch<u32>,
    rung: Rung,
}

impl Summer {
    /// Builds `rung`'s kernel for `queue`, which is on `device`.
    ///
    /// # Errors
    ///
    /// If the sizes are out of range, or the kernel exceeds the device's limits or does not build.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        orchard: Orchard,
        layout: Layout,
        rung: Rung,
    ) -> Result<Self> {
        Self::touching(compiler, device, queue, orchard, layout, orchard.apples, Some(rung))
    }

    /// Builds the kernel for a sum that reads only `touch` of a tree's apples: the first, and the
    /// rest `apples / touch` apart. With no `rung`, the fastest rung is built.
    ///
    /// # Errors
    ///
    /// If the sizes are out of range, or the kernel exceeds the device's limits or does not build.
    pub fn touching(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        orchard: Orchard,
        layout: Layout,
        touch: usize,
        rung: Option<Rung>,
    ) -> Result<Self> {
        let lengths = [elements(orchard.shape(layout))?, orchard.trees];
        if !(1..=orchard.apples).contains(&touch) {
            return Err(Error::Input(format!(
                "a sum cannot touch {touch} of {} apples",
                orchard.apples
            )));
        }
        let sum = Sum { orchard, layout, touch };
        let setting = Setting::choose(compiler, device, &sum.problem(), rung).require_tuned()?;
        let grid = |limits: &Limits| sum.grid(&setting, limits);
        Ok(Self {
            launch: Launch::build(compiler, device, queue, (setting.rung, lengths), grid)?,
            rung: setting.rung,
        })
    }

    /// The candidates that `--tune` tries for sums like this one.
    pub fn problem(orchard: Orchard, layout: Layout, touch: usize) -> Problem {
        Sum { orchard, layout, touch }.problem()
    }

    /// The rung that was built.
    pub fn rung(&self) -> Rung {
        self.rung
    }

    /// Starts summing `orchard` into `totals`, one for each tree.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn enqueue(&mut self, orchard: &Buffer<u32>, totals: &Buffer<u32>) -> Result<Event> {
        self.launch.enqueue(orchard, totals)
    }

    /// Returns each tree's total, for an `orchard` in host memory.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn sum(&mut self, orchard: &[u32]) -> Result<Vec<u32>> {
        self.launch.run_on_slice(orchard)
    }

    /// Fills `totals` with each tree's total, for an `orchard` in host memory.
    ///
    /// # Errors
    ///
    /// If a length does not match the shape, or an OpenCL call fails.
    pub fn sum_into(&mut self, orchard: &[u32], totals: &mut [u32]) -> Result<()> {
        self.launch.round_trip(orchard, totals, false)
    }
}
