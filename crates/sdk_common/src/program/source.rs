//! Kernel files: embedding them, and finding the one that a name refers to.

use std::fs;
use std::path::{Path, PathBuf};

use super::hooks::Hooks;
use crate::error::{Error, Result};

/// A sample's kernel files, as (path, text). [`embed!`](crate::embed) makes the list. A file may lie
/// in a subfolder, and can still be built and included by its name alone.
pub type Sources = &'static [(&'static str, &'static str)];

/// Embeds the named kernel files as [`Sources`]. They lie in the folder that the crate's build script
/// has put in `KERNEL_DIR`, or with `embed![in "kernels": "a.cl"]` in that folder of the crate.
#[macro_export]
macro_rules! embed {
    (in $folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name)))),*]
    };
    ($($name:literal),* $(,)?) => {
        &[$((
            $name,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", env!("KERNEL_DIR"), "/", $name)),
        )),*]
    };
}

/// A kernel file or a header.
pub(super) struct File {
    /// The name that the compiler's messages show.
    pub name: String,
    pub place: Place,
    pub text: String,
}

/// Where a file is. Two names refer to the same file if their places are equal.
#[derive(Clone, PartialEq)]
pub(super) enum Place {
    Embedded(String),
    Disk(PathBuf),
}

/// All the places in which one build looks for files.
pub(super) struct Finder<'a> {
    pub sources: Sources,
    /// The names and texts of the shared structs' headers. No file can replace one.
    pub generated: &'a [(String, String)],
    pub hooks: Option<&'a dyn Hooks>,
    /// The build options, whose `-I`s name folders.
    pub options: &'a str,
}

impl Finder<'_> {
    /// The file of `--kernel-dir` with this name, or else the embedded one.
    pub fn by_name(&self, name: &str) -> Result<Option<File>> {
        let mut paths = self.sources.iter().map(|(path, _)| *path);
        let exact = paths.clone().find(|path| *path == name);
        let path = exact.or_else(|| paths.find(|path| Path::new(path).ends_with(name)));
        self.replaced_or_embedded(name, path.unwrap_or(name))
    }

    /// The file that `#include` refers to. A C preprocessor looks first beside the `includer`, if
    /// the name is in quotes, and then in the `-I` folders. Our own files are tried last, by name.
    pub fn included(&self, name: &str, includer: Option<&File>) -> Result<Option<File>> {
        if let Some((_, text)) =
            self.generated.iter().rfind(|(own, _)| Path::new(name).ends_with(own))
        {
            return Ok(Some(File::new(name, Place::Embedded(name.into()), text)));
        }
        if let Some(includer) = includer {
            let shown = beside(&includer.name, name);
            let path = match &includer.place {
                Place::Embedded(path) => beside(path, name),
                Place::Disk(path) => match self.on_disk(&shown, &path.with_file_name(name))? {
                    None => shown.clone(),
                    sibling => return Ok(sibling),
                },
            };
            let is_embedded = self.sources.iter().any(|(embedded, _)| *embedded == path);
            if (is_embedded || shown != name)
                && let Some(sibling) = self.replaced_or_embedded(&shown, &path)?
            {
                return Ok(Some(sibling));
            }
        }
        for folder in include_folders(self.options) {
            if let Some(file) = self.on_disk(name, &Path::new(&folder).join(name))? {
                return Ok(Some(file));
            }
        }
        self.by_name(name)
    }

    fn replaced_or_embedded(&self, name: &str, path: &str) -> Result<Option<File>> {
        if let Some(own) = self.hooks.map(|hooks| hooks.replacement(name)).transpose()?.flatten() {
            return self.on_disk(name, &own);
        }
        let embedded = self.sources.iter().find(|(embedded, _)| *embedded == path);
        Ok(embedded.map(|(_, text)| File::new(name, Place::Embedded(path.into()), text)))
    }

    fn on_disk(&self, name: &str, path: &Path) -> Result<Option<File>> {
        let Some(real) = fs::canonicalize(path).ok().filter(|real| real.is_file()) else {
            return Ok(None);
        };
        let text = match self.hooks {
            Some(hooks) => hooks.read(path)?,
            None => String::from_utf8_lossy(&fs::read(path).map_err(Error::input(name))?).into(),
        };
        Ok(Some(File::new(name, Place::Disk(real), &text)))
    }
}

impl File {
    fn new(name: &str, place: Place, text: &str) -> Self {
        // A compiler accepts a byte-order mark only at the very start, where our `#line` goes.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        Self { name: name.into(), place, text }
    }
}

/// The path of `name` in the folder of `file`, with each `.` and `..` resolved.
fn beside(file: &str, name: &str) -> String {
    let mut parts = Vec::from_iter(file.split('/'));
    parts.pop();
    for part in name.split(['/', '\\']) {
        match part {
            "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The folders of `-I DIR`, `-IDIR` and `-I "DIR"`.
fn include_folders(options: &str) -> Vec<String> {
    let mut is_quoted = false;
    let words = options.split(|character: char| {
        is_quoted ^= character == '"';
        character.is_whitespace() && !is_quoted
    });
    let mut words = words.filter(|word| !word.is_empty()).map(|word| word.replace('"', ""));
    let mut folders = Vec::new();
    while let Some(word) = words.next() {
        match word.strip_prefix("-I") {
            Some("") => folders.extend(words.next()),
            folder => folders.extend(folder.map(String::from)),
        }
    }
    folders
}

#[test]
fn include_folders_may_be_joined_to_their_option_or_quoted() {
    assert_eq!(include_folders("-D A -I a  -Ib -I \"c d\" -I\"e f\""), ["a", "b", "c d", "e f"]);
}
