//! The program, end to end.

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
fn every_teaching_rung_is_right_at_awkward_sizes() {
    for (size, outputs) in [("-x 1 -y 1", 1), ("-x 67 -y 71", 67 * 71)] {
        let rows = rows(size);
        assert!(rows.iter().all(|row| row["verified"] == true && row["flops"] == 2 * outputs * 49));
        // Only `image` may be skipped, on a device that has no images.
        let has_images =
            sdk_common::default_device().unwrap().require_float_image([99, 99]).is_ok();
        assert_eq!(rows[11 + usize::from(has_images)]["name"], "registers");
        assert_eq!(rows[0]["metrics"]["speed_up"], 1.0);
    }
}

#[test]
fn a_teaching_rung_is_skipped_with_the_reason_and_nothing_runs_in_its_name() {
    assert_eq!(rows("-x 9 -y 9 -f 23 --kernel plain --local 4x2")[0]["name"], "plain");
    let mut command = Command::new(env!("CARGO_BIN_EXE_convolution"));
    let run = command.args("-e -x 9 -y 9 -f 33 --kernel plain".split(' ')).assert().code(77);
    assert!(String::from_utf8_lossy(&run.get_output().stderr).contains("up to 31 x 31"));
}

// Engine: its rows follow the sample's, or stand alone if only they take an option.
#[test]
fn the_tuned_kernels_follow() {
    let names = |args| {
        Vec::from_iter(
            rows(args).into_iter().map(|row| row["name"].clone()).filter(|name| name != "tensor"),
        )
    };
    let tuned = ["blocked", "paired", "rows", "careful", "fft", "fft-cpu"];
    assert_eq!(names("-x 67 -y 71").rchunks(6).next().unwrap(), tuned);
    assert_eq!(names("-x 9 -y 9 --border wrap --kernel auto").len(), 1);
}

// Engine: its options.
#[test]
fn threads_groups_and_two_passes() {
    let rows = rows("-x 70 -y 9 -f 4 --separable --kernel blocked --local 4x2 --threads 1,2");
    let names: Vec<_> = rows.iter().map(|row| &row["name"]).collect();
    assert_eq!(names, ["blocked", "host", "host"]);
    assert_eq!(rows[0]["flops"], 2 * 70 * 9 * 8);
    assert_eq!(rows[2]["params"]["threads"], 2);
}

// Engine: PoCL takes groups this large, and keeps all their private arrays on one stack.
#[test]
fn the_largest_group_does_not_overflow_a_stack() {
    let limits = sdk_common::default_device().unwrap().limits;
    let [x, y] = limits.fit_group([64, 64]);
    let rows = rows(&format!("-x 300 -y 19 -f 25 --separable --kernel rows --local {x}x{y}"));
    assert_eq!(rows[0]["verified"], true);
}

// Engine: its whole calls.
#[test]
fn every_kind_of_data_from_the_host() {
    for data in ["stars", "sky", "mask", "holes"] {
        let rows = rows(&format!("-x 450 -y 440 -f 33 --border reflect --from-host --data {data}"));
        assert!(rows[0]["params"]["kernel"].as_str().unwrap().starts_with("fft"), "{data}");
    }
}
