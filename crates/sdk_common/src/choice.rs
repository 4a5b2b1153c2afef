//! The choices that `--tune` measures.

use std::collections::BTreeMap;
use std::fmt;

/// A rung (one version of a kernel), and values for some of its tuning parameters, which are called
/// knobs. A knob that is not named keeps its default.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "harness", derive(serde::Serialize, serde::Deserialize))]
pub struct Choice {
    rung: String,
    #[cfg_attr(feature = "harness", serde(default, skip_serializing_if = "BTreeMap::is_empty"))]
    knobs: BTreeMap<String, usize>,
}

impl Choice {
    /// `rung`, with `knobs` by name.
    pub fn new(rung: impl ToString, knobs: &[(&str, usize)]) -> Self {
        let knobs = knobs.iter().map(|&(name, value)| (name.into(), value)).collect();
        Self { rung: rung.to_string(), knobs }
    }

    /// Its rung, found by name in `ladder`.
    pub fn rung<Rung: Copy + ToString>(&self, ladder: &[Rung]) -> Option<Rung> {
        ladder.iter().copied().find(|rung| rung.to_string() == self.rung)
    }

    /// The value that it gives a knob, if any.
    pub fn knob(&self, name: &str) -> Option<usize> {
        self.knobs.get(name).copied()
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.rung)?;
        self.knobs.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}

/// A class of jobs that are similar enough for one choice to suit them all.
#[derive(Clone, Debug)]
pub struct Problem {
    /// Its name, which no other sample's problem has, such as "convolution, dense 7 x 7".
    pub class: String,
    /// The choices that a search tries. A choice in a tuning file is used only if it is one of these.
    pub candidates: Vec<Choice>,
}
