//! The sets of kernels.

use std::fmt;

use sdk_common::{DeviceInfo, Kind};

/// A set of kernels. Every set runs on every device.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rung {
    /// One work-item for each record. Only a [`Splitter`](crate::Splitter) has this rung.
    Plain,
    /// Tuned for GPUs.
    Gpu,
    /// Tuned for CPUs.
    Cpu,
}

impl Rung {
    /// The rungs that every job has.
    pub const ALL: &[Self] = &[Self::Gpu, Self::Cpu];

    /// The rung that is tuned for this kind of device.
    pub fn best(device: &DeviceInfo) -> Self {
        if device.kind == Kind::Cpu { Self::Cpu } else { Self::Gpu }
    }
}

impl fmt::Display for Rung {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
