//! Drivers that are strict, old, incomplete or broken.

use crate::support::library_tests;
use crate::{SAMPLES, Scratch, TOOLS, TWO_SAMPLES, name};

#[test]
fn no_released_handle_or_freed_memory_is_used() {
    let scratch = Scratch::with_files();
    let strict = scratch.fault("none");
    scratch.run("cc \"$ROOT/xtask/tests/contract/misuse.c\" -o misuse -l:libOpenCL.so.1").code(0);
    for (mistake, message) in [
        ("released-context", "given a released handle"),
        ("freed-memory", "freed before its buffer"),
        ("released-argument", "launched with a released buffer"),
        ("no-wait", "released while it was in use"),
    ] {
        scratch.run(format!("{strict} ./misuse {mistake}")).says(message);
    }

    for line in SAMPLES.iter().chain(&TOOLS) {
        scratch.run(format!("{strict} {line} -e -t")).code(0);
    }
    for (_, test) in library_tests() {
        let names = "library::sixteen_threads library::an_event_is_timed";
        scratch.run(format!("{strict} '{}' {names}", test.display())).code(0);
    }
}

/// Each of the 16 threads opens the device, and they must share its one context.
#[test]
fn opening_a_device_leaks_nothing_per_call() {
    let scratch = Scratch::new();
    let (_, test) =
        library_tests().find(|(s, _)| s.ends_with("layout_engine/tests/all/main.rs")).unwrap();
    // `timeout` gets the shim too, and holds nothing.
    let line =
        format!("LEAKS=1 {} '{}' library::sixteen_threads", scratch.fault("none"), test.display());
    scratch.run(line).code(0).says("1 passed").says("handles held: 1\n");
}

#[test]
fn sub_devices_are_asked_about_first() {
    let scratch = Scratch::new();
    let no_split = format!("POCL_DEVICES=pthread {}", scratch.fault("no-sub-devices"));
    for line in SAMPLES.iter().filter(|line| ["aes_encrypt", "multi_device"].contains(&name(line)))
    {
        scratch.run(format!("{no_split} {line} -e --kernel all")).code(0).says("cannot be split");
    }
}

#[test]
fn an_unusable_gpu_is_listed_never_the_default_and_a_skip_when_named() {
    let scratch = Scratch::new();
    for (fault, reason) in [
        ("old", "OpenCL C 1.1"),
        ("unavailable", "unavailable"),
        ("no-compiler", "no compiler"),
        ("big-endian", "big-endian"),
        ("embedded", "no 64-bit integers"),
    ] {
        let start = format!("POCL_DEVICES='basic pthread' {}", scratch.fault(fault));
        scratch.run(format!("{start} ceilings --list")).code(0).says("cannot be used").says(reason);
        scratch.run(format!("{start} multi_device -n 67 -e")).code(0).says("No GPU was found");
        for choice in ["--device gpu", "-p 0 -d 0"] {
            scratch.run(format!("{start} multi_device {choice}")).code(77).says(reason);
        }
    }
}

#[test]
fn a_gpu_with_its_own_memory_is_preferred_and_then_the_stronger() {
    let scratch = Scratch::with_files();
    // The device that must win is the second in the list.
    for (fault, devices, units) in
        [("laptop", "pthread basic", 1), ("two-gpus", "basic pthread", 2)]
    {
        let start = format!("POCL_DEVICES='{devices}' {}", scratch.fault(fault));
        for line in ["starter -n 67", &TOOLS[0].replace("--device cpu", "")] {
            let run = scratch.run(format!("{start} {line} --json")).code(0);
            let report = run.says("Other GPUs were found").json();
            assert_eq!(report["drivers"][0]["compute_units"], units, "{fault}");
        }
    }
}

#[test]
fn the_import_library_has_every_function_that_a_program_calls() {
    let called = "nm -D --undefined-only \"$BIN\"/{aes_encrypt,convolution,static_cpp,ceilings}";
    let scratch = Scratch::new();
    scratch.run(format!("{called} | grep -oE ' cl[A-Z]\\w+' | tr -d ' ' > called")).code(0);
    scratch.run("grep -vxFf \"$ROOT/crates/sdk_common/OpenCL.def\" called").code(1);
}

#[test]
fn every_device_takes_part_in_a_shared_job() {
    let scratch = Scratch::new();
    let start = format!("POCL_DEVICES='basic pthread pthread' {}", scratch.fault("gpu"));
    let report = scratch.run(format!("{start} multi_device -n 67 -e --json")).code(0).json();
    assert_eq!(report["results"][0]["parts"].as_array().unwrap().len(), 3);
}

#[test]
fn kernels_with_a_low_group_limit_are_planned_again() {
    let scratch = Scratch::new();
    let fussy = scratch.fault("kernel-limit");
    for line in SAMPLES {
        scratch.run(format!("{fussy} {line} -e -i 1")).code(0);
    }
    scratch.run(format!("{fussy} soa_aos -n 67 -s 9 -e -i 1 --kernel gpu")).code(0);
    for rung in ["blocked", "fft"] {
        let line =
            format!("{fussy} convolution -x 67 -y 9 -f 3 -e -i 1 --build-log --kernel {rung}");
        let run = scratch.run(line).code(0).says("Passed.");
        assert_eq!(run.stderr.matches("Build log of").count(), 2, "{rung}: {}", run.stderr);
    }
    // A teaching kernel is built once, so it takes a smaller group only from --local.
    scratch
        .run(format!("{fussy} convolution -x 67 -y 9 -f 3 -e --kernel tiled --local 8x4"))
        .code(0);
    scratch.run(format!("{fussy} convolution -x 67 -y 9 -f 3 --kernel tiled")).code(77).says("32");
}

#[test]
fn wrong_clocks_give_way_to_the_hosts_with_a_note() {
    let scratch = Scratch::new();
    for clock in ["zero-clock", "backward-clock", "counting-clock", "slow-clock", "fast-clock"] {
        let clock = scratch.fault(clock);
        for line in TWO_SAMPLES.into_iter().chain([SAMPLES[4]]) {
            let run = scratch.run(format!("{clock} {line} -e -t --trace trace --json")).code(0);
            let report = run.says("disagree with the host's clock").json();
            for row in report["results"].as_array().unwrap() {
                assert!(
                    row["host_clock"] == true && row["seconds"] == row["wall_seconds"],
                    "{row}"
                );
                assert!(row["parts"][0]["seconds"].is_null());
            }
        }
    }
    let report = scratch.run("soa_aos -n 67 -s 9 --kernel cpu --json").code(0).json();
    assert_eq!(report["results"][0]["host_clock"], false);
}

#[test]
fn a_missing_device_has_its_true_cause() {
    let scratch = Scratch::new();
    scratch.run("mkdir none gone junk pocl; cp /etc/OpenCL/vendors/*pocl* pocl").code(0);
    scratch.write("gone/gone.icd", "libgone.so\n");
    scratch.write("junk/junk.icd", "libm.so.6\n");
    for (setting, causes) in [
        ("none", ["no driver is registered", "OCL_ICD_VENDORS"]),
        ("gone", ["registered, but it does not load", "No such file"]),
        ("junk", ["registered, but it does not load", "undefined symbol"]),
        ("pocl POCL_CACHE_DIR=/dev/null/cache", ["shows no device", "cannot write its cache"]),
        ("pocl POCL_DEVICES=nothing", ["shows no device", "POCL_DEVICES is `nothing`"]),
    ] {
        for (program, code) in [("multi_device", 77), ("xtask doctor --bin-dir \"$BIN\"", 1)] {
            let run = scratch.run(format!("OCL_ICD_VENDORS=$PWD/{setting} {program}")).code(code);
            let run = run.says(causes[0]).says(causes[1]);
            assert!(!format!("{}{}", run.stdout, run.stderr).contains("pocl-opencl-icd"));
        }
    }
}

#[test]
fn no_kernel_has_a_reserved_word_or_lowers_an_alignment() {
    let scratch = Scratch::new();
    let reserved = r"\b(quad|complex|imaginary|ulonglong|pipe|uniform|generic)[0-9]*\b";
    scratch.copy_kernels();
    scratch.run("sed 's|//.*||' kernels/*/{,tuned/}*.* > code").code(0);
    assert!(scratch.read("code").len() > 10_000);
    scratch.run(format!("grep -E '{reserved}' code")).code(1);
    // 64 bytes is more than any type here needs, and a `Share` is never aligned below its words.
    scratch
        .run("grep 'aligned(' code | grep -v 'packed\\|aligned(64)\\|aligned(SHARE_WORDS'")
        .code(1);
}
