//! Summing each tree.

use ocl::{Buffer, Event, Queue};
use sdk_common::{Compiler, DeviceInfo, Limits, Result};

use crate::launch::{Launch, elements};
use crate::{Layout, Orchard, Rung, tuning};

/// The wrapping sum of each tree's apples, for one orchard in one layout.
pub struct Summer(Launch<u32>);

impl Summer {
    /// Builds `rung`'s kernel for `queue`, which is on `device`.
    pub fn build(
        compiler: &Compiler,
        device: &DeviceInfo,
        queue: &Queue,
        orchard: Orchard,
        layout: Layout,
        rung: Rung,
    ) -> Result<Self> {
        let lengths = [elements(orchard.shape(layout))?, orchard.trees];
        let plan = |limits: &Limits| tuning::sum(orchard, layout, rung, limits);
        Launch::build(compiler, device, queue, lengths, plan).map(Self)
    }

    /// Starts summing `orchard` into `totals`, one for each tree.
    pub fn enqueue(&mut self, orchard: &Buffer<u32>, totals: &Buffer<u32>) -> Result<Event> {
        self.0.enqueue(orchard, totals)
    }

    /// The same from host memory to host memory.
    pub fn sum(&mut self, orchard: &[u32]) -> Result<Vec<u32>> {
        self.0.run_on_slice(orchard)
    }
}
