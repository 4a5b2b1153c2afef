//! Rare faults, and `qualify`'s account of them.

use crate::{SAMPLES, Scratch, TOOLS, TWO_SAMPLES};

#[test]
fn every_report_names_the_version_the_system_and_the_driver() {
    let scratch = Scratch::with_files();
    for line in TWO_SAMPLES.iter().chain(&TOOLS) {
        let report = scratch.run(format!("{line} --json")).code(0).json();
        let about = [&report["version"], &report["system"], &report["drivers"][0]["driver"]];
        let [version, system, driver] = about.map(|text| text.as_str().unwrap());
        assert!(
            version.starts_with("0.") && system.starts_with("linux") && driver.len() > 5,
            "{line}"
        );
    }
    scratch.write("histogram.cl", "nonsense");
    for extra in ["", "--kernel-dir ."] {
        scratch
            .run(format!("{} {extra}", SAMPLES[5]))
            .says("version 0.")
            .says("Portable Computing Language");
    }
}

#[test]
fn a_kernel_that_is_wrong_only_at_first_fails_with_a_command_that_repeats_it() {
    let scratch = Scratch::new();
    let faulty = scratch.fault("late-start");
    for line in TWO_SAMPLES {
        let run = scratch.run(format!("{faulty} {line} -e -i 100 --seed 77 --json")).code(1);
        let repeat = run.says("The seed was 77").json()["repeat"].as_str().unwrap().to_owned();
        scratch.run(format!("{faulty} {repeat}")).code(1).says("are wrong");
    }
}

#[test]
fn every_sample_soaks_and_counts_its_launches() {
    let scratch = Scratch::new();
    for line in SAMPLES.into_iter().chain(["ceilings --mib 1", "soa_aos --record 4,3 -n 99"]) {
        let report = scratch.run(format!("{line} --soak 1 --json")).code(0).json();
        assert_eq!(report["status"], "passed");
        for row in report["results"].as_array().unwrap() {
            assert!(
                row["soak"]["launches"].as_u64() >= Some(2) && row["soak"]["failures"] == 0,
                "{row}"
            );
        }
    }
    scratch.run(format!("{} --soak 1 -i 3", SAMPLES[5])).code(2).says("cannot go with --soak");
}

#[test]
fn qualify_passes_a_sound_driver_and_its_tools_and_counts_skips_apart() {
    let scratch = Scratch::new();
    let qualify = "TMPDIR=$PWD xtask qualify --minutes 0 --bin-dir \"$BIN\" --only aes_encrypt";
    let summary = scratch.run(format!("{qualify} --json --junit junit.xml -- --device cpu"));
    let summary = summary.code(0).json();
    for case in summary["cases"].as_array().unwrap() {
        let args = case["args"].as_str().unwrap();
        assert!(!args.contains("16MiB"), "a CPU gets the small sizes: {args}");
        if !args.contains("x86") {
            let expected = if args.contains("nvidia") { "skipped" } else { "passed" };
            assert_eq!(case["status"], expected, "{args}");
        }
    }
    let junit = String::from_utf8(scratch.read("junit.xml")).unwrap();
    let count = |tag| junit.matches(tag).count();
    assert_eq!((count("<testcase "), count("<failure ")), (3 * 10 + 3 + 2, 0));
    assert_eq!(summary["skipped"], count("<skipped "));
    scratch.run("ls -d .tmp*").code(2);
    scratch.run(format!("{qualify} -- --kernel=tables")).code(2).says("decides on --kernel");
}

#[test]
fn qualify_names_the_case_that_left_another_without_its_input() {
    let scratch = Scratch::new();
    scratch.write("aes_encrypt", "#!/bin/sh\nkill -SEGV $$\n");
    let qualify = "chmod +x aes_encrypt; TMPDIR=$PWD xtask qualify --bin-dir . --junit junit.xml";
    let run = scratch.run(qualify).code(1).says("its input secret comes from `aes_encrypt encrypt");
    run.says("which ended as `crashed`");
    scratch.run("ls .tmp*/matrix.npy && grep -q '<failure type=\"crashed' junit.xml").code(0);
}

#[test]
fn a_signal_stops_qualify_and_its_case_and_leaves_no_files() {
    let scratch = Scratch::new();
    // The first call only asks for the rungs.
    scratch.write("starter", "#!/bin/sh\nmkdir asked && exit\necho $$ > pid\nexec sleep 100\n");
    for (signal, code) in [("TERM", 143), ("INT", 130), ("HUP", 129)] {
        let run = scratch.run(format!(
            "chmod +x starter; rm -rf asked pid; mkdir -p tmp
             TMPDIR=$PWD/tmp env --default-signal xtask qualify --bin-dir . --only starter &
             until test -s pid; do sleep 0.05; done; kill -{signal} $!; wait $!"
        ));
        run.code(code);
        scratch.run("! kill -0 $(cat pid) && rmdir tmp").code(0);
    }
}

#[test]
fn qualify_tells_a_wrong_read_a_crash_and_a_hang_apart() {
    let scratch = Scratch::new();
    for (fault, words) in [
        ("none", ["6 passed, 0 failed, 0 skipped", "Portable Computing Language"]),
        ("flip", ["WRONG: starter --kernel auto -n 1000003 (soak)", "first at launch"]),
        ("crash", ["CRASHED: starter --kernel global -n 4999", "5 passed, 1 failed"]),
        ("hang", ["HUNG: starter --kernel global -n 4999", "5 passed, 1 failed"]),
    ] {
        let minutes = if fault == "flip" { 0.1 } else { 0.0 };
        let seconds = if fault == "hang" { 5 } else { 120 };
        let qualify = format!(
            "xtask qualify --minutes {minutes} --timeout {seconds} --bin-dir \"$BIN\" --only starter"
        );
        let run = scratch.run(format!("TMPDIR=$PWD {} {qualify} -- -n 4999", scratch.fault(fault)));
        run.code(i32::from(fault != "none")).says(words[0]).says(words[1]);
    }
}
