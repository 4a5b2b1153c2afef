//! The `ceilings` program, end to end.

use std::process::Command;

#[test]
fn every_ceiling_is_measured_and_verified() {
    let args = ["-e", "--json", "--mib", "1", "-i", "1"];
    let output = Command::new(env!("CARGO_BIN_EXE_ceilings")).args(args).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let rows = report["results"].as_array().unwrap().iter();
    let verified: Vec<_> =
        rows.filter(|row| row["verified"] == true).map(|row| &row["name"]).collect();
    assert_eq!(verified, ["copy", "fma", "upload", "download", "both-ways", "round-trip"]);
}
