//! The ladder of kernels: which a device can run, and in what shape.

use std::fmt;

use sdk_common::{Compiler, DeviceInfo, Error, Kind, Limits, Result};

/// Local memory for a table of 256 words in each of 32 banks.
const BANKED_TABLE_BYTES: usize = 32 << 10;

/// The work-group of the table rungs, and the stride that `skewed_ctr.h` relies on.
const GROUP: usize = 256;

/// A kernel of the ladder. Each is explained at the top of its file in `kernels/`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Rung {
    /// The rounds as FIPS-197 gives them, with the S-box in local memory.
    Textbook,
    /// Four round tables.
    Tables,
    /// One round table in every bank, so free of conflicts.
    Banked,
    /// Four tables free of conflicts, and CTR's first rounds worked out once.
    Skewed,
    /// The same, addressed by NVIDIA's `dp4a`.
    Nvidia,
    /// The processor's AES instructions.
    X86,
}

impl fmt::Display for Rung {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Rung {
    /// Every rung, from the plainest up.
    pub const ALL: &[Self] =
        &[Self::Textbook, Self::Tables, Self::Banked, Self::Skewed, Self::Nvidia, Self::X86];

    /// The fastest rung that `device` supports.
    pub fn best(compiler: &Compiler, device: &DeviceInfo) -> Result<Self> {
        let candidates: &[Self] = match device.kind {
            Kind::Cpu => &[Self::X86, Self::Tables],
            _ => &[Self::Nvidia, Self::Skewed, Self::Tables],
        };
        for &rung in candidates {
            match rung.build_options(compiler, device) {
                Err(Error::Unavailable(_)) => {}
                other => return other.map(|_| rung),
            }
        }
        Ok(Self::Textbook)
    }

    /// The rung's own build options, or [`Error::Unavailable`] with why `device` cannot run it.
    pub(crate) fn build_options(self, compiler: &Compiler, device: &DeviceInfo) -> Result<String> {
        let lacks = |what| Err(Error::Unavailable(format!("{} has no {what}", device.name)));
        let table_bytes = match self {
            Self::X86 => {
                return match compiler.probe(device, "probe.cl")? {
                    0 => lacks("x86 AES instructions"),
                    width => Ok(format!("-D WIDTH={width}")),
                };
            }
            Self::Nvidia if device.nvidia_capability() < Some([6, 1]) => {
                return lacks("dp4a, which needs an NVIDIA GPU of compute capability 6.1");
            }
            Self::Textbook => 1 << 10,
            Self::Tables => 4 << 10,
            Self::Banked | Self::Skewed | Self::Nvidia => BANKED_TABLE_BYTES,
        };
        device.limits.require_group(&[1], table_bytes).map(|()| String::new())
    }

    /// The global and local work sizes for `blocks` blocks.
    pub(crate) fn work_size(self, limits: &Limits, blocks: usize) -> (usize, usize) {
        if self == Self::X86 {
            // Runs of 64 KiB or more, and enough of them to even out the cores.
            return (blocks.div_ceil(4096).min(8 * limits.compute_units), 1);
        }
        // A group starts by filling its table, so each work-item should get many blocks. With
        // data to spare, more groups than run at once even out the finish.
        let waves = (blocks / (128 * GROUP * limits.compute_units)).clamp(2, 12);
        let groups = blocks.div_ceil(GROUP).min(waves * limits.compute_units);
        (groups * GROUP, limits.fit_group([GROUP])[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_sizes_fit_small_devices() {
        for group_size in [1, 8, 64, 100, 1024] {
            let mut limits = Limits::default();
            limits.group_size = group_size;
            for blocks in [1, 255, 257, 1 << 28] {
                let (global, local) = Rung::Skewed.work_size(&limits, blocks);
                assert!(global > 0 && local <= group_size);
                assert_eq!((global % local, global % GROUP), (0, 0));
            }
        }
    }

    #[test]
    fn auto_steps_down_with_local_memory() {
        let compiler = Compiler::new(crate::KERNELS);
        let mut device = sdk_common::default_device().unwrap();
        (device.kind, device.extensions) = (Kind::Gpu, Vec::new());
        for (kib, rung) in [(32, Rung::Skewed), (16, Rung::Tables), (1, Rung::Textbook)] {
            device.limits.local_bytes = kib << 10;
            assert_eq!(Rung::best(&compiler, &device).unwrap(), rung);
        }
    }
}
