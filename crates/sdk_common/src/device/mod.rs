//! Devices: what they are, and contexts, queues and sub-devices on them.

mod discover;
mod limits;
mod select;

use ocl::enums::{KernelWorkGroupInfo, KernelWorkGroupInfoResult};
use ocl::{Context, Kernel, Queue, ffi};
use serde::Serialize;

use crate::{Error, Result, timeline};
pub use discover::devices;
pub(crate) use discover::{PlatformInfo, platforms};
pub use limits::Limits;
pub(crate) use select::{Selector, Wanted};

/// What sort of processor a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Kind {
    /// A graphics processor.
    Gpu,
    /// The host's own processor.
    Cpu,
    /// Anything else, such as an FPGA.
    Other,
}

/// A device, and everything that the samples ask about it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The handle that `ocl` takes.
    #[serde(skip)]
    pub id: ocl::Device,
    /// The platform, or driver, that it belongs to.
    #[serde(skip)]
    pub platform: ocl::Platform,
    /// The name that reports show. It tells twins and sub-devices apart.
    pub name: String,
    /// GPU, CPU or other.
    pub kind: Kind,
    /// The driver's name and version.
    pub driver: String,
    /// Its sizes and limits.
    pub limits: Limits,
    /// The intermediate languages that it loads, such as `SPIR-V_1.2`.
    pub intermediate_languages: Vec<String>,
    /// Its OpenCL extensions.
    pub extensions: Vec<String>,
    /// The driver's own name for it, which twins and sub-devices share, as they do binaries.
    #[serde(skip)]
    pub(crate) model: String,
}

/// The first GPU on any platform, or else a CPU.
pub fn default_device() -> Result<DeviceInfo> {
    Selector::default().one(platforms()?)
}

/// A context that holds `devices`, which must be on one platform.
pub fn context(devices: &[&DeviceInfo]) -> Result<Context> {
    let first = devices.first().ok_or_else(|| Error::Input("a context needs a device".into()))?;
    let ids: Vec<_> = devices.iter().map(|device| device.id).collect();
    Ok(Context::builder().platform(first.platform).devices(&ids).build()?)
}

impl DeviceInfo {
    /// A context of this device's own, and a queue in it.
    pub fn open(&self) -> Result<Queue> {
        self.queue(&context(&[self])?)
    }

    /// An in-order queue whose events carry timestamps.
    pub fn queue(&self, context: &Context) -> Result<Queue> {
        let queue = Queue::new(context, self.id, Some(ocl::flags::QUEUE_PROFILING_ENABLE))?;
        timeline::name_queue(&queue, &self.name);
        Ok(queue)
    }

    /// Whether the device has the OpenCL extension `name`.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }

    /// An NVIDIA GPU's compute capability, major and minor, which says what PTX it can run.
    pub fn nvidia_capability(&self) -> Option<[u32; 2]> {
        let query = |code| Some(u32::from_ne_bytes(self.id.info_raw(code).ok()?.try_into().ok()?));
        self.has_extension("cl_nv_device_attribute_query").then_some(())?;
        Some([query(0x4000)?, query(0x4001)?])
    }

    /// The device's limits, narrowed to what `kernel` allows on it.
    pub fn limits_for(&self, kernel: &Kernel) -> Result<Limits> {
        let mut limits = self.limits.clone();
        let answer = kernel.wg_info(self.id, KernelWorkGroupInfo::WorkGroupSize)?;
        if let KernelWorkGroupInfoResult::WorkGroupSize(size) = answer {
            limits.group_size = limits.group_size.min(size);
        }
        // NVIDIA's driver answers 256 for every kernel, even one that it has just fitted to a
        // larger `reqd_work_group_size`.
        if self.has_extension("cl_nv_compiler_options")
            && let KernelWorkGroupInfoResult::CompileWorkGroupSize(sides) =
                kernel.wg_info(self.id, KernelWorkGroupInfo::CompileWorkGroupSize)?
        {
            limits.group_size = limits.group_size.max(sides.iter().product());
        }
        Ok(limits)
    }

    /// Splits the device into `count` sub-devices with equal shares of its compute units.
    /// [`Error::Unavailable`] says why it cannot be split.
    pub fn split(&self, count: usize) -> Result<Vec<DeviceInfo>> {
        let refusal = |why| Error::Unavailable(format!("{} cannot be split: {why}", self.name));
        let units = self.limits.compute_units.checked_div(count).unwrap_or(0);
        if units == 0 {
            return Err(refusal(format!("it has fewer than {count} compute units")));
        }
        let properties = [ffi::CL_DEVICE_PARTITION_EQUALLY as isize, units as isize, 0];
        let mut ids = vec![std::ptr::null_mut(); self.limits.compute_units / units];
        // SAFETY: `properties` ends with 0, and `ids` has room for the number given. The handles
        // are never released, because `ocl` copies them without counting.
        let status = unsafe {
            let (room, out) = (ids.len() as u32, ids.as_mut_ptr());
            let made = std::ptr::null_mut();
            ffi::clCreateSubDevices(self.id.as_raw(), properties.as_ptr(), room, out, made)
        };
        if status != ffi::CL_SUCCESS {
            return Err(refusal("its driver makes no sub-devices".into()));
        }
        let describe = |(index, id)| DeviceInfo {
            // SAFETY: the driver has just returned this handle.
            id: unsafe { ocl::core::DeviceId::from_raw(id) }.into(),
            name: format!("{} (sub-device {} of {count})", self.name, index + 1),
            limits: Limits { compute_units: units, ..self.limits.clone() },
            ..self.clone()
        };
        Ok(ids.into_iter().take(count).enumerate().map(describe).collect())
    }
}
