//! The lesson, end to end.

use assert_cmd::Command;
use serde_json::Value;

fn report(args: &str) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_soa_aos"));
    let run =
        command.args(["-e", "--json", "--tuning", "none"]).args(args.split(' ')).assert().success();
    serde_json::from_slice(&run.get_output().stdout).unwrap()
}

#[test]
fn both_layouts_are_measured_against_a_copy_and_judged() {
    let report = report("-n 1022 -s 13");
    let rows = report["results"].as_array().unwrap();
    let apples_read = |row: &Value| row["metrics"]["elements"].as_u64().unwrap() / 1022;
    assert_eq!(Vec::from_iter(rows.iter().map(apples_read)), [&[13; 9][..], &[2; 2]].concat());
    assert!(rows.iter().all(|row| row["verified"] == true));
    assert!(report["notes"][2].as_str().unwrap().starts_with("Reading 2 of 13 apples"));
    assert_eq!(
        (&rows[0]["name"], &rows[0]["metrics"]["share_of_copy"]),
        (&"copy".into(), &1.0.into())
    );
    assert_eq!(rows[1]["bytes"], 4 * 1022 * 14);
    assert!(report["notes"][0].as_str().unwrap().starts_with("With the plain kernels"));
}

#[test]
fn every_rung_is_right() {
    let report = report("-n 1022 -s 13 --kernel all");
    let names =
        report["results"].as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap());
    let rungs = Vec::from_iter(names.filter_map(|name| name.strip_prefix("aos-to-soa-")));
    assert_eq!(
        (rungs.join(" "), &report["status"]),
        ("plain tiled padded gpu cpu".into(), &"passed".into())
    );
}

#[test]
fn touch_sets_what_every_sum_reads() {
    let report = report("-n 1022 -s 13 --touch 4 --kernel plain");
    let rows = report["results"].as_array().unwrap();
    assert_eq!(
        (rows.len(), &rows[2]["name"], &rows[2]["bytes"]),
        (5, &"sum-soa-plain".into(), &(4 * 1022 * 5).into())
    );
}
