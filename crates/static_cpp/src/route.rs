//! The ways to compile C++ for a device (routes).

use std::fmt;
use std::str::FromStr;

use sdk_common::DeviceInfo;

/// A way to get C++ onto a device.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Route {
    /// The driver compiles it.
    Driver,
    /// clang compiles it to SPIR-V, which the driver loads.
    Spirv,
    /// clang compiles it to NVIDIA's PTX.
    Ptx,
    /// clang compiles it to SPIR, which is LLVM bitcode.
    Spir,
}

impl Route {
    /// Every route, in order of preference.
    pub const ALL: &[Self] = &[Self::Driver, Self::Spirv, Self::Ptx, Self::Spir];

    /// What the device lacks for this route, if anything.
    pub(crate) fn lack(self, device: &DeviceInfo) -> Option<&'static str> {
        let extension = |name| (!device.has_extension(name)).then_some(name);
        let takes_spirv = device.intermediate_languages.iter().any(|il| il.starts_with("SPIR-V"));
        let address_bits = device.id.info_raw(ocl::ffi::CL_DEVICE_ADDRESS_BITS);
        match self {
            Self::Driver => extension("cl_ext_cxx_for_opencl"),
            _ if !address_bits.is_ok_and(|bits| bits == 64_u32.to_ne_bytes()) => {
                Some("64-bit addresses")
            }
            Self::Spirv => (!takes_spirv).then_some("SPIR-V"),
            // The embedded PTX is for sm_50, which is Maxwell.
            Self::Ptx if device.nvidia_capability().is_some_and(|version| version < [5, 0]) => {
                Some("compute capability 5.0")
            }
            Self::Ptx => extension("cl_nv_compiler_options"),
            Self::Spir => extension("cl_khr_spir"),
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Route {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let route = Self::ALL.iter().find(|route| route.to_string() == name);
        route.copied().ok_or("choose driver, spirv, ptx or spir")
    }
}
