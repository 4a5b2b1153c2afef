//! The program, end to end.

use assert_cmd::Command;
use serde_json::Value;

#[test]
fn four_arrangements_pass_on_one_to_three_devices() {
    // PoCL makes a device for each name. Other drivers ignore the variable.
    for devices in ["basic", "pthread", "pthread basic", "pthread basic basic"] {
        for args in ["-n 1003", "-n 1 --split", "-n 1000 --split"] {
            let mut command = Command::new(env!("CARGO_BIN_EXE_multi_device"));
            command
                .env("POCL_DEVICES", devices)
                .args(["-e", "--json", "-i", "1"])
                .args(args.split(' '));
            let report: Value =
                serde_json::from_slice(&command.assert().success().get_output().stdout).unwrap();

            let rows = report["results"].as_array().unwrap();
            let names: Vec<_> = rows.iter().map(|row| row["name"].as_str().unwrap()).collect();
            assert!(
                names.ends_with(&["shared-context", "context-each", "thread-each", "pipelined"]),
                "{names:?}"
            );
            assert!(rows.iter().all(|row| row["verified"] == true));
            assert_eq!(report["notes"].to_string().contains("Splitting"), args.contains("--split"));
        }
    }
}
