//! One context per device, which contains only that device.

use std::sync::{Mutex, PoisonError};

use ocl::{Context, Device, Platform};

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
