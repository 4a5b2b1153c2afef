//! What there is to run for a sample.

use std::process::Command;
use std::time::Duration;

use serde::Serialize;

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

/// A sample that is asked for a rung that it lacks lists those that it has, before it opens a driver.
fn rungs_of(sample: &str, programs: &Programs) -> Option<Vec<String>> {
    let mut command = Command::new(programs.path(sample).ok()?);
    let run = Run::of(command.args(["--json", "--kernel", "?"]), Duration::from_secs(60)).ok()?;
    let reason = run.reason();
    let names = reason.split_once("choose from ")?.1.strip_suffix(", all or auto")?;
    Some(names.split(", ").map(String::from).collect())
}
