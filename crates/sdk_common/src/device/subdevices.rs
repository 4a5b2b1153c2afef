//! Splitting a device into sub-devices, where its driver offers that.

use std::sync::{Mutex, PoisonError};

use ocl::core::DeviceId;
use ocl::{Device, ffi};

use super::{DeviceInfo, Limits};
use crate::{Error, Result};

/// A device, the compute units of each of its parts, and the parts.
type Split = (Device, usize, Vec<Device>);

impl DeviceInfo {
    /// Splits the device into `count` sub-devices with equal shares of its compute units.
    /// [`Error::Unavailable`] says why it cannot be split.
    ///
    /// # Errors
    ///
    /// If the device has too few compute units, or its driver makes no sub-devices.
    pub fn split(&self, count: usize) -> Result<Vec<DeviceInfo>> {
        let refusal = |why| Error::Unavailable(format!("{} cannot be split: {why}", self.name));
        let units = self.limits.compute_units.checked_div(count).unwrap_or(0);
        if units == 0 {
            return Err(refusal(format!("it has fewer than {count} compute units")));
        }
        // A driver that does not offer sub-devices may lack the call altogether, and crash.
        let parts = self.offers_equal_parts().then(|| self.parts_of(units)).flatten();
        let parts = parts.ok_or_else(|| refusal("its driver makes no sub-devices".into()))?;

        let describe = |(index, id)| DeviceInfo {
            id,
            name: format!("{} (sub-device {} of {count})", self.name, index + 1),
            limits: Limits { compute_units: units, ..self.limits.clone() },
            ..self.clone()
        };
        Ok(parts.into_iter().take(count).enumerate().map(describe).collect())
    }

    fn offers_equal_parts(&self) -> bool {
        let ways = self.id.info_raw(ffi::CL_DEVICE_PARTITION_PROPERTIES).unwrap_or_default();
        let equally = (ffi::CL_DEVICE_PARTITION_EQUALLY as isize).to_ne_bytes();
        ways.chunks(equally.len()).any(|way| way == equally)
    }

    /// `ocl` copies device handles without reference counting, so a sub-device can never be
    /// released. Each split is therefore made once, and kept until the process ends.
    fn parts_of(&self, units: usize) -> Option<Vec<Device>> {
        static MADE: Mutex<Vec<Split>> = Mutex::new(Vec::new());
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., parts)) = made.iter().find(|split| (split.0, split.1) == (self.id, units))
        {
            return Some(parts.clone());
        }

        let properties = [ffi::CL_DEVICE_PARTITION_EQUALLY as isize, units as isize, 0];
        let mut ids = vec![std::ptr::null_mut(); self.limits.compute_units / units];
        let (room, mut count) = (ids.len() as u32, 0);
        // SAFETY: `properties` ends with 0, and `ids` has room for the number given.
        let status = unsafe {
            let (device, list) = (self.id.as_raw(), ids.as_mut_ptr());
            ffi::clCreateSubDevices(device, properties.as_ptr(), room, list, &mut count)
        };
        if status != ffi::CL_SUCCESS || count != room {
            return None;
        }
        // SAFETY: the driver has just returned these handles.
        let wrap = |id| Device::from(unsafe { DeviceId::from_raw(id) });
        let parts: Vec<_> = ids.into_iter().map(wrap).collect();
        made.push((self.id, units, parts.clone()));
        Some(parts)
    }
}
