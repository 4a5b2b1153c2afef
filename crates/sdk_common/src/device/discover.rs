//! Finding platforms and devices. This calls the C API directly, because `ocl`'s own listing sleeps
//! and then panics if no driver is installed, and hides the errors of an installed driver.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;

use ocl::core::{DeviceId, PlatformId};
use ocl::{Device, Platform, ffi};

use super::{DeviceInfo, Kind, Limits};
use crate::{Error, Result};

/// `CL_DEVICE_IL_VERSION`, from OpenCL 2.1 and `cl_khr_il_program`.
const DEVICE_IL_VERSION: u32 = 0x105b;

/// A platform, which may have no devices.
#[derive(Clone, Debug)]
pub(crate) struct PlatformInfo {
    pub name: String,
    pub version: String,
    pub devices: Vec<DeviceInfo>,
    /// Why its devices could not be listed. One broken driver does not hide the others.
    pub fault: Option<String>,
}

/// Every device that can run the samples, on every platform, in the order of `--list`.
///
/// # Errors
///
/// If there is no usable device. The message says why.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    let all = platforms()?.iter().flat_map(|platform| &platform.devices);
    Ok(all.filter(|device| device.unusable.is_none()).cloned().collect())
}

impl DeviceInfo {
    /// Describes a device that the program already has, such as `queue.device()`.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn of(device: Device) -> Result<Self> {
        let mut listed = platforms()?.iter().flat_map(|platform| &platform.devices);
        if let Some(known) = listed.find(|known| known.id == device) {
            return Ok(known.clone());
        }
        // A sub-device is on no platform's list.
        match device.info(ocl::enums::DeviceInfo::Platform)? {
            ocl::enums::DeviceInfoResult::Platform(platform) => {
                describe_device(platform.into(), device)
            }
            _ => Err(Error::of_driver("the device does not name its platform".into())),
        }
    }
}

/// Queries the platforms once per process, because some drivers crash when several threads make the
/// first call at the same time.
pub(crate) fn platforms() -> Result<&'static [PlatformInfo]> {
    static FOUND: OnceLock<Result<Vec<PlatformInfo>>> = OnceLock::new();
    let copy = |error: &Error| Error::OpenCl {
        message: error.to_string(),
        status: error.status(),
        source: None,
    };
    FOUND.get_or_init(discover).as_deref().map_err(copy)
}

fn discover() -> Result<Vec<PlatformInfo>> {
    // SAFETY: `handles` passes a list with room for `room` entries, or none.
    let list = |room, ids, count| unsafe { ffi::clGetPlatformIDs(room, ids, count) };
    let ids = handles("clGetPlatformIDs", ffi::CL_PLATFORM_NOT_FOUND_KHR, list)?;
    // SAFETY: the loader has just returned these handles.
    let wrap = |id| Platform::new(unsafe { PlatformId::from_raw(id) });
    let mut platforms: Vec<_> = ids.into_iter().map(wrap).map(describe_platform).collect();

    let models: Vec<_> =
        platforms.iter().flat_map(|p| &p.devices).map(|device| device.model.clone()).collect();
    for (p, platform) in platforms.iter_mut().enumerate() {
        for (d, device) in platform.devices.iter_mut().enumerate() {
            if models.iter().filter(|model| **model == device.model).count() > 1 {
                device.name = format!("{} (-p {p} -d {d})", device.model);
            }
        }
    }
    Ok(platforms)
}

/// OpenCL's way of listing: one call for the count, and one for the handles.
fn handles(
    call: &str,
    none_found: i32,
    list: impl Fn(u32, *mut *mut c_void, *mut u32) -> i32,
) -> Result<Vec<*mut c_void>> {
    let mut count = 0;
    let mut status = list(0, null_mut(), &mut count);
    let mut ids = vec![null_mut(); count as usize];
    if status == ffi::CL_SUCCESS && count > 0 {
        status = list(count, ids.as_mut_ptr(), null_mut());
    }
    match status {
        ffi::CL_SUCCESS => Ok(ids),
        _ if status == none_found => Ok(Vec::new()),
        _ => Err(Error::of_call(call, status)),
    }
}

fn describe_platform(platform: Platform) -> PlatformInfo {
    // SAFETY: the platform is valid, and `handles` passes a list with room for `room`, or none.
    let list = |room, ids, count| unsafe {
        ffi::clGetDeviceIDs(platform.as_ptr(), ffi::CL_DEVICE_TYPE_ALL, room, ids, count)
    };
    // SAFETY: the driver has just returned these handles.
    let describe = |id| describe_device(platform, unsafe { DeviceId::from_raw(id) }.into());
    let found: Result<Vec<_>> = handles("clGetDeviceIDs", ffi::CL_DEVICE_NOT_FOUND, list)
        .and_then(|ids| ids.into_iter().map(describe).collect());
    PlatformInfo {
        name: platform.name().unwrap_or_default(),
        version: platform.version().unwrap_or_default(),
        fault: found.as_ref().err().map(Error::to_string),
        devices: found.unwrap_or_default(),
    }
}

fn describe_device(platform: Platform, id: Device) -> Result<DeviceInfo> {
    let text = |query| -> Result<String> {
        Ok(String::from_utf8_lossy(&id.info_raw(query)?).trim_matches(['\0', ' ']).into())
    };
    let words = |query| -> Vec<String> {
        text(query).unwrap_or_default().split_whitespace().map(String::from).collect()
    };
    // Queries answer with 32 or 64 bits.
    let number = |query| -> Result<u64> {
        let bytes = id.info_raw(query)?;
        let narrow = bytemuck::try_pod_read_unaligned::<u32>(&bytes).map(u64::from);
        Ok(narrow.or(bytemuck::try_pod_read_unaligned(&bytes)).unwrap_or(0))
    };
    let size = |query| number(query).map(|n| usize::try_from(n).unwrap_or(usize::MAX));

    let mut group_shape = [1; 3];
    let sides = id.info_raw(ffi::CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
    for (side, bytes) in group_shape.iter_mut().zip(sides.chunks_exact(size_of::<usize>())) {
        *side = bytemuck::pod_read_unaligned(bytes);
    }
    let extensions = words(ffi::CL_DEVICE_EXTENSIONS);
    // Such as "OpenCL C 1.2 PoCL". OpenCL 1.0 has no such query.
    let language = words(ffi::CL_DEVICE_OPENCL_C_VERSION).get(2).cloned().unwrap_or("1.0".into());
    let has_long = text(ffi::CL_DEVICE_PROFILE)? == "FULL_PROFILE"
        || extensions.iter().any(|extension| extension == "cles_khr_int64");
    let unusable = if number(ffi::CL_DEVICE_AVAILABLE)? == 0 {
        Some("its driver says that it is unavailable".into())
    } else if number(ffi::CL_DEVICE_COMPILER_AVAILABLE)? == 0 {
        Some("its driver has no compiler".into())
    } else if ["1.0", "1.1"].contains(&&*language) {
        Some(format!("it has OpenCL C {language}, and the kernels need 1.2"))
    } else if number(ffi::CL_DEVICE_ENDIAN_LITTLE)? == 0 {
        Some("it is big-endian".into())
    } else if !has_long {
        Some("it has no 64-bit integers".into())
    } else {
        None
    };

    // Vendors mean different things by a compute unit.
    let lanes_per_unit: u64 = match number(ffi::CL_DEVICE_VENDOR_ID)? {
        0x10de => 128, // NVIDIA's multiprocessor
        0x8086 => 8,   // Intel's execution unit
        _ => 64,       // AMD's compute unit, and a guess for the others
    };
    let lanes = lanes_per_unit * number(ffi::CL_DEVICE_MAX_COMPUTE_UNITS)?;

    let model = text(ffi::CL_DEVICE_NAME)?;
    Ok(DeviceInfo {
        id,
        platform,
        name: model.clone(),
        model,
        kind: match number(ffi::CL_DEVICE_TYPE)? {
            bits if bits & ffi::CL_DEVICE_TYPE_GPU != 0 => Kind::Gpu,
            bits if bits & ffi::CL_DEVICE_TYPE_CPU != 0 => Kind::Cpu,
            _ => Kind::Other,
        },
        driver: format!("{} {}", platform.name()?, text(ffi::CL_DRIVER_VERSION)?),
        limits: Limits {
            compute_units: size(ffi::CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1),
            group_size: size(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)?.max(1),
            group_shape,
            local_bytes: size(ffi::CL_DEVICE_LOCAL_MEM_SIZE)?,
            constant_bytes: size(ffi::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE)?,
            parameter_bytes: size(ffi::CL_DEVICE_MAX_PARAMETER_SIZE)?,
            buffer_bytes: size(ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            memory_bytes: size(ffi::CL_DEVICE_GLOBAL_MEM_SIZE)?,
            alignment_bytes: (size(ffi::CL_DEVICE_MEM_BASE_ADDR_ALIGN)? / 8).max(1),
            float_lanes: size(ffi::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?,
        },
        intermediate_languages: words(DEVICE_IL_VERSION),
        extensions,
        shares_host_memory: number(ffi::CL_DEVICE_HOST_UNIFIED_MEMORY).is_ok_and(|yes| yes != 0),
        strength: lanes.saturating_mul(number(ffi::CL_DEVICE_MAX_CLOCK_FREQUENCY)?.max(1)),
        unusable,
    })
}
