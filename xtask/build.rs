//! Embeds the crates' manifests, so that a copy of `xtask` on a machine with no checkout and no
//! cargo still knows the runs that they list.

use std::io::{self, Write};
use std::path::Path;
use std::{env, fs};

fn main() -> io::Result<()> {
    let mut list = String::new();
    for folder in Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates").read_dir()? {
        let manifest = folder?.path().join("Cargo.toml");
        if let Ok(text) = fs::read_to_string(&manifest) {
            writeln!(io::stdout(), "cargo::rerun-if-changed={}", manifest.display())?;
            list += &format!("{text:?},\n");
        }
    }
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("manifests.rs"), format!("[{list}]"))
}
