//! The cases that `qualify` runs for a sample.

use std::process::Command;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::manifest::Listed;
use crate::process::Run;
use crate::workspace::Programs;

/// In the order that they run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Lesson,
    Tool,
    DumpAndLoad,
    Soak,
}

#[derive(Clone, Serialize)]
pub struct Case {
    pub sample: String,
    pub kind: Kind,
    pub args: String,
}

/// How much work a device is given. A manifest writes a size for each scale, as in `-n 999|99999`.
#[derive(Clone, Copy, Default)]
pub enum Scale {
    /// A CPU, or a "GPU" with a few compute units, which is really a CPU or is no faster than one.
    #[default]
    Small,
    Large,
}

impl Scale {
    /// The scale of the device that a sample's report names first, if it names one.
    pub fn of(report: &Value) -> Option<Self> {
        let device = &report["drivers"][0];
        // llvmpipe runs on the CPU, whichever kind it reports.
        let is_cpu = device["kind"] == "CPU" || device["device"].as_str()?.starts_with("llvmpipe");
        let is_large = !is_cpu && device["compute_units"].as_u64()? >= 8;
        device.is_object().then_some(if is_large { Self::Large } else { Self::Small })
    }

    /// How long the whole run lasts, unless the user says.
    pub fn minutes(self) -> f64 {
        match self {
            Self::Small => 2.0,
            Self::Large => 5.0,
        }
    }
}

impl Case {
    /// The case with each size chosen for `scale`.
    pub fn at(&self, scale: Scale) -> Self {
        let choose = |word| match (str::split_once(word, '|'), scale) {
            (Some((small, _)), Scale::Small) => small,
            (Some((_, large)), Scale::Large) => large,
            (None, _) => word,
        };
        Self { args: Vec::from_iter(self.args.split(' ').map(choose)).join(" "), ..self.clone() }
    }

    /// The scratch files that a tool's case names: its inputs, and last its output.
    pub fn files(&self) -> Vec<&str> {
        self.args.split(' ').filter_map(|word| word.strip_prefix('@')).collect()
    }
}

pub fn of(sample: &str, listed: &Listed, programs: &Programs) -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |kind, args: &str| {
        cases.push(Case { sample: sample.into(), kind, args: args.trim().into() })
    };
    let rungs = rungs_of(sample, programs).unwrap_or_else(|| vec!["auto".into()]);
    for args in &listed.qualify_rungs {
        rungs.iter().for_each(|rung| add(Kind::Lesson, &format!("--kernel {rung} {args}")));
    }
    listed.qualify_once.iter().for_each(|args| add(Kind::Lesson, args));
    listed.qualify_tools.iter().for_each(|args| add(Kind::Tool, args));
    add(Kind::DumpAndLoad, &format!("--kernel auto {}", listed.qualify_rungs[0]));
    add(Kind::Soak, &format!("--kernel auto {}", listed.qualify_soak));
    cases
}

/// Gets a sample's rungs by asking for one that does not exist. The sample's error message lists
/// its rungs, and comes before it opens a driver.
fn rungs_of(sample: &str, programs: &Programs) -> Option<Vec<String>> {
    let mut command = Command::new(programs.path(sample).ok()?);
    let run =
        Run::of(command.args(["--json", "--kernel", "no-such-rung"]), Duration::from_secs(60))
            .ok()?;
    let reason = run.reason();
    let names = reason.split_once("choose from ")?.1.strip_suffix(", all or auto")?;
    Some(names.split(", ").map(String::from).collect())
}
