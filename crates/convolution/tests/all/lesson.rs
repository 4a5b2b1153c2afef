//! The lesson, end to end.

use assert_cmd::Command;
use serde_json::Value;

fn rows(args: &str) -> Vec<Value> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_convolution"));
    command.args(["--tuning", "none"]);
    let run = command.args(["-e", "--json", "-i", "1"]).args(args.split(' ')).assert().success();
    let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    assert_eq!(report["status"], "passed");
    report["results"].as_array().unwrap().clone()
}

#[test]
fn the_default_is_the_whole_ladder() {
    let rows = rows("-x 33 -y 31");
    assert_eq!(rows.iter().filter(|row| row["name"] != "tensor").count(), 19);
    assert!(rows.iter().all(|row| row["verified"] == true && row["flops"] == 2 * 33 * 31 * 49));
    assert_eq!(rows[0]["metrics"]["speed_up"], 1.0);
}

#[test]
fn threads_groups_and_two_passes() {
    let rows = rows("-x 70 -y 9 -f 4 --separable --kernel blocked --local 4x2 --threads 1,2");
    let names: Vec<_> = rows.iter().map(|row| &row["name"]).collect();
    assert_eq!(names, ["blocked", "host", "host"]);
    assert_eq!(rows[0]["flops"], 2 * 70 * 9 * 8);
    assert_eq!(rows[2]["params"]["threads"], 2);
}

/// PoCL takes groups this large, and keeps all their private arrays on one stack.
#[test]
fn the_largest_group_does_not_overflow_a_stack() {
    let limits = sdk_common::default_device().unwrap().limits;
    let [x, y] = limits.fit_group([64, 64]);
    let rows = rows(&format!("-x 300 -y 19 -f 25 --separable --kernel rows --local {x}x{y}"));
    assert_eq!(rows[0]["verified"], true);
}

#[test]
fn careful_stands_in_for_a_teaching_rung_and_says_so() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_convolution"));
    let run = command.args("-e -i 1 -x 9 -y 9 -f 23 --kernel plain".split(' ')).assert().success();
    let table = String::from_utf8_lossy(&run.get_output().stdout);
    assert!(table.contains("careful stands in for plain") && table.contains("drift"), "{table}");
}

#[test]
fn every_kind_of_data_from_the_host() {
    for data in ["stars", "sky", "mask", "holes"] {
        let rows = rows(&format!("-x 450 -y 440 -f 33 --border reflect --from-host --data {data}"));
        assert!(rows[0]["params"]["kernel"].as_str().unwrap().starts_with("fft"), "{data}");
    }
}
