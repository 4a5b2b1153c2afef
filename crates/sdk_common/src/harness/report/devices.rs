//! Choosing a run's devices, and noting in the report when the run falls back to a CPU.

use super::Report;
use super::about::Driver;
use crate::device::discover::platforms;
use crate::harness::options::Options;
use crate::{DeviceInfo, Kind, Result};

impl Options {
    /// The device for a job that uses one. Falling back to a CPU is noted in `report`, and so are
    /// the GPUs that were passed over.
    ///
    /// # Errors
    ///
    /// If the choice is bad, or there is no such device.
    pub fn device(&self, report: &mut Report) -> Result<DeviceInfo> {
        self.choice.require_one()?;
        let mut others = self.devices(report)?;
        let device = others.remove(0);
        others.retain(|other| other.kind == Kind::Gpu);
        if !others.is_empty() {
            let names: Vec<_> = others.iter().map(|other| &*other.name).collect();
            report.note(format!(
                "Other GPUs were found: {}. To use one, give its -p and -d from --list.",
                names.join(", ")
            ));
        }
        report.about.drivers.truncate(1);
        Ok(device)
    }

    /// Every device that the options allow, the best first; there is at least one. Having no GPU
    /// among them is noted in `report`, unless that was asked for.
    ///
    /// # Errors
    ///
    /// If the choice is bad, or there is no such device.
    pub fn devices(&self, report: &mut Report) -> Result<Vec<DeviceInfo>> {
        let selector = self.choice.selector();
        let devices = selector.every(platforms()?)?;
        let chosen = (selector.wanted, selector.platform, selector.device) != (None, None, None);
        report.cpu_fallback |= !chosen && devices[0].kind != Kind::Gpu;
        report.about.drivers = devices.iter().map(Driver::of).collect();
        Ok(devices)
    }
}
