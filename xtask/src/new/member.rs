//! A new project in a folder that another workspace lists among its members, as with `crates/*`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::cargo::cargo;
use crate::process::BadInput;

/// The nearest workspace above a new project's folder, before the project is made.
pub struct Enclosing {
    manifest: PathBuf,
    earlier_fault: Option<String>,
}

impl Enclosing {
    pub fn of(folder: &Path) -> Option<Self> {
        let mut manifests = folder.ancestors().skip(1).map(|above| above.join("Cargo.toml"));
        let has_members = |manifest: &PathBuf| {
            let text = fs::read_to_string(manifest).unwrap_or_default();
            text.parse::<toml_edit::DocumentMut>()
                .is_ok_and(|manifest| manifest.contains_key("workspace"))
        };
        let workspace = Self { manifest: manifests.find(has_members)?, earlier_fault: None };
        Some(Self { earlier_fault: workspace.fault().ok()?, ..workspace })
    }

    /// Why cargo cannot read the workspace, if it cannot.
    fn fault(&self) -> Result<Option<String>> {
        let answer = cargo()
            .args(["metadata", "--format-version=1", "--no-deps", "--manifest-path"])
            .arg(&self.manifest)
            .output()?;
        Ok((!answer.status.success())
            .then(|| String::from_utf8_lossy(&answer.stderr).trim().into()))
    }

    /// If the project in `folder` has broken the workspace, makes it a member and returns true. A member
    /// has no lock file, and not the `own_workspace` at its manifest's end. If that fails, it is removed.
    pub fn adopt(&self, folder: &Path, own_workspace: &str) -> Result<bool> {
        if [&None, &self.earlier_fault].contains(&&self.fault()?) {
            return Ok(false);
        }
        let manifest = folder.join("Cargo.toml");
        fs::write(&manifest, fs::read_to_string(&manifest)?.replace(own_workspace, ""))?;
        fs::remove_file(folder.join("Cargo.lock"))?;
        let Some(fault) = self.fault()? else { return Ok(true) };
        fs::remove_dir_all(folder)?;
        bail!(BadInput(format!(
            "a project there would break the workspace {}, so none was made:\n{fault}",
            self.manifest.display()
        )))
    }
}
