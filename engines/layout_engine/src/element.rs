//! The types that can be transposed.

use ocl::OclPrm;

/// A type that can be transposed. Elements are only moved, so for any other type of 1, 2, 4 or
/// 8 bytes, cast to the unsigned integer of its size.
pub trait Element: OclPrm + bytemuck::Pod + sealed::Sealed {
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

/// A kernel's source depends on `Element::NAME`, so no other crate may implement `Element`.
mod sealed {
    pub trait Sealed {}
    impl Sealed for u8 {}
    impl Sealed for u16 {}
    impl Sealed for u32 {}
    impl Sealed for u64 {}
}
