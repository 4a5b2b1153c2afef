//! Compiles `kernels/rect.clcpp` into the images that the library embeds.
//! It needs clang, llvm-spirv and libclc.

use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(env!("KERNEL_DIR")).join("images");
    match static_cpp::regenerate(&folder) {
        Ok(()) => println!("Wrote {}", folder.display()),
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
