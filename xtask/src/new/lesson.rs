//! `new --lesson`: a project of just a sample's ladder and its teaching kernels.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use toml_edit::DocumentMut;

use super::Project;
use crate::process::BadInput;

impl Project<'_> {
    pub(super) fn write_lesson(&self, folder: &Path) -> Result<()> {
        let (sample, ladder) = (&self.sample.name, self.source().join("examples/ladder.rs"));
        ensure!(ladder.is_file(), BadInput(format!("{sample} has no ladder; leave --lesson out")));
        fs::create_dir(folder.join("src"))?;
        fs::create_dir(folder.join("kernels"))?;
        fs::copy(self.source().join("build.rs"), folder.join("build.rs"))?;

        // The tuned kernels are in a subfolder, so the files here are the teaching ones.
        let mut names = Vec::new();
        for entry in self.workspace.root.join("kernels").join(sample).read_dir()? {
            let entry = entry?;
            if entry.path().is_file() {
                fs::copy(entry.path(), folder.join("kernels").join(entry.file_name()))?;
                names.push(format!("{:?}", entry.file_name()));
            }
        }
        names.sort();

        // The ladder takes only `KERNELS` from its crate, and now declares that for itself.
        let text = fs::read_to_string(ladder)?.replace(&format!("use {sample}::KERNELS;\n"), "");
        let after_imports = text.find("\n\n///").unwrap_or(text.len());
        let (imports, rest) = text.split_at(after_imports);
        let kernels = format!(
            "/// The files in `kernels/`. They are embedded, so the program runs from any folder.\n\
             const KERNELS: sdk_common::Sources = sdk_common::embed![{}];",
            names.join(", ")
        );
        Ok(fs::write(folder.join("src/main.rs"), format!("{imports}\n\n{kernels}{rest}"))?)
    }
}

/// Leaves only the dependencies that the source `main` names.
pub(super) fn trim_manifest(manifest: &mut DocumentMut, main: &str) {
    manifest.retain(|key, _| ["package", "dependencies", "lints"].contains(&key));
    if let Some(dependencies) = manifest["dependencies"].as_table_mut() {
        dependencies.retain(|name, _| main.contains(&format!("\nuse {name}::")));
    }
}

/// The one section of the sample's README that is about the ladder alone.
pub(super) fn readme(whole: &str) -> String {
    let section = whole.split("\n## ").find_map(|section| section.strip_prefix("The ladder\n"));
    let text = section.unwrap_or_default().replace(" --example ladder", "");
    text.replace("examples/ladder.rs", "src/main.rs")
}
