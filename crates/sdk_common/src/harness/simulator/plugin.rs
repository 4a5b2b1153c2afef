//! Building `accesses.cpp` at the first `--explain`, so that no other build needs a C++ compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use sha2::{Digest, Sha256};

use crate::harness::files;
use crate::setup::{self, Part};
use crate::{Error, Result};

const SOURCE: &str = include_str!("accesses.cpp");

/// Puts the plugin's library in `scratch`. `version` is Oclgrind's.
///
/// The user's cache folder keeps a copy, followed by its SHA-256. A copy that does not match is built again.
pub(super) fn build(version: &[u8], scratch: &Path) -> Result<PathBuf> {
    let digest = Sha256::digest([SOURCE.as_bytes(), version].concat());
    let name = format!("accesses-{}.so", hex::encode(&digest[..8]));
    let (kept, library) =
        (files::cache_folder().map(|folder| folder.join(&name)), scratch.join(name));
    let stored = kept.as_ref().and_then(|kept| fs::read(kept).ok()).unwrap_or_default();
    if let Some((bytes, sum)) = stored.split_last_chunk::<32>()
        && Sha256::digest(bytes)[..] == *sum
    {
        fs::write(&library, bytes).map_err(Error::io("write a temporary file"))?;
        return Ok(library);
    }

    let source = scratch.join("accesses.cpp");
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
            "{}, with its headers and a C++ compiler to build a plugin; {}\n{fault}",
            setup::NO_SIMULATOR,
            setup::advice(&[Part::SimulatorHeaders])
        )));
    }
    // With no cache to keep it in, the plugin is just built again next time.
    if let Some((kept, bytes)) = kept.zip(fs::read(&library).ok()) {
        let _ = kept.parent().map(fs::create_dir_all);
        let _ = files::write(&kept, [&bytes[..], &Sha256::digest(&bytes)].concat());
    }
    Ok(library)
}
