//! The lesson, end to end.

use assert_cmd::Command;
use serde_json::Value;

#[test]
fn both_layouts_are_measured_against_a_copy_and_judged() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_soa_aos"));
    let run = command.args(["-e", "--json", "-n", "1022", "-s", "13"]).assert().success();
    let report: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();

    let rows = report["results"].as_array().unwrap();
    assert_eq!(rows.len(), 9);
    assert!(
        rows.iter().all(|row| row["verified"] == true && row["metrics"]["elements"] == 1022 * 13)
    );
    assert_eq!(
        (&rows[0]["name"], &rows[0]["metrics"]["share_of_copy"]),
        (&"copy".into(), &1.0.into())
    );
    assert_eq!(rows[1]["bytes"], 4 * 1022 * 14);
    assert!(report["notes"][0].as_str().unwrap().starts_with("With the plain kernels"));
}
