//! Ordinary mistakes explain themselves, with no flag.

use crate::{Done, Scratch};

/// The starter's first rung, with `from` changed to `to` in its kernel.
fn starter_with(from: &str, to: &str, options: &str) -> Done {
    let scratch = Scratch::new();
    scratch.edit_kernel("starter/histogram.cl", |text| {
        assert!(text.contains(from), "histogram.cl has changed");
        text.replacen(from, to, 1)
    });
    scratch.run(format!(
        "starter --device cpu -n 67 --kernel global --kernel-dir kernels/starter {options}"
    ))
}

const PARAMETERS: &str = "(global const uchar *bytes, uint count, global uint *bins)\n{";

#[test]
fn a_wrong_argument_is_named_with_both_types() {
    for (parameters, words) in [
        (
            "float count, global uint *bins) {",
            "`count` is `float`, but was given `u32`; pass `f32`",
        ),
        (
            "ulong count, global uint *bins) {",
            "`count` is `ulong`, but was given `u32`; pass `u64`",
        ),
        (
            "global uint *n, global uint *bins) { uint count = *n;",
            "`n` is `uint*`, but was given `u32`",
        ),
        ("uint count, global uint *bins, int more) {", "uint* bins, int more"),
    ] {
        let run =
            starter_with(PARAMETERS, &format!("(global const uchar *bytes, {parameters}"), "");
        run.code(1).says("the kernel count_global").says(words);
    }
}

#[test]
fn a_typedef_is_judged_by_its_size() {
    let kernel = "kernel void count_global(global const uchar *bytes, uint count";
    let with =
        |real| format!("typedef {real} Point;\n{}", kernel.replace("uint count", "Point count"));
    starter_with(kernel, &with("uint"), "-e").code(0);
    starter_with(kernel, &with("ulong"), "").code(1).says("`count` is `Point`");
}

#[test]
fn a_refused_launch_gives_its_sizes_and_the_limit() {
    let fixed = "__attribute__((reqd_work_group_size(8, 1, 1))) kernel void count_global";
    let run = starter_with("kernel void count_global", fixed, "").code(1);
    run.says("cannot launch count_global on")
        .says("in groups of")
        .says("reqd_work_group_size is 8 x 1 x 1");
}

#[test]
fn a_crash_names_the_kernel() {
    let run = starter_with("&bins[bytes[i]]", "&bins[(i + 1) << 44]", "; exit $?").code(128 + 11);
    run.says("The latest kernel was count_global").says("--sanitize");

    // This overflows the stack of one of the driver's threads.
    let body = "float big[65536]; for (int k = 0; k < 65536; k++) big[k] = k + count;
        barrier(CLK_LOCAL_MEM_FENCE); bins[0] = big[bytes[0]];";
    let run = starter_with(PARAMETERS, &format!("{PARAMETERS}{body}"), "; exit $?").code(128 + 11);
    run.says("The latest kernel was count_global").says("private arrays");
}

/// The kernel writes past its buffer, and the allocator aborts later. A new cache makes PoCL compile,
/// which installs LLVM's signal handlers.
#[test]
fn an_abort_names_the_kernel() {
    let line = "POCL_CACHE_DIR=$PWD convolution --device cpu -e --kernel plain -x 50 -y 50 -f 3";
    let run = Scratch::new()
        .run(format!("{line} --kernel-dir \"$ROOT/exercises/1-missing-bound\"; test $? -gt 128"));
    run.code(0).says("the program crashed").says("The latest kernel was convolve");
}

#[test]
fn too_much_local_memory_is_refused_before_the_launch() {
    let body = "volatile local uint big[1 << 24]; big[count] = 1;";
    let run =
        starter_with(PARAMETERS, &format!("{PARAMETERS}{body}"), "; exit $?").says("count_global");
    // PoCL 6 reports no kernel's local memory, and aborts with a message of its own.
    if !run.stderr.contains("doesn't fit to the local memory") {
        run.code(1).says("67108864 bytes of local memory");
    }
}

#[test]
fn a_long_launch_is_named() {
    let scratch = Scratch::new();
    // The shim holds the launch back, so that no core is kept busy meanwhile.
    let line = format!("{} starter --device cpu -n 67 2> said &", scratch.fault("stall"));
    let wait = "until grep -q waiting said || ! kill -0 $!; do sleep 0.2; done; kill $!; cat said";
    scratch.run(format!("{line} {wait}")).code(0).says("Still waiting for the kernel count_global");
}

#[test]
fn printf_stays_out_of_the_json_and_a_warning_is_mentioned() {
    let noisy = format!(
        "{PARAMETERS}\n#warning take care\nif (get_global_id(0) == 0) printf(\"hello\\n\");"
    );
    let run = starter_with(PARAMETERS, &noisy, "-e --json").code(0);
    assert!(run.stderr.contains("hello") && run.json()["status"] == "passed");
    run.says("The compiler warned about histogram.cl; --build-log");
}
