//! Choosing devices from `--device`, `-p` and `-d`.

use super::{DeviceInfo, Kind, PlatformInfo};
use crate::{Error, Result, setup};

/// The value of `--device`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wanted {
    Only(Kind),
    All,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Selector {
    pub wanted: Option<Wanted>,
    pub platform: Option<usize>,
    pub device: Option<usize>,
}

impl Selector {
    pub fn one(self, platforms: &[PlatformInfo]) -> Result<DeviceInfo> {
        Ok(self.every(platforms)?.swap_remove(0))
    }

    /// At least one device, GPUs first.
    pub fn every(self, platforms: &[PlatformInfo]) -> Result<Vec<DeviceInfo>> {
        let allowed = match self.platform {
            Some(index) if !platforms.is_empty() => {
                let names = platforms.iter().map(|platform| &platform.name);
                platforms.get(index..=index).ok_or_else(|| bad_index("platform", index, names))?
            }
            _ => platforms,
        };
        let mut matches: Vec<_> = (allowed.iter())
            .flat_map(|platform| platform.devices.iter().map(move |device| (platform, device)))
            .filter(|(_, device)| self.accepts(device))
            .collect();
        matches.sort_by_key(|(_, device)| device.kind as u8);

        let &(platform, _) = matches.first().ok_or_else(|| self.nothing_found(allowed))?;
        let Some(index) = self.device else {
            return Ok(matches.into_iter().map(|(_, device)| device.clone()).collect());
        };
        // Without -p, the index counts within the platform that would have been chosen anyway.
        match platform.devices.get(index) {
            Some(device) if self.accepts(device) => Ok(vec![device.clone()]),
            Some(device) => Err(Error::Input(format!(
                "device {index} is {}, which is not the kind that --device asks for",
                device.name
            ))),
            None => Err(bad_index("device", index, platform.devices.iter().map(|d| &d.name))),
        }
    }

    fn accepts(self, device: &DeviceInfo) -> bool {
        !matches!(self.wanted, Some(Wanted::Only(kind)) if kind != device.kind)
    }

    fn nothing_found(self, platforms: &[PlatformInfo]) -> Error {
        let install = format!("for a CPU driver, {}", setup::advice(&[setup::Part::CpuDriver]));
        let (what, fix) = match self.wanted {
            Some(Wanted::Only(Kind::Gpu)) => ("GPU", "install its vendor's OpenCL driver"),
            Some(Wanted::Only(_)) => ("CPU", &*install),
            _ => ("device", &*install),
        };
        let place = self.platform.map(|index| format!(" on platform {index}")).unwrap_or_default();
        let faults: String = (platforms.iter())
            .filter_map(|p| Some(format!(" ({}: {})", p.name, p.fault.as_ref()?)))
            .collect();
        Error::Unavailable(format!(
            "no OpenCL {what} was found{place}{faults}; {fix}\n\
             `cargo xtask doctor` checks the set-up"
        ))
    }
}

fn bad_index<'a>(what: &str, index: usize, names: impl Iterator<Item = &'a String>) -> Error {
    let valid: Vec<_> = names.enumerate().map(|(i, name)| format!("{i} ({name})")).collect();
    Error::Input(format!("there is no {what} {index}; choose from {}", valid.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An empty platform, then one with a CPU, then one with a CPU and two GPUs.
    fn machine() -> Vec<PlatformInfo> {
        let real = crate::default_device().unwrap();
        let platform = |name: &str, devices: &[(&str, Kind)]| PlatformInfo {
            name: name.into(),
            version: String::new(),
            fault: None,
            devices: (devices.iter())
                .map(|&(name, kind)| DeviceInfo { name: name.into(), kind, ..real.clone() })
                .collect(),
        };
        vec![
            platform("empty", &[]),
            platform("host", &[("a", Kind::Cpu)]),
            platform("mixed", &[("b", Kind::Cpu), ("c", Kind::Gpu), ("d", Kind::Gpu)]),
        ]
    }

    #[test]
    fn selection_follows_the_options() {
        let (cpu, gpu) = (Some(Wanted::Only(Kind::Cpu)), Some(Wanted::Only(Kind::Gpu)));
        for (wanted, platform, device, expected) in [
            (None, None, None, Ok("cdab")),
            (gpu, None, None, Ok("cd")),
            (cpu, None, None, Ok("ab")),
            (None, Some(1), None, Ok("a")),
            (None, None, Some(2), Ok("d")),
            (cpu, None, Some(0), Ok("a")),
            (gpu, None, Some(0), Err(2)),
            (gpu, Some(1), None, Err(77)),
            (None, Some(0), None, Err(77)),
            (None, Some(99), None, Err(2)),
            (None, Some(usize::MAX), None, Err(2)),
            (None, None, Some(99), Err(2)),
        ] {
            let selector = Selector { wanted, platform, device };
            let names = (selector.every(&machine()).map_err(|error| error.exit_code()))
                .map(|devices| devices.into_iter().map(|device| device.name).collect::<String>());
            assert_eq!(names, expected.map(String::from), "{selector:?}");
        }
    }

    #[test]
    fn a_bad_index_lists_the_valid_ones() {
        let selector = Selector { platform: Some(3), ..Selector::default() };
        let message = selector.one(&machine()).unwrap_err().to_string();
        assert_eq!(message, "there is no platform 3; choose from 0 (empty), 1 (host), 2 (mixed)");
    }
}
