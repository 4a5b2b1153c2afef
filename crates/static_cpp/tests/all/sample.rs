//! The program, end to end. Edited source needs clang.

use std::fs;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use serde_json::Value;

fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_static_cpp"));
    command.args(["-e", "--json", "-n", "128"]);
    command
}

fn edited(from: &str, to: &str, mut command: Command) -> Assert {
    let (name, source) = static_cpp::KERNELS[0];
    assert!(source.contains(from));
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), source.replace(from, to)).unwrap();
    command.arg("--kernel-dir").arg(folder.path()).assert()
}

fn report(run: Assert) -> Value {
    serde_json::from_slice(&run.get_output().stdout).unwrap()
}

fn without_clang() -> Command {
    let mut command = command();
    command.env("CLANG", "no-such-clang");
    command
}

#[test]
fn the_built_in_kernels_pass_without_clang() {
    for number in ["1", "128", "1001"] {
        let report = report(without_clang().args(["-n", number]).assert().success());
        for (row, name) in ["AreaCalculation_float", "AreaCalculation_int"].into_iter().enumerate()
        {
            assert_eq!(report["results"][row]["name"], name);
            assert_eq!(report["results"][row]["verified"], true);
        }
    }
}

#[test]
fn each_route_passes_or_says_what_it_lacks() {
    let reports = static_cpp::Route::ALL
        .iter()
        .map(|route| report(command().args(["--route", &route.to_string()]).assert()));
    let (passed, others): (Vec<_>, Vec<_>) =
        reports.partition(|report| report["status"] == "passed");
    assert!(!passed.is_empty());
    for report in others {
        assert_eq!(report["status"], "skipped");
        assert!(report["reason"].as_str().unwrap().contains("needs a device with"));
    }
}

#[test]
fn edited_source_is_what_runs() {
    edited("// C++ on the device", "// Edited", command()).success();
    let reason = |run: Assert| report(run)["reason"].as_str().unwrap().to_owned();
    let wrong = edited(
        "areas[i] = Rect<T>::load(rects + i).area()",
        "areas[i] = Rect<T>::load(rects + i).area() + 1",
        command(),
    );
    assert!(reason(wrong.code(1)).contains("128 of 128 elements are wrong"));
    let swapped = edited("T length_;\n    T width_;", "T width_;\n    T length_;", command());
    assert!(reason(swapped.code(1)).contains("offsets differ"));
    let private = edited("Rect<T>::load(rects + i).area()", "rects[i].width_", command());
    assert!(reason(private.code(1)).contains("private member"));
}

#[test]
fn a_stale_image_never_stands_in() {
    // Without clang, only a driver with its own C++ compiler can run the edited kernel, and the
    // edit makes its result wrong.
    let report = report(edited("Rect<T>::load(rects + i).area()", "0", without_clang()).failure());
    assert!(report["status"] == "failed" || report["reason"].as_str().unwrap().contains("clang"));
}
