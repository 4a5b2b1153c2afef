//! Reading the simulated process's log.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use super::accesses::{self, Access, Launch};
use super::findings::Finding;
use crate::timeline::OWN_KERNELS;

/// The log's name in its folder.
pub(super) const FILE: &str = "stderr";

// Each of our own lines starts with one of these words. Its other fields follow after tabs.
/// A kernel file's name, and its text in hex.
pub(super) const SOURCE: &str = "@source";
/// A kernel that takes an image, and one of its program's files.
pub(super) const IMAGE: &str = "@image";
/// The program has launched a kernel.
pub(super) const LAUNCH: &str = "@launch";
/// From the plugin: a kernel's name, and then the counts of one launch.
const COUNTS: &str = "@counts";

#[derive(Default)]
pub(crate) struct Log {
    /// Every message of Oclgrind's, with its position in the log.
    pub(super) findings: Vec<(usize, Finding)>,
    pub(super) launches: Vec<Launch>,
    pub(super) has_launched: bool,
    /// Whether Oclgrind has reached its limit of messages, and so reports nothing more.
    pub(super) is_cut_short: bool,
    pub(super) image_kernels: Vec<(String, String)>,
    /// What the program itself has written to stderr.
    pub(super) other_lines: Vec<String>,
    sources: BTreeMap<String, String>,
}

impl Log {
    /// A message of Oclgrind's is a title, and then lines that start with a tab.
    pub fn read(folder: &Path) -> Self {
        let bytes = fs::read(folder.join(FILE)).unwrap_or_default();
        let mut lines = Vec::from_iter(bytes.split(|&byte| byte == b'\n'));
        lines.pop(); // The last line is empty, or still being written.
        let (mut log, mut at) = (Self::default(), 0);
        for message in lines.chunk_by(|_, next| next.starts_with(b"\t")) {
            let text = String::from_utf8_lossy(&message.join(&b'\n')).into_owned();
            log.add(at, &Vec::from_iter(text.lines()));
            at += message.iter().map(|line| line.len() + 1).sum::<usize>();
        }
        log
    }

    fn add(&mut self, at: usize, message: &[&str]) {
        let [title, details @ ..] = message else { return };
        // The program may have left an unfinished line, such as a progress count, before ours.
        let ours = [SOURCE, IMAGE, LAUNCH, COUNTS].iter().filter_map(|word| title.find(word)).min();
        self.other_lines.extend(ours.filter(|&start| start > 0).map(|start| title[..start].into()));
        match Vec::from_iter(title[ours.unwrap_or(0)..].split('\t'))[..] {
            [SOURCE, name, text] => {
                let text = String::from_utf8_lossy(&hex::decode(text).unwrap_or_default()).into();
                self.sources.insert(name.into(), text);
            }
            [IMAGE, kernel, file] => self.image_kernels.push((kernel.into(), file.into())),
            [LAUNCH] => self.has_launched = true,
            [COUNTS, kernel, ref counts @ ..] => {
                self.launches.push(Launch::parse(at, kernel, counts))
            }
            _ if title.contains("suppressing further errors") => self.is_cut_short = true,
            _ => match Finding::parse(title, details) {
                Some(finding) => self.findings.push((at, finding)),
                None if title.is_empty() || title.starts_with("Oclgrind") => {}
                None => self.other_lines.extend(message.iter().map(|line| line.to_string())),
            },
        }
    }

    /// The faults in one part of the log, each once.
    pub fn findings(&self, part: Range<usize>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (at, finding) in &self.findings {
            let is_ours = finding.kernel.as_ref().is_some_and(|name| name.starts_with(OWN_KERNELS));
            if part.contains(at)
                && !is_ours
                && !self.is_about_an_image(finding)
                && !findings.contains(finding)
            {
                findings.push(finding.clone());
            }
        }
        for place in findings.iter_mut().flat_map(|finding| &mut finding.places) {
            place.source = self.quote(&place.file, place.line);
        }
        findings
    }

    /// Oclgrind treats every value read from an image as uninitialised, so that check means nothing
    /// in a kernel that takes an image.
    fn is_about_an_image(&self, finding: &Finding) -> bool {
        let is_there = |(kernel, file): &(String, String)| {
            finding.kernel.as_ref() == Some(kernel)
                && finding.places.iter().any(|place| place.file == *file)
        };
        finding.what.contains("uninitialized") && self.image_kernels.iter().any(is_there)
    }

    /// The accesses of the launches whose positions in the log are chosen. The worst come first.
    pub fn accesses(&self, is_chosen: impl Fn(usize) -> bool) -> Vec<Access> {
        let mut accesses =
            accesses::add_up(self.own_launches().filter(|launch| is_chosen(launch.at)));
        for access in &mut accesses {
            access.source = self.quote(&access.file, access.line).unwrap_or_default();
        }
        accesses
    }

    /// The counted launches of the program's own kernels.
    pub(super) fn own_launches(&self) -> impl Iterator<Item = &Launch> {
        self.launches.iter().filter(|launch| !launch.kernel.starts_with(OWN_KERNELS))
    }

    /// Line `number` of the kernel file `name`. Oclgrind's own quotes ignore our `#line` marks.
    fn quote(&self, name: &str, number: usize) -> Option<String> {
        Some(self.sources.get(name)?.lines().nth(number.checked_sub(1)?)?.trim().into())
    }
}
