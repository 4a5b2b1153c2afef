//! `--list`: platforms and devices, with the limits that matter.

use std::ffi::OsString;

use structopt::StructOpt;

use super::settings::configure;
use crate::device::diagnosis::problems;
use crate::device::discover::platforms;
use crate::harness::options::DeviceOptions;
use crate::memory::readable_size;
use crate::{DeviceInfo, Error, Result};

// The only options that may be combined with `--list`.
#[derive(StructOpt)]
struct ListOptions {
    #[structopt(flatten)]
    choice: DeviceOptions,
    #[structopt(long = "list")]
    _list: bool,
    #[structopt(long)]
    json: bool,
}

pub(super) fn answer(args: &[OsString]) -> Result<String> {
    let matches = configure(ListOptions::clap()).get_matches_from_safe(args).map_err(|_| {
        Error::Input("--list runs nothing; it goes only with --json, --device, -p and -d".into())
    })?;
    let options = ListOptions::from_clap(&matches);
    render(&options.choice, options.json)
}

pub(crate) fn render(choice: &DeviceOptions, is_json: bool) -> Result<String> {
    let platforms = platforms()?;
    let chosen = choice.selector().listed(platforms)?;
    let is_chosen = |device: &DeviceInfo| chosen.iter().any(|other| other.id == device.id);

    let mut text = String::new();
    let mut entries = Vec::new();
    for (p, platform) in platforms.iter().enumerate() {
        text += &format!("Platform {p}: {} ({})\n", platform.name, platform.version);
        if platform.devices.is_empty() {
            text += "  no devices\n";
        }
        for (d, device) in platform.devices.iter().enumerate().filter(|(_, d)| is_chosen(d)) {
            text += &describe(d, device);
            let mut entry = serde_json::json!(device);
            entry["platform_id"] = p.into();
            entry["device_id"] = d.into();
            entries.push(entry);
        }
    }
    let problems = problems(platforms);
    if is_json {
        let list = serde_json::json!({"schema": 1, "devices": entries, "problems": problems});
        return Ok(list.to_string());
    }
    text.extend(problems.iter().map(|problem| format!("Note: {problem}.\n")));
    Ok(text)
}

fn describe(index: usize, device: &DeviceInfo) -> String {
    let limits = &device.limits;
    let [x, y, z] = limits.group_shape;
    let size = |bytes| readable_size(bytes as u128);
    let unusable = device.unusable.as_ref().map(|why| format!("\n    cannot be used   {why}"));
    [
        format!("  Device {index}: {}{}", device.name, unusable.unwrap_or_default()),
        format!("kind             {}", format!("{:?}", device.kind).to_uppercase()),
        format!("driver           {}", device.driver),
        format!("compute units    {}", limits.compute_units),
        format!("work-group       {} work-items, at most {x} x {y} x {z}", limits.group_size),
        format!("doubles          {}", if device.has_doubles() { "yes" } else { "no" }),
        format!("local memory     {}", size(limits.local_bytes)),
        format!("constant buffer  {}", size(limits.constant_bytes)),
        format!("global memory    {}", size(limits.memory_bytes)),
        format!("largest buffer   {}\n", size(limits.buffer_bytes)),
    ]
    .join("\n    ")
}
