//! Structs that the host and a kernel share, and that are written only once.

use std::fs;
use std::path::Path;

use ocl::{OclPrm, prm};

use crate::error::{Error, Result};

/// Declares a struct for both the host and the kernels.
///
/// The fields are numbers, `ocl`'s vectors such as `Float4`, and arrays of those. The struct gets the C
/// layout, `Clone`, `Copy`, `Debug`, `Default`, `PartialEq` and `OclPrm`, so it can be an argument or a
/// buffer's element. After [`Compiler::with_struct`](crate::Compiler::with_struct), a kernel gets its
/// declaration with `#include "NAME.h"`.
///
/// ```
/// use sdk_common::SharedStruct;
///
/// sdk_common::shared_struct! {
///     struct Particle {
///         position: ocl::prm::Float3,
///         colour: [u8; 12],
///         mass: f32,
///     }
/// }
/// assert!(Particle::header().contains("    float3 position;\n    uchar colour[12];\n    float mass;\n"));
/// ```
///
/// The struct may have one type parameter with a default, as in `struct Body<Real = f32>`.
///
/// OpenCL C aligns a vector to its whole size, and `ocl` aligns it only as one of its numbers. If that
/// would put a field at different offsets, the Rust code does not compile, and the error names the field:
///
/// ```compile_fail,E0080
/// sdk_common::shared_struct! {
///     struct Particle {
///         mass: f32,
///         position: ocl::prm::Float3, // at byte 4 on the host, and at byte 16 in a kernel
///     }
/// }
/// ```
///
/// The header repeats those checks for the device's own compiler.
#[macro_export]
macro_rules! shared_struct {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident $(<$parameter:ident = $default:ty>)? {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty),+ $(,)?
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(C)]
        $visibility struct $name $(<$parameter = $default>)? {
            $($(#[$field_attribute])* $field_visibility $field: $type),+
        }

        impl$(<$parameter: $crate::Field>)? $crate::SharedStruct for $name$(<$parameter>)? {
            const NAME: &'static str = stringify!($name);

            const LAYOUT_AGREES: () = {
                $(assert!(
                    ::std::mem::offset_of!(Self, $field).is_multiple_of(<$type as $crate::Field>::ALIGNMENT),
                    concat!(
                        "the field `", stringify!($field), "` would have another offset in a kernel. OpenCL C aligns ",
                        "a vector to its size, where 3 numbers count as 4. Put the largest vectors first."
                    ),
                );)+
                $(assert!(
                    size_of::<Self>().is_multiple_of(<$type as $crate::Field>::ALIGNMENT),
                    concat!(
                        "the struct would be larger in a kernel. OpenCL C pads it to a multiple of the size of the ",
                        "vector in `", stringify!($field), "`, where 3 numbers count as 4. Add a last field as padding."
                    ),
                );)+
            };

            fn fields() -> Vec<(&'static str, String, usize)> {
                vec![$((
                    stringify!($field),
                    <$type as $crate::Field>::declare(stringify!($field)),
                    ::std::mem::offset_of!(Self, $field),
                )),+]
            }
        }

        const _: () = <$name as $crate::SharedStruct>::LAYOUT_AGREES;

        // SAFETY: the struct has the C layout, and any bits are a valid value of each `Field`.
        unsafe impl$(<$parameter: $crate::Field>)? $crate::for_macros::OclPrm for $name$(<$parameter>)? {}
        // SAFETY: as above.
        unsafe impl$(<$parameter: $crate::Field>)? $crate::for_macros::Zeroable for $name$(<$parameter>)? {}
        // SAFETY: as above.
        unsafe impl$(<$parameter: $crate::Field>)? $crate::for_macros::AnyBitPattern for $name$(<$parameter>)? {}

        impl$(<$parameter: $crate::Field>)? Default for $name$(<$parameter>)? {
            fn default() -> Self {
                $crate::for_macros::Zeroable::zeroed()
            }
        }
    };
}

/// A struct from [`shared_struct!`].
pub trait SharedStruct: OclPrm {
    /// Its name, on the host and in a kernel.
    const NAME: &'static str;

    #[doc(hidden)]
    const LAYOUT_AGREES: ();

    /// Each field's name, its declaration in OpenCL C, and its offset.
    #[doc(hidden)]
    fn fields() -> Vec<(&'static str, String, usize)>;

    /// The text of `NAME.h`: the struct's declaration in OpenCL C, and checks of its layout.
    fn header() -> String {
        let ((), name, size) = (Self::LAYOUT_AGREES, Self::NAME, size_of::<Self>());
        let (mut members, mut checks) = (String::new(), String::new());
        for (field, declaration, offset) in Self::fields() {
            members += &format!("    {declaration};\n");
            let message = format!("the host has {name}.{field} at byte {offset}");
            checks += &format!(
                "_Static_assert(__builtin_offsetof({name}, {field}) == {offset}, \"{message}\");\n"
            );
        }
        format!(
            "// Generated from the Rust struct {name}. Change that, and not this file.\n\
             #ifndef SHARED_STRUCT_{name}\n#define SHARED_STRUCT_{name}\n\n\
             typedef struct {{\n{members}}} {name};\n\n\
             {checks}_Static_assert(sizeof({name}) == {size}, \"the host's {name} has {size} bytes\");\n\n#endif\n"
        )
    }

    /// Brings the file `NAME.h` in `folder` up to date, so that an editor can see the struct. Call this
    /// from a test. A build never reads that file, so it cannot be built with an old layout.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or is there already and was not generated.
    fn save_header(folder: impl AsRef<Path>) -> Result<()> {
        let (path, header) = (folder.as_ref().join(format!("{}.h", Self::NAME)), Self::header());
        match fs::read(&path) {
            Ok(old) if old == header.as_bytes() => Ok(()),
            Ok(old) if !old.starts_with(b"// Generated from") => {
                Err(Error::Input(format!("{} was not generated; rename it", path.display())))
            }
            _ => fs::write(&path, header).map_err(Error::io(format!("write {}", path.display()))),
        }
    }
}

/// The type of a [`shared_struct!`]'s field: a number, one of `ocl`'s vectors, or an array of those.
///
/// # Safety
///
/// Any bits must be a valid value, and the type must have the size of its OpenCL C form.
#[diagnostic::on_unimplemented(
    message = "OpenCL C has no field of the type `{Self}`",
    label = "use a number of a fixed size, a vector from `ocl::prm`, or an array"
)]
pub unsafe trait Field: Copy + std::fmt::Debug + PartialEq + Send + Sync + 'static {
    /// Its alignment in OpenCL C.
    const ALIGNMENT: usize = size_of::<Self>();

    /// The declaration of a variable `name` of this type, in OpenCL C.
    fn declare(name: &str) -> String;
}

// SAFETY: an array is its elements, with nothing between them.
unsafe impl<T: Field, const LEN: usize> Field for [T; LEN] {
    const ALIGNMENT: usize = T::ALIGNMENT;

    fn declare(name: &str) -> String {
        T::declare(&format!("{name}[{LEN}]"))
    }
}

macro_rules! numbers {
    ($($scalar:ident $opencl:literal: $($vector:ident)*;)*) => {$(
        numbers!($scalar, $opencl);
        $(numbers!(prm::$vector, stringify!($vector).to_lowercase());)*
    )*};
    ($type:ty, $opencl:expr) => {
        // SAFETY: it is plain numbers. As in OpenCL C, `ocl`'s vectors of 3 hold 4.
        unsafe impl Field for $type {
            fn declare(name: &str) -> String {
                format!("{} {name}", $opencl)
            }
        }
    };
}

numbers! {
    i8 "char": Char2 Char3 Char4 Char8 Char16;
    u8 "uchar": Uchar2 Uchar3 Uchar4 Uchar8 Uchar16;
    i16 "short": Short2 Short3 Short4 Short8 Short16;
    u16 "ushort": Ushort2 Ushort3 Ushort4 Ushort8 Ushort16;
    i32 "int": Int2 Int3 Int4 Int8 Int16;
    u32 "uint": Uint2 Uint3 Uint4 Uint8 Uint16;
    i64 "long": Long2 Long3 Long4 Long8 Long16;
    u64 "ulong": Ulong2 Ulong3 Ulong4 Ulong8 Ulong16;
    f32 "float": Float2 Float3 Float4 Float8 Float16;
    f64 "double": Double2 Double3 Double4 Double8 Double16;
}
