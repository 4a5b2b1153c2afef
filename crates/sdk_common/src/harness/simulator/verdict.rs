//! Whether a simulated run has passed.

use super::{Checks, Log};
use crate::error::{Error, Result};

impl Log {
    /// Judges a run that has ended with `outcome`. Any finding fails it. So does a log that does not
    /// show that its kernels were checked. A pass comes with the sentences that say what was checked.
    pub fn verdict(&self, checks: Checks, outcome: Result<()>) -> Result<Vec<String>> {
        let findings = self.findings(0..usize::MAX);
        if !findings.is_empty() {
            let mut lines = vec![format!("the simulator found {} fault(s):", findings.len())];
            lines.extend(findings.iter().map(ToString::to_string));
            lines.extend(outcome.err().map(|error| error.to_string()));
            return Err(Error::Wrong(lines.join("\n")));
        }
        outcome?;
        if !self.has_launched && self.own_launches().next().is_none() {
            let cause = "no kernel was launched with `sdk_common::launch`, or timed by a meter";
            return Err(Error::of_driver(format!("the simulator has checked nothing: {cause}")));
        }
        if self.is_cut_short {
            let cause =
                "false reports about an image have used up the simulator's limit of messages";
            return Err(Error::of_driver(format!(
                "{cause}; give a smaller size, or --skip-uninitialised"
            )));
        }
        let mut sentences =
            Vec::from_iter(checks.sanitize.then(|| "The simulator found no fault.".to_owned()));
        let mut kernels = Vec::from_iter(
            self.image_kernels.iter().map(|(kernel, file)| format!("{kernel} in {file}")),
        );
        kernels.dedup_by(|a, b| a.split(' ').next() == b.split(' ').next());
        if checks.sanitize && checks.uninitialised && !kernels.is_empty() {
            let kernels = kernels.join(", ");
            sentences.push(format!(
                "It cannot find uninitialised values in a kernel that takes an image: {kernels}."
            ));
        }
        Ok(sentences)
    }
}
