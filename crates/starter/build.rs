//! Tells `sdk_common::embed!` where the kernels are.

use std::path::Path;

fn main() {
    // `kernels` is a folder, or a link to one. Where Git makes no links, as on Windows, it is
    // a text file that holds the link's target.
    let folder = std::fs::read_to_string("kernels").unwrap_or("kernels".into());
    if !Path::new(folder.trim()).is_dir() {
        println!(
            "cargo::error=the kernels folder is missing; copy a sample with \
             `cargo xtask new SAMPLE DIR`, or with `cp -rL`, which follows links"
        );
    }
    println!("cargo::rustc-env=KERNEL_DIR={}", folder.trim());
    println!("cargo::rerun-if-changed=kernels");
}
