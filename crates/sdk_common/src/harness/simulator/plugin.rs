//! Building `accesses.cpp` at the first `--explain`, so that no other build needs a C++ compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use crate::harness::files;
use crate::setup::{self, Part};
use crate::{Error, Result};

const SOURCE: &str = include_str!("accesses.cpp");

/// The plugin's library, which is kept in the user's cache folder. `version` is Oclgrind's.
pub(super) fn build(version: &[u8], scratch: &Path) -> Result<PathBuf> {
    let digest = Sha256::digest([SOURCE.as_bytes(), version].concat());
    let name = format!("accesses-{}.so", hex::encode(&digest[..8]));
    let kept = files::cache_folder().map(|folder| folder.join(&name));
    if let Some(kept) = kept.as_ref().filter(|kept| kept.is_file()) {
        return Ok(kept.clone());
    }

    let (source, library) = (scratch.join("accesses.cpp"), scratch.join(name));
    fs::write(&source, SOURCE).map_err(Error::io("write a temporary file"))?;
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-O1", "-shared", "-fPIC", "-fno-rtti"]).arg(source);
    let fault = match compiler.args(["-loclgrind", "-o"]).arg(&library).output() {
        Ok(done) if done.status.success() => None,
        Ok(done) => Some(String::from_utf8_lossy(&done.stderr).lines().take(3).collect()),
        Err(error) => Some(format!("cannot run c++: {error}")),
    };
    if let Some(fault) = fault {
        return Err(Error::Unavailable(format!(
            "--explain builds a plugin for Oclgrind, which needs its headers and a C++ compiler; {}\n{fault}",
            setup::advice(&[Part::SimulatorHeaders])
        )));
    }
    // With no cache to keep it in, the plugin is just built again next time.
    if let Some((kept, bytes)) = kept.zip(fs::read(&library).ok()) {
        let _ = kept.parent().map(fs::create_dir_all);
        let _ = files::write(&kept, bytes);
    }
    Ok(library)
}
