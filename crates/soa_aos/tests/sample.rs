//! The program, end to end.

use assert_cmd::Command;
use serde_json::Value;

/// The report of a verified run, and the names of its rows.
fn run(args: &str) -> (Value, Vec<String>) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_soa_aos"));
    let run =
        command.args(["-e", "--json", "--tuning", "none"]).args(args.split(' ')).assert().success();
    let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
    let rows = report["results"].as_array().unwrap();
    assert!(rows.iter().all(|row| row["verified"] == true));
    let names = rows.iter().map(|row| row["name"].as_str().unwrap().into()).collect();
    (report, names)
}

#[test]
fn every_teaching_rung_is_right_at_an_awkward_size() {
    let (report, names) = run("-n 67 -s 37");
    let rungs = Vec::from_iter(names.iter().filter_map(|name| name.strip_prefix("soa-to-aos-")));
    assert_eq!(rungs[..3], ["plain", "tiled", "padded"]);
    assert_eq!(names[..3], ["copy", "sum-aos-plain", "sum-soa-plain"]);
    assert_eq!(report["results"][0]["metrics"]["share_of_copy"], 1.0);
    assert!(report["notes"][0].as_str().unwrap().starts_with("With the plain kernels"));
}

#[test]
fn touch_sets_what_every_sum_reads() {
    let (report, names) = run("-n 1022 -s 13 --touch 4 --kernel plain");
    assert_eq!((names.len(), &*names[2]), (5, "sum-soa-plain"));
    assert_eq!(report["results"][2]["bytes"], 4 * 1022 * (4 + 1));
}

// Engine: its rows follow the sample's, and use the same copy.
#[test]
fn the_tuned_kernels_follow_and_are_judged() {
    let (report, names) = run("-n 67 -s 37 --kernel all");
    let rungs = Vec::from_iter(names.iter().filter_map(|name| name.strip_prefix("aos-to-soa-")));
    assert_eq!(rungs, ["plain", "tiled", "padded", "gpu", "cpu"]);
    assert_eq!(names.iter().filter(|name| *name == "copy").count(), 1);
    assert!(report["notes"].to_string().contains("Reading 5 of 37 apples"));
}
