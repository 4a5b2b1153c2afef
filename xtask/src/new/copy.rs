//! Copying a crate's files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub fn is_rust(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "rs")
}

/// Every file under `folder`, through links, without build output.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in folder.read_dir()? {
        match entry?.path() {
            path if path.ends_with("target") || path.ends_with("__pycache__") => {}
            path if path.is_dir() => found.extend(files(&path)?),
            path => found.push(path),
        }
    }
    Ok(found)
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    for file in files(from)? {
        let destination = to.join(file.strip_prefix(from)?);
        fs::create_dir_all(destination.parent().unwrap_or(to))?;
        fs::copy(&file, &destination)?;
    }
    Ok(())
}
