//! The launch shape. The kernels take no defines, because their images are compiled in advance.

/// The work-items in a group, where the device allows that many.
pub const GROUP: usize = 64;
