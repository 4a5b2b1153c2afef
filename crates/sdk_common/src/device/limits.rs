//! A device's limits, and work-group sizes that respect them.

use crate::{Error, Result};

/// What a device allows. The default is a small GPU's, for testing plans without one.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "harness", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Limits {
    /// Cores of a CPU, or multiprocessors of a GPU.
    pub compute_units: usize,
    /// The most work-items in a group.
    pub group_size: usize,
    /// The most work-items along each dimension of a group.
    pub group_shape: [usize; 3],
    /// Local memory for one group.
    pub local_bytes: usize,
    /// The largest buffer that can be `constant`.
    pub constant_bytes: usize,
    /// The most that a kernel's arguments may take together.
    pub parameter_bytes: usize,
    /// The largest buffer.
    pub buffer_bytes: usize,
    /// All global memory.
    pub memory_bytes: usize,
    /// A sub-buffer must start at a multiple of this.
    pub alignment_bytes: usize,
    /// Floats in one vector register.
    pub float_lanes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            compute_units: 4,
            group_size: 256,
            group_shape: [256; 3],
            local_bytes: 32 << 10,
            constant_bytes: 64 << 10,
            parameter_bytes: 1024,
            buffer_bytes: 128 << 20,
            memory_bytes: 512 << 20,
            alignment_bytes: 128,
            float_lanes: 1,
        }
    }
}

impl Limits {
    /// Halves the sides of `wanted` until the group fits, the last dimension first.
    pub fn fit_group<const N: usize>(&self, wanted: [usize; N]) -> [usize; N] {
        let mut group = wanted.map(|side| side.max(1));
        for (side, &limit) in group.iter_mut().zip(&self.group_shape) {
            while *side > limit.max(1) {
                *side /= 2;
            }
        }
        for dimension in (0..N).rev() {
            while group[dimension] > 1 && items(&group) > self.group_size {
                group[dimension] /= 2;
            }
        }
        group
    }

    /// [`Error::Unavailable`] unless a group of this shape, with this much local memory, fits.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`], with the limit that the group exceeds.
    pub fn require_group(&self, group: &[usize], local_bytes: usize) -> Result<()> {
        let too_long = group.iter().zip(&self.group_shape).any(|(side, limit)| side > limit);
        if too_long || items(group) > self.group_size {
            return Err(Error::Unavailable(format!(
                "needs work-groups of {group:?}; the device allows {} work-items, at most {:?}",
                self.group_size, self.group_shape
            )));
        }
        if local_bytes > self.local_bytes {
            return Err(Error::Unavailable(format!(
                "needs {local_bytes} bytes of local memory; the device has {}",
                self.local_bytes
            )));
        }
        Ok(())
    }
}

fn items(group: &[usize]) -> usize {
    group.iter().fold(1, |product, &side| product.saturating_mul(side))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limits(group_size: usize, group_shape: [usize; 3]) -> Limits {
        Limits { group_size, group_shape, ..Limits::default() }
    }

    #[test]
    fn groups_shrink_to_small_and_uneven_limits() {
        for (size, shape, expected) in [
            (1024, [1024, 1024, 64], [32, 8]),
            (64, [64, 64, 64], [32, 2]),
            (8, [8, 8, 8], [8, 1]),
            (1, [1, 1, 1], [1, 1]),
            (1024, [1024, 1, 1], [32, 1]),
            (256, [4, 256, 1], [4, 8]),
            (100, [100, 100, 100], [32, 2]),
        ] {
            let limits = limits(size, shape);
            assert_eq!(limits.fit_group([32, 8]), expected);
            assert!(limits.require_group(&expected, 0).is_ok());
        }
    }

    #[test]
    fn a_group_that_does_not_fit_is_refused() {
        let limits = limits(256, [256, 4, 1]);
        assert!(limits.require_group(&[16, 8], 0).is_err());
        assert!(limits.require_group(&[128, 4], 0).is_err());
        assert!(limits.require_group(&[usize::MAX, usize::MAX], 0).is_err());
        assert!(limits.require_group(&[64], 32 << 10).is_ok());
        assert!(limits.require_group(&[64], (32 << 10) + 1).is_err());
    }
}
