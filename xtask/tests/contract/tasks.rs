//! `xtask`'s own commands.

use crate::Scratch;

#[test]
fn run_all_passes_and_names_devices_and_rates() {
    let scratch = Scratch::new();
    scratch.write_small_samples();
    scratch.run("xtask run-all --bin-dir . -- -i 1").code(0).says(" hypot/s").says(" atomics/s");
    let summary = scratch.run("xtask run-all --bin-dir . --json -- -i 1").code(0).json();
    assert_eq!((&summary["status"], &summary["passed"]), (&"passed".into(), &6.into()));
    assert!(summary["samples"][0]["report"]["results"][0]["device"].is_string());
}

/// Outside a workspace, every program in `--bin-dir` is a sample.
#[test]
fn run_all_believes_only_a_matching_exit_code_and_report() {
    let says = |status: &str, code| format!("echo '{{\"status\": \"{status}\"}}'; exit {code}");
    for (other, code, tally) in [
        (says("skipped", 77), 0, "1 passed, 0 failed, 1 skipped"),
        (says("passed", 1), 1, "1 passed, 1 failed"),
        (says("failed", 0), 1, "1 passed, 1 failed"),
        (says("unverified", 0), 1, "verified nothing"),
        ("kill -SEGV $$".into(), 1, "SIGSEGV"),
        ("exec sleep 60".into(), 1, "time limit"),
    ] {
        let scratch = Scratch::new();
        for (name, body) in [("first", other), ("second", says("passed", 0))] {
            scratch
                .run(format!("cat > {name} <<'END'\n#!/bin/sh\n{body}\nEND\nchmod +x {name}"))
                .code(0);
        }
        scratch.run("xtask run-all --bin-dir . --timeout 3").code(code).says(tally);
    }
}

#[test]
fn with_no_driver_nothing_passes_and_doctor_says_why() {
    let scratch = Scratch::new();
    let empty = "export OCL_ICD_VENDORS=$PWD; cd \"$ROOT\";";
    scratch
        .run(format!("{empty} xtask run-all --bin-dir \"$BIN\""))
        .code(1)
        .says("0 passed, 0 failed, 6 skipped");
    scratch
        .run(format!("{empty} xtask doctor --bin-dir \"$BIN\""))
        .code(1)
        .says("unset OCL_ICD_VENDORS");

    scratch.write("libnvidia-opencl.so.1", "");
    scratch.write("gone.icd", "libgone.so\n");
    let run = scratch
        .run(format!("export LD_LIBRARY_PATH=$PWD; {empty} xtask doctor --bin-dir \"$BIN\""))
        .code(1);
    run.says("installed but not registered").says("gone.icd names it");
}

/// `CARGO=false` makes the build fail, and so shows whether a task got that far.
#[test]
fn the_loader_decides_whether_there_is_a_driver_or_a_gpu() {
    let scratch = Scratch::new();
    scratch.run("mkdir pocl; cp /etc/OpenCL/vendors/*pocl* pocl").code(0);
    for setting in ["OPENCL_VENDOR_PATH=$PWD/pocl", "OCL_ICD_VENDORS=$(cat pocl/*)"] {
        scratch.run(format!("{setting} xtask doctor --bin-dir \"$BIN\"")).says("ok       devices");
        scratch
            .run(format!("{setting} CARGO=false xtask run-all"))
            .code(1)
            .says("cannot read the workspace");
    }
    for task in ["run-all", "qualify", "tune"] {
        let line =
            format!("export OCL_ICD_VENDORS=$PWD/pocl; cd \"$ROOT\"; xtask {task} -- --device gpu");
        assert!(!scratch.run(line).code(1).says("no OpenCL GPU").stderr.contains("Finished"));
    }
}

#[test]
fn a_new_project_joins_a_workspace_that_lists_its_folder_and_never_breaks_it() {
    let scratch = Scratch::new();
    scratch.write("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"3\"\n");
    let new = |folder: &str| scratch.run(format!("cd \"$ROOT\"; xtask new nbody $OLDPWD/{folder}"));
    new("crates/first").code(0).says("as a member");
    new("crates/second").code(2).says("would break the workspace");
    new("apart").code(0);
    scratch.run("test ! -e crates/second && grep -F '[workspace]' apart/Cargo.toml").code(0);
    scratch.run("cargo metadata --no-deps --format-version 1").code(0).says("\"name\":\"first\"");
}

#[test]
fn the_manual_shows_the_example_that_the_tests_run() {
    let read = |path| std::fs::read_to_string(crate::support::root().join(path)).unwrap();
    let example = read("engines/layout_engine/examples/own_context.rs");
    assert!(
        read("docs/applications.md")
            .contains(&example[example.find("fn transpose_after").unwrap()..])
    );
}

#[test]
fn a_closed_stderr_is_no_panic() {
    for (line, code) in [("xtask nonsense", 2), ("xtask run-all --bin-dir .", 1), ("xtask new", 2)]
    {
        let scratch = Scratch::new();
        scratch.write("sample", "");
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = scratch.shell(line).stderr(writer).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{line}");
    }
}

#[test]
fn doctor_finds_the_drivers_that_work() {
    let run = Scratch::new().run("xtask doctor --bin-dir \"$BIN\"").says("ok       devices");
    assert!(!run.stdout.contains("does not load"), "{}", run.stdout);
}

#[test]
fn new_refuses_bad_names_and_full_folders() {
    let scratch = Scratch::new();
    let new = |args: &str| scratch.run(format!("cd \"$ROOT\"; xtask new {args}")).code(2);
    for name in
        ["1st", "'two words'", "fn", "test", "build", "ocl", "sdk-common", "setup", "größe", "''"]
    {
        new(&format!("multi_device $OLDPWD/project --name {name}")).says("cannot be the name");
    }
    new("nothing $OLDPWD/project").says("multi_device");
    assert!(!scratch.path("project").exists());
    scratch.write("mine", "");
    new("multi_device $OLDPWD").says("not an empty folder");
}

#[test]
fn bench_writes_json_and_a_page_and_reads_a_baseline() {
    let scratch = Scratch::new();
    let bench = "CARGO=none xtask bench --quick --device cpu --bin-dir \"$BIN\"";
    scratch.run(format!("{bench} --out first")).code(0).says("aos-to-soa");
    let mut results: serde_json::Value =
        serde_json::from_slice(&scratch.read("first/bench.json")).unwrap();
    for field in ["seconds", "min_seconds"] {
        results["entries"][0][field] = 100.into();
    }
    let before = scratch.read("first/bench.json");
    scratch.run(format!("{bench} --out first --baseline ./first/bench.json")).code(2).says("--out");
    assert!(scratch.read("first/bench.json") == before);
    scratch.write("slow.json", results.to_string());
    scratch
        .run(format!("{bench} --out second --only ceilings --baseline slow.json"))
        .code(0)
        .says("x faster");
    for field in ["seconds", "min_seconds"] {
        results["entries"][0][field] = 1e-12.into();
    }
    results["entries"].as_array_mut().unwrap().truncate(1);
    scratch.write("fast.json", results.to_string());
    let third = format!("{bench} --out third --only ceilings --baseline fast.json");
    scratch.run(&third).code(0);
    scratch.run(format!("{third} --fail-on-slower")).code(1).says("x slower");
    scratch
        .run("grep -c '<mark>' second/bench.html && grep -c '<polyline' first/bench.html")
        .code(0);
}
