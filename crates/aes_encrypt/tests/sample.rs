//! The program, end to end.

use assert_cmd::Command;
use serde_json::Value;

fn report(args: &str) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_aes_encrypt"));
    let run = command
        .args(["-e", "--json", "-i", "1", "--tuning", "none"])
        .args(args.split(' '))
        .assert()
        .success();
    let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    assert_eq!(report["status"], "passed");
    report
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap()).collect()
}

#[test]
fn every_teaching_row_is_right_at_awkward_sizes() {
    for args in
        ["--size 1", "--size 100kB --chunks 7 --mode ctr", "--size 4KiB --decrypt --key-bits 256"]
    {
        let report = report(args);
        let rows = report["results"].as_array().unwrap();
        assert!(rows.iter().all(|row| row["verified"] == true));
        let ran = names(&report["results"]);
        for name in ["textbook", "tables", "banked", "shared"] {
            assert!(ran.contains(&name), "{name} did not run: {}", report["skipped"]);
        }
        // `one-cpu` needs a CPU device, and `in-turn` a GPU or a CPU that can be split.
        let listed = [ran, names(&report["skipped"])].concat();
        assert!(listed.contains(&"one-cpu") && listed.contains(&"in-turn"));
    }
}

// Engine: its rows follow the sample's.
#[test]
fn the_tuned_kernels_follow_and_sharing_is_judged() {
    let report = report("--size 50000 --key-bits 192");
    assert_eq!(names(&report["results"])[..4], ["textbook", "tables", "banked", "skewed"]);
    let together = report["results"].as_array().unwrap().last().unwrap();
    let parts = together["parts"].as_array().unwrap();
    let shares: f64 = parts.iter().map(|part| part["share"].as_f64().unwrap()).sum();
    assert!(together["name"] == "together" && (shares - 1.0).abs() < 1e-9);
    assert_eq!(report["notes"].to_string().contains("Sharing "), parts.len() > 1);
}

// Engine: the other tests accept a skip, so a broken probe would lose the fastest CPU rung unnoticed.
#[cfg(target_arch = "x86_64")]
#[test]
fn pocl_runs_the_x86_rung_where_the_processor_has_aes() {
    let devices = sdk_common::devices().unwrap();
    let cpu = devices.iter().find(|device| device.kind == sdk_common::Kind::Cpu);
    let expected = is_x86_feature_detected!("aes")
        && cpu.is_some_and(|cpu| cpu.driver.starts_with("Portable Computing Language"));
    let mut command = Command::new(env!("CARGO_BIN_EXE_aes_encrypt"));
    command.args(["-e", "--size", "5000", "--device", "cpu", "--kernel", "x86"]);
    command.assert().code(if expected { 0 } else { 77 });
}
