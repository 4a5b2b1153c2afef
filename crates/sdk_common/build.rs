//! Says how to install the OpenCL loader where it is missing. The linker's own error does not.

#[allow(dead_code, reason = "the library and xtask use the rest")]
#[path = "src/setup.rs"]
mod setup;

fn main() {
    println!("cargo::rerun-if-changed=src/setup.rs");
    println!("cargo::rerun-if-env-changed=LIBRARY_PATH");
    let native = std::env::var_os("HOST") == std::env::var_os("TARGET");
    if native && !setup::can_link() {
        let fix = setup::advice(&[setup::Part::Loader, setup::Part::CpuDriver]);
        println!("cargo::warning=the OpenCL library is missing, so linking will fail; {fix}");
        // A path that never exists makes cargo look again at the next build.
        println!("cargo::rerun-if-changed=look-again");
    }
}
