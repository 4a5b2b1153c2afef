//! What is known about a device, and contexts and queues on it.

use ocl::enums::{KernelWorkGroupInfo, KernelWorkGroupInfoResult};
use ocl::{Context, Kernel, MemFlags, Queue, core, ffi};

use super::limits::Limits;
use super::{clock, contexts};
use crate::error::{Error, Result};
use crate::timeline::{self, Notice};

/// What sort of processor a device is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "harness", derive(serde::Serialize))]
#[cfg_attr(feature = "harness", serde(rename_all = "UPPERCASE"))]
pub enum Kind {
    /// A graphics processor.
    Gpu,
    /// The host's own processor.
    Cpu,
    /// Anything else, such as an FPGA.
    Other,
}

/// A device, and everything that the samples ask about it.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "harness", derive(serde::Serialize))]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The handle that `ocl` takes.
    #[cfg_attr(feature = "harness", serde(skip))]
    pub id: ocl::Device,
    /// The platform, or driver, that it belongs to.
    #[cfg_attr(feature = "harness", serde(skip))]
    pub platform: ocl::Platform,
    /// The name that reports show. It distinguishes identical devices and sub-devices.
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
    /// The driver's name for the device. Identical devices and sub-devices have the same model, and
    /// can use the same program binaries.
    #[cfg_attr(feature = "harness", serde(skip))]
    pub(crate) model: String,
    /// Whether it works in the host's memory, as a CPU and an integrated GPU do.
    #[cfg_attr(feature = "harness", serde(skip))]
    pub(crate) shares_host_memory: bool,
    /// A rough estimate of arithmetic throughput, for ranking GPUs: lanes times clock rate in MHz.
    #[cfg_attr(feature = "harness", serde(skip))]
    pub(crate) strength: u64,
    /// A feature that every sample needs and this device lacks. Such a device is listed, but never
    /// chosen.
    #[cfg_attr(feature = "harness", serde(skip_serializing_if = "Option::is_none"))]
    pub(crate) unusable: Option<String>,
}

/// A context that holds `devices`, which must be on one platform.
///
/// # Errors
///
/// If an OpenCL call fails.
pub fn context(devices: &[&DeviceInfo]) -> Result<Context> {
    let first = devices.first().ok_or_else(|| Error::Input("a context needs a device".into()))?;
    let ids: Vec<_> = devices.iter().map(|device| device.id).collect();
    Ok(Context::builder().platform(first.platform).devices(&ids).build()?)
}

impl DeviceInfo {
    /// A new queue, in a context that holds only this device.
    ///
    /// A queue does not keep its context alive, so each device has one such context, which lasts
    /// as long as the process. For a separate one, use [`context`] and [`queue`](Self::queue).
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn open(&self) -> Result<Queue> {
        self.queue(&self.own_context()?)
    }

    /// The context that holds only this device, made at the first call.
    pub(crate) fn own_context(&self) -> Result<Context> {
        contexts::own_context(self.platform, self.id)
    }

    /// An in-order queue whose events carry timestamps. Keep `context` for as long as the queue.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn queue(&self, context: &Context) -> Result<Queue> {
        let queue = Queue::new(context, self.id, Some(ocl::flags::QUEUE_PROFILING_ENABLE))?;
        clock::register(&queue, self.platform, self.id);
        timeline::notify(Notice::Queue(&queue, &self.name));
        Ok(queue)
    }

    /// An in-order queue without profiling, which nearly halves the cost of a command on NVIDIA's driver.
    /// It has profiling all the same during a run with `--timing` or `--trace`.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn queue_without_timestamps(&self, context: &Context) -> Result<Queue> {
        match timeline::needs_events() {
            true => self.queue(context),
            false => Ok(Queue::new(context, self.id, None)?),
        }
    }

    /// The context of a caller's `queue`, for code that relies on its commands running in order here.
    ///
    /// # Errors
    ///
    /// [`Error::Input`] if the queue is on another device, or is an out-of-order queue.
    pub fn context_of(&self, queue: &Queue) -> Result<Context> {
        use ocl::enums::{CommandQueueInfo, CommandQueueInfoResult::Properties};
        match queue.info(CommandQueueInfo::Properties)? {
            _ if queue.device() != self.id => {
                Err(Error::Input(format!("the queue is not on {}", self.name)))
            }
            Properties(flags)
                if flags.contains(ocl::flags::QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) =>
            {
                Err(Error::Input(
                    "this needs an in-order queue; make one, and order it with `enqueue_after`"
                        .into(),
                ))
            }
            _ => Ok(queue.context()),
        }
    }

    /// Whether the device has the OpenCL extension `name`.
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }

    /// Whether its kernels can use `double`.
    pub fn has_doubles(&self) -> bool {
        self.has_extension("cl_khr_fp64")
    }

    /// [`Error::Unavailable`] unless the device has 2-D images of `size` with one float a pixel.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`], with what the device lacks.
    pub fn require_float_image(&self, [width, height]: [usize; 2]) -> Result<()> {
        use ocl::enums::{ImageChannelDataType, ImageChannelOrder, MemObjectType};
        let lacks = |what: String| Err(Error::Unavailable(format!("{} has no {what}", self.name)));
        if self.id.info_raw(ffi::CL_DEVICE_IMAGE_SUPPORT)?.iter().all(|&byte| byte == 0) {
            return lacks("images".into());
        }
        // OpenCL 1.2 promises only images of four channels.
        let (context, flags) = (self.own_context()?, MemFlags::READ_ONLY);
        let formats = core::get_supported_image_formats(&context, flags, MemObjectType::Image2d)?;
        let wanted = (ImageChannelOrder::R, ImageChannelDataType::Float);
        if !formats.iter().flatten().any(|one| (one.channel_order, one.channel_data_type) == wanted)
        {
            return lacks("images with one float a pixel".into());
        }
        let most =
            |query| self.id.info_raw(query).map(|raw| bytemuck::pod_read_unaligned::<usize>(&raw));
        let widest = most(ffi::CL_DEVICE_IMAGE2D_MAX_WIDTH)?;
        let tallest = most(ffi::CL_DEVICE_IMAGE2D_MAX_HEIGHT)?;
        if width > widest || height > tallest {
            return lacks(format!("images larger than {widest} x {tallest}"));
        }
        Ok(())
    }

    /// An NVIDIA GPU's compute capability, major and minor, which says what PTX it can run.
    pub fn nvidia_capability(&self) -> Option<[u32; 2]> {
        let query = |code| Some(u32::from_ne_bytes(self.id.info_raw(code).ok()?.try_into().ok()?));
        // PoCL answers the query for an NVIDIA card too, but the PTX is for NVIDIA's compiler.
        let needed = ["cl_nv_device_attribute_query", "cl_nv_compiler_options"];
        needed.iter().all(|name| self.has_extension(name)).then_some(())?;
        Some([query(0x4000)?, query(0x4001)?])
    }

    /// The device's limits, narrowed to what `kernel` allows on it.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn limits_for(&self, kernel: &Kernel) -> Result<Limits> {
        let group_size = self.limits.group_size.min(self.group_limit(kernel)?);
        Ok(Limits { group_size, ..self.limits.clone() })
    }

    /// The most work-items that a group of `kernel` may have on this device.
    ///
    /// # Errors
    ///
    /// If an OpenCL call fails.
    pub fn group_limit(&self, kernel: &core::Kernel) -> Result<usize> {
        use KernelWorkGroupInfoResult::{CompileWorkGroupSize, WorkGroupSize};
        let ask = |query| core::get_kernel_work_group_info(kernel, self.id, query);
        let WorkGroupSize(limit) = ask(KernelWorkGroupInfo::WorkGroupSize)? else {
            return Ok(self.limits.group_size);
        };
        // NVIDIA's driver answers 256 for every kernel, even one that it has just fitted to a
        // larger `reqd_work_group_size`.
        if self.has_extension("cl_nv_compiler_options")
            && let CompileWorkGroupSize(sides) = ask(KernelWorkGroupInfo::CompileWorkGroupSize)?
        {
            return Ok(limit.max(sides.iter().product()));
        }
        Ok(limit)
    }
}
