//! Oclgrind's messages, picked out of stderr and reduced to one for each fault.

use std::path::Path;
use std::{fmt, fs};

use serde::Serialize;

use super::sources;

/// The simulated process's stderr, in the scratch folder.
pub(super) const FILE: &str = "stderr";

/// One fault, counted once even if many work-items caused it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Finding {
    /// Such as "invalid read of size 4 in global memory".
    what: String,
    kernel: Option<String>,
    /// Where it happened. A race has two places, unless both accesses are on one line.
    places: Vec<Place>,
}

#[derive(Clone, Debug, PartialEq, PartialOrd, Ord, Eq, Serialize)]
struct Place {
    file: String,
    line: usize,
    source: Option<String>,
}

#[derive(Default)]
pub(crate) struct Log {
    pub findings: Vec<Finding>,
    /// The whole lines that are not Oclgrind's.
    pub other_lines: Vec<String>,
}

impl Log {
    /// A message of Oclgrind's is a title, and then lines that start with a tab.
    pub fn read(folder: &Path) -> Self {
        let bytes = fs::read(folder.join(FILE)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines = Vec::from_iter(text.rsplit_once('\n').unwrap_or_default().0.lines());
        let mut log = Self::default();
        for message in lines.chunk_by(|_, next| next.starts_with('\t')) {
            match message {
                [line] if line.is_empty() || line.starts_with("Oclgrind") => {}
                [title, details @ ..] if details.iter().any(|line| is_oclgrinds(line)) => {
                    let finding = Finding::parse(title, details);
                    log.findings.extend((!log.findings.contains(&finding)).then_some(finding));
                }
                other => log.other_lines.extend(other.iter().map(|line| line.to_string())),
            }
        }
        log.findings.retain(|finding| !finding.is_about_an_image(folder));
        for place in log.findings.iter_mut().flat_map(|finding| &mut finding.places) {
            place.source = sources::quote(folder, &place.file, place.line);
        }
        log
    }
}

fn is_oclgrinds(detail: &str) -> bool {
    ["Kernel:", "Function:", "Entity:", "When "].iter().any(|word| detail.trim().starts_with(word))
}

impl Finding {
    /// Oclgrind treats every value read from an image as uninitialised, so that check is
    /// meaningless in a kernel file that reads an image.
    fn is_about_an_image(&self, folder: &Path) -> bool {
        let reads_image = |place: &Place| {
            sources::text(folder, &place.file).is_some_and(|text| text.contains("read_image"))
        };
        self.what.contains("uninitialized") && self.places.iter().any(reads_image)
    }

    fn parse(title: &str, details: &[&str]) -> Self {
        let field =
            |name| details.iter().find_map(|line| Some(line.trim().strip_prefix(name)?.trim()));
        // Such as "At line 4 (column 14) of histogram.cl:".
        let place = |line: &&str| {
            let (number, rest) = line.trim().strip_prefix("At line ")?.split_once(' ')?;
            let file = rest.split_once("of ")?.1.trim_end_matches(':');
            Some(Place { file: file.into(), line: number.parse().ok()?, source: None })
        };
        let mut places: Vec<_> = details.iter().filter_map(place).collect();
        places.sort();
        places.dedup();

        // Addresses differ between work-items, and a race is one fault whichever access comes first.
        let title = title.split(" address 0x").next().unwrap_or(title).to_lowercase();
        let title =
            title.replace("read-write ", "").replace("write-write ", "").replace(" at ", " in ");
        let rest = || Vec::from_iter(details.iter().skip(1).map(|line| line.trim())).join(" ");
        let what = match field("Function:") {
            Some(function) => format!("misuse of {function}: {}", rest().trim()),
            None if title.contains("divergence") => {
                "a barrier that only some of the group reach".into()
            }
            None if title.contains("fatal") => {
                format!("Oclgrind cannot go on: {}", details[0].trim())
            }
            None => title,
        };
        Self { what, kernel: field("Kernel:").map(String::from), places }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(Place { file, line, .. }) = self.places.first() {
            write!(f, "{file}:{line}: ")?;
        }
        f.write_str(&self.what)?;
        self.kernel.iter().try_for_each(|kernel| write!(f, ", in the kernel {kernel}"))?;
        for (index, Place { file, line, source }) in self.places.iter().enumerate() {
            if index > 0 {
                write!(f, "\n  with {file}:{line}:")?;
            }
            source.iter().try_for_each(|source| write!(f, "\n    {source}"))?;
        }
        Ok(())
    }
}
