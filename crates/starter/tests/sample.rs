//! The program, end to end, on a real driver.

use assert_cmd::Command;

#[test]
fn every_rung_is_right_at_awkward_sizes() {
    for number in ["1", "255", "100003"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_starter"));
        let run = command.args(["-e", "--kernel", "all", "-n", number]).assert().success();
        assert!(run.get_output().stdout.ends_with(b"Passed.\n"));
    }
}
