//! Choosing devices from `--device`, `-p` and `-d`.

use std::cmp::Reverse;

use super::diagnosis::problems;
use super::discover::{PlatformInfo, platforms};
use super::info::{DeviceInfo, Kind};
use crate::{Error, Result, setup};

/// The best GPU on any platform, or else a CPU. A GPU with its own memory is preferred to an
/// integrated one, and after that the one with the higher estimated arithmetic throughput.
///
/// # Errors
///
/// [`Error::Unavailable`] if there is no device. The message says what to install.
pub fn default_device() -> Result<DeviceInfo> {
    Selector::default().one(platforms()?)
}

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

    /// At least one device that can run the samples, the best first.
    pub fn every(self, platforms: &[PlatformInfo]) -> Result<Vec<DeviceInfo>> {
        let mut devices = self.listed(platforms)?;
        let refusal = |device: &DeviceInfo| {
            Some(format!("{} cannot be used: {}", device.name, device.unusable.as_ref()?))
        };
        let refusals: Vec<_> = devices.iter().filter_map(refusal).collect();
        devices.retain(|device| device.unusable.is_none());
        if devices.is_empty() {
            return Err(Error::Unavailable(refusals.join("\n")));
        }
        Ok(devices)
    }

    /// Every device that matches, the best first. Those that cannot be used come last.
    pub fn listed(self, platforms: &[PlatformInfo]) -> Result<Vec<DeviceInfo>> {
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
        matches.sort_by_key(|(_, device)| preference(device));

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
        let what = match self.wanted {
            Some(Wanted::Only(Kind::Gpu)) => "GPU",
            Some(Wanted::Only(_)) => "CPU",
            _ => "device",
        };
        let place = self.platform.map(|index| format!(" on platform {index}")).unwrap_or_default();
        let mut lines = vec![format!("no OpenCL {what} was found{place}")];

        let problems = problems(platforms);
        if platforms.is_empty() && problems.is_empty() {
            lines[0] += ": no driver is registered";
        }
        let has_working_driver = platforms.iter().any(|platform| !platform.devices.is_empty());
        if what == "GPU" {
            lines.push("for a GPU, install its vendor's OpenCL driver".into());
        } else if !setup::has_pocl() && self.platform.is_none() {
            lines.push(format!("for a CPU driver, {}", setup::advice(&[setup::Part::CpuDriver])));
        } else if !has_working_driver && std::env::var_os("OCL_ICD_VENDORS").is_some() {
            lines.push(
                "to use the system's drivers, unset OCL_ICD_VENDORS, which hides them".into(),
            );
        }
        lines.splice(1..1, problems);
        lines.push("`cargo xtask doctor` checks the set-up".into());
        Error::Unavailable(lines.join("\n"))
    }
}

/// Sorts the best device first. Among equals, and among CPUs, the order of `--list` stays.
fn preference(device: &DeviceInfo) -> impl Ord + use<> {
    let among_gpus = (device.shares_host_memory, Reverse(device.strength));
    (device.unusable.is_some(), device.kind as u8, (device.kind == Kind::Gpu).then_some(among_gpus))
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
    fn an_unusable_device_is_never_the_default_and_is_a_skip_when_named() {
        let mut machine = machine();
        for gpu in &mut machine[2].devices[1..] {
            gpu.unusable = Some("it is old".into());
        }
        assert_eq!(Selector::default().one(&machine).unwrap().name, "a");
        let by_kind = Selector { wanted: Some(Wanted::Only(Kind::Gpu)), ..Selector::default() };
        let by_index = Selector { platform: Some(2), device: Some(1), ..Selector::default() };
        for selector in [by_kind, by_index] {
            let error = selector.one(&machine).unwrap_err();
            assert_eq!(error.exit_code(), 77);
            assert!(error.to_string().starts_with("c cannot be used: it is old"));
        }
    }

    #[test]
    fn a_bad_index_lists_the_valid_ones() {
        let selector = Selector { platform: Some(3), ..Selector::default() };
        let message = selector.one(&machine()).unwrap_err().to_string();
        assert_eq!(message, "there is no platform 3; choose from 0 (empty), 1 (host), 2 (mixed)");
    }
}
