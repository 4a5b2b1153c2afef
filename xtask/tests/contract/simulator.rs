//! `--explain` and `--sanitize`. The expected counts are worked out by hand.

use serde_json::Value;

use crate::Scratch;

/// The requests, cost and ideal of the worst access of this kind in the row `name`.
pub fn worst(report: &Value, name: &str, space: &str, direction: &str) -> [f64; 3] {
    let row = report["results"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
    let mut accesses = row["accesses"].as_array().unwrap().iter();
    let access =
        accesses.find(|one| one["space"] == space && one["direction"] == direction).unwrap();
    ["requests", "cost", "ideal"].map(|field| access[field].as_f64().unwrap())
}

/// 64 trees are 2 warps, and each reads 64 apples. The 32 words of a request fill 4 sectors if they
/// are adjacent, and touch 32 if not. A column of a tile lies in one bank unless the tile is padded.
#[test]
fn layouts_and_tiles_cost_what_they_should() {
    let scratch = Scratch::new();
    let [plain, tiled] = ["plain", "tiled"].map(|rung| {
        scratch.run(format!("soa_aos --explain --json --kernel {rung}")).code(0).json()
    });
    assert_eq!(worst(&plain, "sum-aos-plain", "global", "load"), [128.0, 32.0, 4.0]);
    assert_eq!(worst(&plain, "sum-soa-plain", "global", "load"), [128.0, 4.0, 4.0]);
    assert_eq!(worst(&tiled, "aos-to-soa-tiled", "local", "load"), [128.0, 32.0, 1.0]);
    assert_eq!(worst(&tiled, "aos-to-soa-tiled", "local", "store"), [128.0, 1.0, 1.0]);
    let padded = scratch.run("soa_aos --explain --json --kernel padded").code(0).json();
    assert_eq!(worst(&padded, "aos-to-soa-padded", "local", "load"), [128.0, 1.0, 1.0]);

    let table = scratch.run("soa_aos --explain --kernel plain").code(0).says("This is a model");
    let table = table.says("sum_plain.cl:20  total += orchard[tree].apples[i * STEP];");
    table.says("sum_plain.cl:20 is uncoalesced: each load takes 32.0 sectors where 4.0 would do");
}

#[test]
fn atomics_queue_and_an_included_line_is_named_in_its_own_file() {
    let scratch = Scratch::new();
    scratch.edit_kernel("starter/histogram.cl", |text| {
        format!(
            "#include \"count.h\"\n{}",
            text.replace("atomic_inc(&bins[bytes[i]])", "count_one(bins + bytes[i])")
        )
    });
    scratch.write(
        "kernels/starter/count.h",
        "void count_one(global uint *bin)\n{\n    atomic_inc(bin);\n}\n",
    );
    let report = scratch
        .run("starter --explain --json --values 1 --kernel-dir kernels/starter")
        .code(0)
        .json();
    assert_eq!(worst(&report, "global", "global", "atomic"), [128.0, 32.0, 4.0]);
    assert_eq!(worst(&report, "local", "local", "atomic"), [128.0, 32.0, 1.0]);
    let first = &report["results"][0]["accesses"][0];
    assert_eq!((&first["file"], &first["line"]), (&"count.h".into(), &3.into()));
}

#[test]
fn a_finding_fails_the_run_once_with_its_own_line() {
    let scratch = Scratch::new();
    scratch.run("starter --sanitize").code(0).says("found no fault").says("Passed.");
    scratch.edit_kernel("starter/histogram.cl", |text| {
        text.replace(
            "atomic_inc(&bins[bytes[i]]);",
            "atomic_inc(&bins[bytes[i]]), bins[BINS + i] = 0;",
        )
    });
    let line = "starter --sanitize --kernel global --kernel-dir kernels/starter";
    let run = scratch
        .run(format!("OCLGRIND_LOG=log OCLGRIND_QUICK=1 {line}"))
        .code(1)
        .says("found 1 fault");
    let run = run.says("FAULT").says("FAILED.");
    assert!(!run.stdout.contains(" ok"), "{}", run.stdout);
    run.says("histogram.cl:13: invalid write of size 4 in global memory, in the kernel count_global\n    atomic_inc(");
    let report = scratch.run(format!("{line} --json")).code(1).json();
    assert_eq!(
        (&report["status"], &report["findings"][0]["places"][0]["line"]),
        (&"failed".into(), &13.into())
    );
}

#[test]
fn only_a_kernel_that_takes_an_image_goes_without_the_check_for_uninitialised_values() {
    let scratch = Scratch::new();
    let line = "convolution --sanitize --kernel image -x 9 -y 9 -f 3";
    scratch.run(line).code(0).says("takes an image: convolve in image.cl");
    scratch.edit_kernel("starter/histogram.cl", |text| {
        text.replace("group_bins[bin] = 0;", "; // read_imagef")
    });
    scratch.run("starter --sanitize --kernel-dir kernels/starter").code(1).says("uninitialized");
}

#[test]
fn an_inline_function_with_restrict_parameters_runs_with_the_optimiser_on() {
    let scratch = Scratch::new();
    scratch.edit_kernel("starter/histogram.cl", |text| {
        let function = "__attribute__((always_inline))
            void count_one(global uint *restrict bins, global const uchar *restrict byte) {
                atomic_inc(bins + *byte);
            }";
        function.to_owned()
            + &text.replace("atomic_inc(&bins[bytes[i]])", "count_one(bins, bytes + i)")
    });
    let line = "starter --sanitize --skip-uninitialised --kernel-dir kernels/starter";
    scratch.run(line).code(0).says("found no fault");
}

/// Each script stands in for `oclgrind`, and runs the program with one part of the simulation missing.
#[test]
fn a_simulator_that_does_not_check_is_no_pass() {
    let scratch = Scratch::new();
    scratch.run("starter --explain -n 64").code(0);
    for (flag, script, cause) in [
        (
            "--sanitize",
            "while test ! -x \"$1\"; do shift || exit 0; done; exec \"$@\"",
            "known data race",
        ),
        (
            "--sanitize",
            "exec \"$REAL\" \"${@/--uninitialized/--check-api}\"",
            "known uninitialised value",
        ),
        ("--explain", "exec \"$REAL\" \"${@/*.so/gone.so}\"", "did not load the plugin"),
    ] {
        scratch.write("oclgrind", format!("#!/bin/bash\n{script}\n"));
        let start = "chmod +x oclgrind; REAL=$(command -v oclgrind) PATH=$PWD:$PATH";
        scratch
            .run(format!("{start} starter -n 64 {flag}"))
            .code(1)
            .says(cause)
            .says("nothing was checked");
    }
}

#[test]
fn a_damaged_plugin_is_built_again() {
    let scratch = Scratch::new();
    let line = "XDG_CACHE_HOME=$PWD/a:b starter --explain -n 64 --values 1";
    scratch.run(line).code(0);
    scratch.run(format!("truncate -s 9000 a:b/*/*.so && {line}")).code(0).says("atomics that wait");
}

#[test]
fn the_simulator_ends_with_its_parent_and_leaves_no_files() {
    let scratch = Scratch::new();
    scratch.run("starter --sanitize -n 64").code(0);
    for signal in ["TERM", "KILL"] {
        let start = "mkdir -p tmp; TMPDIR=$PWD/tmp starter --sanitize -n 100000000 & parent=$!";
        let started = "timeout 60 sh -c 'until grep -qrs @source tmp; do sleep 0.1; done'; child=$(cat /proc/$parent/task/*/children)";
        let ended =
            "timeout 30 sh -c \"while grep -qs VmHWM /proc/${child% }/status; do sleep 0.1; done\"";
        scratch
            .run(format!("{start}; {started}; kill -{signal} $parent; wait; {ended} && rmdir tmp"))
            .code(0);
    }
}

#[test]
fn without_oclgrind_it_is_a_skip_with_the_command_and_a_cpu_points_to_explain() {
    let scratch = Scratch::new();
    scratch.run("mkdir bare; touch bare/apt-get").code(0);
    scratch
        .run("PATH=$PWD/bare:$BIN starter --sanitize")
        .code(77)
        .says("no package of it")
        .says("Homebrew");
    scratch
        .run("printf '#!/bin/sh\\necho Package: oclgrind' > bare/apt-cache; chmod +x bare/*")
        .code(0);
    for flag in ["--explain", "--sanitize"] {
        scratch
            .run(format!("PATH=$PWD/bare:$BIN starter {flag}"))
            .code(77)
            .says("apt-get install -y oclgrind");
        scratch.run(format!("starter {flag} --soak 1")).code(2).says("cannot go with");
    }
    scratch.run("starter --device cpu -n 67").code(0).says("Designed for a GPU").says("--explain");
}
