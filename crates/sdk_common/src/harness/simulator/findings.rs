//! One fault that Oclgrind has reported.

use std::fmt;

use serde::Serialize;

/// One fault, which is equal to the same fault of any other work-item.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Finding {
    /// Such as "invalid read of size 4 in global memory".
    pub(super) what: String,
    pub(super) kernel: Option<String>,
    /// Where it happened. A race has two places, unless both accesses are on one line.
    pub(super) places: Vec<Place>,
}

#[derive(Clone, Debug, PartialEq, PartialOrd, Ord, Eq, Serialize)]
pub(super) struct Place {
    pub file: String,
    pub line: usize,
    pub source: Option<String>,
}

impl Finding {
    /// `None` if the message is not Oclgrind's.
    pub(super) fn parse(title: &str, details: &[&str]) -> Option<Self> {
        let field =
            |name| details.iter().find_map(|line| Some(line.trim().strip_prefix(name)?.trim()));
        ["Kernel:", "Function:", "Entity:", "When "].into_iter().find_map(field)?;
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
        Some(Self { what, kernel: field("Kernel:").map(String::from), places })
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
        let mut sources = self.places.iter().filter_map(|place| place.source.as_ref());
        if self.what.contains("race")
            && sources.any(|line| line.contains("atomic_") || line.contains("atom_"))
        {
            f.write_str(
                "\n  A plain read of a word that atomics change is a race, even in a compare-and-swap loop. \
                 For an atomic read, use `atomic_add(pointer, 0)`.",
            )?;
        }
        Ok(())
    }
}
