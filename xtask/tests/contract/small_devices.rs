//! Devices with tight limits, and drivers with quirks.

use crate::{SAMPLES, Scratch, TOOLS, TWO_SAMPLES};

#[test]
fn small_work_groups() {
    let scratch = Scratch::new();
    for limit in [1, 8, 64].into_iter().take(if cfg!(feature = "full") { 3 } else { 1 }) {
        let setting = format!("POCL_MAX_WORK_GROUP_SIZE={limit}");
        scratch.run(format!("{setting} ceilings --list")).says(&format!(" {limit} work-items"));
        for line in SAMPLES {
            scratch.run(format!("{setting} {line} -e -i 1 --kernel all")).code(0);
        }
    }
}

#[test]
fn small_memories_and_uneven_groups() {
    let scratch = Scratch::with_files();
    let small = scratch.fault("small");
    scratch.run(format!("{small} ceilings --list")).says("16 x 2 x 1").says("32 KiB");
    for line in SAMPLES {
        scratch.run(format!("{small} {line} -e -i 1 --kernel all")).code(0);
    }
    // The input is larger than the biggest buffer, which changes nothing.
    for line in TOOLS {
        scratch
            .run(format!("{line} && mv out.npy roomy && {small} {line} -e && cmp out.npy roomy"))
            .code(0);
    }
    scratch.run(format!("{small} convolution")).code(2).says("room for 1 MiB");
    scratch
        .run(format!("{small} convolution -x 9 -y 9 -f 127 --kernel blocked"))
        .code(77)
        .says("local memory");
}

#[test]
fn the_image_rung_is_skipped_without_images() {
    let scratch = Scratch::new();
    let line = "convolution --device cpu -x 9 -y 9 -f 3 --kernel image";
    scratch.run(format!("{} {line}", scratch.fault("no-images"))).code(77).says("has no images");
    scratch.run(format!("{line} -x 100000")).code(77).says("has no images larger than");
}

#[test]
fn only_one_kernel_needs_fp64() {
    let scratch = Scratch::new();
    scratch.copy_kernels();
    // A literal with no `f` is a double too.
    let pattern = r"\bdouble[0-9]*\b|[0-9]\.[0-9]+([^0-9f]|$)";
    scratch
        .run(format!(
            "sed 's|//.*||' $(ls kernels/*/{{,tuned/}}*.* | grep -v double.cl) > code; grep -E '{pattern}' code"
        ))
        .code(1);
    assert!(scratch.read("code").len() > 10_000);
}

#[test]
fn a_first_platform_with_no_devices() {
    let scratch = Scratch::new();
    let empty = scratch.fault("empty-platform");
    scratch.run(format!("{empty} ceilings --list")).code(0).says("no devices");
    for line in TWO_SAMPLES {
        scratch.run(format!("{empty} {line} -e")).code(0);
        scratch.run(format!("{empty} {line} -p 0")).code(77);
    }
}
