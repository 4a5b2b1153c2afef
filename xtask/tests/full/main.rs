//! The slow tests of `cargo xtask test --full`. They use bash, git, openssl, qemu-user, clang and pip.
#![cfg(target_os = "linux")]

mod copies;
mod growth;
mod ptx;
mod readers;
#[path = "../support/mod.rs"]
mod support;

use support::{Scratch, library_tests};

const SAMPLES: [&str; 6] =
    ["aes_encrypt", "convolution", "multi_device", "soa_aos", "starter", "static_cpp"];

#[test]
fn sixteen_threads_in_fifty_fresh_processes() {
    let scratch = Scratch::new();
    let tests = Vec::from_iter(library_tests());
    assert_eq!(tests.len(), 4, "the three engines and static_cpp have a library");
    for (_, test) in tests {
        for _ in 0..50 {
            scratch
                .run(format!("timeout 120 '{}' library::sixteen_threads", test.display()))
                .code(0)
                .says("1 passed");
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_tools_run_on_four_older_processors() {
    let models = "Nehalem Westmere SandyBridge Haswell";
    let run = Scratch::new().run(format!("\"$ROOT/.ci/old-processors\" \"$BIN\" {models}"));
    run.code(0).says("12 passed, 0 failed");
}
