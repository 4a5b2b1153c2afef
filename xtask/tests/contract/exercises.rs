//! Each exercise fails as docs/exercises.md says, and its answer passes.

use crate::simulator::worst;
use crate::{Done, Scratch, name};

/// Runs `line` on the exercise as it is shipped, and then on its answer.
fn before_and_after(exercise: &str, line: &str) -> [Done; 2] {
    let manual = std::fs::read_to_string(crate::support::root().join("docs/exercises.md")).unwrap();
    let command = format!("{} --kernel-dir exercises/{exercise}", line.replacen(' ', " -- ", 1));
    assert!(manual.contains(&command), "the manual lacks `{command}`");
    let answer = match exercise {
        "8-one-bin" => format!("exercises/{exercise}/answer"),
        _ => format!("kernels/{}", name(line)),
    };
    [format!("exercises/{exercise}"), answer].map(|folder| {
        Scratch::new().run(format!("{line} -e --json --kernel-dir \"$ROOT\"/{folder}"))
    })
}

#[test]
fn the_wrong_ones_have_their_finding() {
    for (exercise, line, finding) in [
        (
            "1-missing-bound",
            "convolution --sanitize --kernel plain -x 50 -y 50 -f 3",
            "invalid write",
        ),
        ("2-lost-counts", "starter --sanitize --kernel global", "data race"),
        ("3-uncleared-bins", "starter --sanitize --kernel local", "uninitialized value"),
        (
            "4-missing-barrier",
            "convolution --sanitize --kernel tiled -x 20 -y 10 -f 3",
            "data race",
        ),
        (
            "5-early-return",
            "convolution --sanitize --kernel tiled -x 20 -y 10 -f 3",
            "only some of the group",
        ),
    ] {
        let [before, after] = before_and_after(exercise, line);
        before.code(1).says(finding);
        after.code(0);
    }
}

#[test]
fn the_slow_ones_are_right_and_cost_what_the_manual_says() {
    for (exercise, line, [row, space, direction], costs) in [
        (
            "6-uncoalesced",
            "starter --explain --kernel local -n 65536",
            ["local", "global", "load"],
            [[2048.0, 32.0], [2048.0, 1.0]],
        ),
        (
            "7-bank-conflict",
            "convolution --explain --kernel tiled -f 3",
            ["tiled", "local", "load"],
            [[1152.0, 16.0], [1152.0, 1.0]],
        ),
        (
            "8-one-bin",
            "starter --explain --kernel local -n 65536 --values 1",
            ["local", "local", "atomic"],
            [[2048.0, 32.0], [64.0, 32.0]],
        ),
    ] {
        let reports = before_and_after(exercise, line).map(|run| run.code(0).json());
        let found = reports.map(|report| worst(&report, row, space, direction));
        assert_eq!(found.map(|[requests, cost, _]| [requests, cost]), costs, "{exercise}");
    }
}
