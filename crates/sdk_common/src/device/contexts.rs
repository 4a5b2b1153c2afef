//! Each device's own context, and finding out which context an object belongs to.

use std::ffi::c_void;
use std::sync::{Mutex, PoisonError};

use ocl::{Context, Device, Platform, Queue, core, ffi};

use crate::error::Result;

/// The context that holds only `device`. It is made at the first call, and lasts as long as the
/// process, because a queue does not keep its context alive.
pub fn own_context(platform: Platform, device: Device) -> Result<Context> {
    static CONTEXTS: Mutex<Vec<(Device, Context)>> = Mutex::new(Vec::new());
    let mut contexts = CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, known)) = contexts.iter().find(|(id, _)| *id == device) {
        return Ok(known.clone());
    }
    let made = Context::builder().platform(platform).devices(device).build()?;
    contexts.push((device, made.clone()));
    Ok(made)
}

/// The middle of a sentence about two objects that cannot be used together.
pub const MIXED: &str = "belong to different OpenCL contexts";

// These give a context's address, which only identifies it. `ocl`'s own queries would retain the
// context, which may already be released.

pub fn of_queue(queue: &Queue) -> usize {
    address(ffi::clGetCommandQueueInfo, queue.as_ptr(), ffi::CL_QUEUE_CONTEXT)
}

pub fn of_kernel(kernel: &core::Kernel) -> usize {
    address(ffi::clGetKernelInfo, kernel.as_ptr(), ffi::CL_KERNEL_CONTEXT)
}

pub fn of_memory(memory: &core::Mem) -> usize {
    address(ffi::clGetMemObjectInfo, memory.as_ptr(), ffi::CL_MEM_CONTEXT)
}

pub fn of_event(event: &core::Event) -> usize {
    // SAFETY: the handle is only read.
    address(ffi::clGetEventInfo, unsafe { *event.as_ptr_ref() }, ffi::CL_EVENT_CONTEXT)
}

type Query = unsafe extern "system" fn(*mut c_void, u32, usize, *mut c_void, *mut usize) -> i32;

/// The answer of a `clGet…Info` call that returns a handle, or 0 if the call fails.
pub fn address(query: Query, object: *mut c_void, name: u32) -> usize {
    let mut answer = 0_usize;
    // SAFETY: the callers hold `object`, and `answer` has the size of a handle.
    unsafe {
        query(object, name, size_of::<usize>(), (&raw mut answer).cast(), std::ptr::null_mut())
    };
    answer
}
