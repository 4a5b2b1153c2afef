//! Build logs, flags, and dumps.

use std::collections::BTreeSet;

use crate::{SAMPLES, Scratch, TOOLS, TWO_SAMPLES, name};

/// For each of `SAMPLES`, a file that it builds. The first two are included by others.
const FILES: [&str; 6] =
    ["aes.h", "common.h", "sum_cpu.cl", "rect.clcpp", "grow.cl", "histogram.cl"];

fn with_line_7(text: String, line: &str) -> String {
    format!("{}{line}\n{text}", "\n".repeat(6))
}

#[test]
fn an_error_names_its_file_line_and_device() {
    let scratch = Scratch::new();
    let devices = scratch.run("ceilings --list --json --device cpu").code(0).json();
    for (line, file) in SAMPLES.into_iter().zip(FILES) {
        scratch.edit_kernel(&format!("{}/{file}", name(line)), |text| {
            with_line_7(text, "nonsense here;")
        });
        let run = scratch.run(format!("{line} -e --kernel-dir kernels/{}", name(line))).code(1);
        run.says(&format!("{file}:7:")).says(devices["devices"][0]["name"].as_str().unwrap());
    }
}

#[test]
fn a_warning_is_no_failure_and_flags_reach_the_compiler() {
    let scratch = Scratch::new();
    scratch.write("flags", "\u{feff}# A comment.\r\n-cl-mad-enable\r\n-D LOUD\r\n");
    // `static_cpp` has a compiler of its own.
    for (line, file) in [2, 3, 5].map(|index| (SAMPLES[index], FILES[index])) {
        let warning = "#ifdef LOUD\n#warning take care\n#endif";
        scratch.edit_kernel(&format!("{}/{file}", name(line)), |text| with_line_7(text, warning));
        let run = scratch.run(format!(
            "{line} -e --flags flags --build-log --kernel-dir kernels/{}",
            name(line)
        ));
        run.code(0).says("take care").says("Passed.");
    }
}

#[test]
fn dumps_load_and_bad_ones_are_refused() {
    let scratch = Scratch::with_files();
    for line in TOOLS {
        scratch
            .run(format!(
                "{line} --dump dump && test $(cat out.npy) = old && {line} -e --load dump"
            ))
            .code(0);
        scratch.write("out.npy", "old");
    }
    for (line, file) in SAMPLES.into_iter().zip(FILES) {
        let two_devices = "export POCL_DEVICES='pthread basic';";
        scratch.run(format!("{two_devices} {line} --dump dump && {line} -e --load dump")).code(0);
        if !TWO_SAMPLES.contains(&line) {
            continue;
        }
        scratch
            .run(format!(
                "export POCL_DEVICES=pthread; {line} --dump dump && {line} -e --load dump"
            ))
            .code(0);
        let load = |extra: &str| {
            scratch.run(format!("export POCL_DEVICES=pthread; {extra} {line} --load dump"))
        };
        load("POCL_DEVICES=basic").code(2).says("made with device");

        scratch.edit_kernel(&format!("{}/{file}", name(line)), |text| text + "// changed");
        let changed =
            format!("POCL_DEVICES=pthread {line} --load dump --kernel-dir kernels/{}", name(line));
        scratch.run(changed).code(2).says("source hash");
        load("truncate -s -99 dump;").code(2).says("checksum");
    }
}

#[test]
fn a_dump_is_refused_after_a_header_changes_and_if_it_could_not_tell() {
    let scratch = Scratch::new();
    let line = "starter --device cpu -n 67 --kernel-dir kernels/starter --flags flags";
    scratch.run("mkdir lib; echo \"-I $PWD/lib\" > flags; echo '#define A 1' > lib/a.h").code(0);
    scratch.edit_kernel("starter/histogram.cl", |text| format!("#include <a.h>\n{text}"));
    scratch.run(format!("{line} --dump dump && {line} --load dump -e")).code(0);
    scratch.write("lib/a.h", "#define A 2");
    scratch.run(format!("{line} --load dump")).code(2).says("source hash");

    scratch.edit_kernel("starter/histogram.cl", |text| {
        format!("#define NAME <a.h>\n#include NAME\n{text}")
    });
    scratch.run(format!("{line} -e")).code(0);
    scratch.run(format!("{line} --dump dump")).code(1).says("cannot track this header");
}

/// A number that the host also counts on must come from the host, or an edit would part the two.
#[test]
fn no_kernel_defines_a_number_that_its_host_passes() {
    let scratch = Scratch::new();
    scratch.copy_kernels();
    for line in SAMPLES {
        let run = scratch.run(format!("{line} -i 1 --kernel all --build-log")).code(0);
        let headings = run.stderr.lines().filter(|line| line.starts_with("Build log of"));
        let defines = headings.flat_map(|heading| heading.split("-D ").skip(1));
        let passed: BTreeSet<_> =
            defines.filter_map(|define| Some(define.split_once('=')?.0)).collect();
        assert!(!passed.is_empty() || name(line) == "static_cpp", "{line} passes no defines");
        for define in passed {
            let files = format!("-rI kernels/{}", name(line));
            scratch.run(format!("grep -E '^#define {define} +[0-9]' {files}")).code(1);
        }
    }
}

#[test]
fn a_kernel_dir_replaces_the_files_that_it_holds_and_must_hold_one() {
    let scratch = Scratch::with_files();
    scratch.run("mkdir some; cp \"$ROOT/kernels/soa_aos/copy.cl\" some").code(0);
    scratch.run("soa_aos --device cpu -n 67 -s 9 --kernel plain -e --kernel-dir some").code(0);
    scratch
        .run("convolution -f 33 --kernel plain --kernel-dir some")
        .code(77)
        .says("up to 31 x 31");
    for line in [SAMPLES[5], TOOLS[0], TOOLS[1], TOOLS[2]] {
        scratch.run(format!("{line} --kernel-dir some")).code(2).says("--kernel-dir");
        assert_eq!(scratch.read("out.npy"), b"old", "{line}");
    }
}

/// A teaching kernel is whole, so that `diff` with the one before shows its idea. It includes only
/// a shared struct's header, whose name starts with a capital.
#[test]
fn teaching_kernels_have_no_include_and_no_switch() {
    let scratch = Scratch::new();
    scratch
        .run(
            "cat \"$ROOT\"/kernels/*/*.cl > teaching; grep -E '^ *# *(include .[a-z]|if)' teaching",
        )
        .code(1);
    assert!(scratch.read("teaching").len() > 10_000);
}
