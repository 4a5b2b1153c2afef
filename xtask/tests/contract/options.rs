//! The shared options, the report and the exit codes.

use serde_json::Value;

use crate::{SAMPLES, Scratch, TOOLS, TWO_SAMPLES, name};

#[test]
fn the_report_has_its_promised_fields() {
    let scratch = Scratch::new();
    for line in SAMPLES {
        let report =
            scratch.run(format!("{line} -e -e --json -t --seed 7 --trace trace")).code(0).json();
        assert_eq!((&report["schema"], &report["seed"]), (&1.into(), &7.into()));
        assert_eq!((&report["sample"], &report["status"]), (&name(line).into(), &"passed".into()));
        assert!(report["skipped"].is_array() && report["timing"]["kernel"].as_f64() > Some(0.0));
        let rows = report["results"].as_array().unwrap();
        assert_eq!(rows.iter().filter(|row| row["headline"] == true).count(), 1);
        for row in rows {
            // A time is never below a nanosecond, so that alone would show nothing.
            let [seconds, wall] =
                ["seconds", "wall_seconds"].map(|field| row[field].as_f64().unwrap());
            assert!(2e-9 < seconds && seconds <= wall && row["bytes"].as_u64() > Some(0), "{row}");
            assert!(
                row["name"].is_string() && row["device"].is_string() && row["params"].is_object()
            );
            assert!(row["verified"] == true && row.get("flops").is_some());
        }
        let trace: Value = serde_json::from_slice(&scratch.read("trace")).unwrap();
        let events = trace["traceEvents"].as_array().unwrap();
        assert!(
            ["kernel", "transfer"]
                .iter()
                .all(|kind| events.iter().any(|event| event["cat"] == *kind))
        );
    }
    for line in TWO_SAMPLES {
        assert_eq!(scratch.run(format!("{line} --json")).code(0).json()["status"], "unverified");
        assert_eq!(scratch.run(format!("{line} -e -q")).code(0).stdout, "");
    }
}

#[test]
fn questions_are_answered() {
    let scratch = Scratch::new();
    for sample in SAMPLES.map(name) {
        scratch.run(format!("{sample} -v")).code(0).says(&format!("{sample} 0."));
        scratch.run(format!("{sample} -h")).code(0).says("--platformId");
        scratch.run(format!("{sample} --list")).code(0).says("Device 0");
        for shell in ["bash", "zsh", "fish", "powershell"] {
            scratch.run(format!("{sample} --completions {shell}")).code(0).says("kernel-dir");
        }
    }
}

#[test]
fn help_shows_only_the_options_that_do_something() {
    for (program, shown, hidden) in [
        ("starter", "--kernel <", "--tuning"),
        ("static_cpp", "--soak", "--kernel <"),
        ("soa_aos", "--tuning", "--route"),
        ("soa_aos sweep", "--soak", "--route"),
        ("convolution apply", "--tuning", "--soak"),
    ] {
        let help = Scratch::new().run(format!("{program} --help")).code(0).says(shown);
        assert!(!help.stdout.contains(hidden), "{program} shows {hidden}");
    }
}

#[test]
fn a_missing_device_is_a_skip_and_never_a_swap() {
    let scratch = Scratch::new();
    for sample in SAMPLES.map(name) {
        let run =
            scratch.run(format!("OCL_ICD_VENDORS=$PWD timeout 5 {sample} -e --json")).code(77);
        assert_eq!(run.says("xtask doctor").json()["status"], "skipped");
        if scratch.run("ceilings --list --device gpu").code == Some(77) {
            scratch.run(format!("{sample} --device gpu")).code(77).says("no OpenCL GPU");
        }
    }
    for line in TWO_SAMPLES {
        scratch.run(format!("OCL_DEFAULT_DEVICE_TYPE=gpu {line} -e")).code(0);
    }
}

#[test]
fn bad_options_are_refused_promptly_in_a_line_or_two() {
    let scratch = Scratch::new();
    let mut lines = Vec::new();
    for sample in TWO_SAMPLES.map(name) {
        let options = [
            "-p 99",
            "-d 99",
            "--platform-id 99",
            "-i 0",
            "--kernel nope",
            "--nope",
            "--flags nope",
            "--load nope",
            "--kernel-dir nope",
            "--trace no/where",
            "--dump a -e",
            "--seed -1",
            "$'--\\xff'",
            "--kernel $'\\xff'",
        ];
        lines.extend(options.map(|option| format!("{sample} {option}")));
    }
    for size in [
        "aes_encrypt --size",
        "aes_encrypt --chunks",
        "convolution -x",
        "convolution -y",
        "convolution -f",
        "soa_aos -n",
        "soa_aos -s",
        "soa_aos sweep --total",
        "static_cpp -n",
        "multi_device -n",
        "multi_device --rounds",
        "starter -n",
    ] {
        let values = [0, 1 << 31, (1 << 32) + 1, u64::MAX]
            .into_iter()
            .filter(|&n| n > 0 || !size.ends_with("rounds"));
        lines.extend(values.map(|value| format!("{size} {value} --device cpu")));
    }
    lines.extend(TOOLS.map(|tool| format!("{tool} -i 2")));
    lines.extend(
        [
            "convolution -x 65536 -y 65536",
            "soa_aos -n 65536 -s 65536",
            // Within the limits, but not within the cap on memory.
            "convolution -x 20000 -y 20000 -e --device cpu",
            "soa_aos -n 30000 -s 30000 --device cpu",
            "convolution --local 9999x9999",
            "convolution --device all",
            "convolution apply a.png --filter box:3",
            "convolution -x 9 apply a.png b.png --filter box:3",
        ]
        .map(String::from),
    );
    for line in lines {
        let run = scratch.run(format!("ulimit -v 8000000; timeout 20 {line}")).code(2);
        assert!(matches!(run.stderr.lines().count(), 1 | 2), "{line}: {}", run.stderr);
    }
}

#[test]
fn names_that_are_not_utf8_work_as_inputs_outputs_and_options() {
    let scratch = Scratch::with_files();
    let names = r"in=$'in\xe9.npy' out=$'out\xe9.npy' flags=$'flags\xe9' trace=$'trace\xe9'";
    scratch.run(format!("{names}; cp in.npy $in; touch $flags")).code(0);
    for tool in TOOLS {
        let odd = tool.replace("in.npy out.npy", "$in $out --flags=$flags --trace $trace");
        scratch.run(format!("{names}; {tool} && {odd} && cmp out.npy $out && rm $trace")).code(0);
    }
    // The two names differ only in a byte that is not UTF-8.
    let other = r"$'in\xe8.npy'";
    let into = format!("convolution apply --device cpu --filter sharpen --into $trace $in {other}");
    scratch.run(format!("{names}; cp $in {other} && {into} && test -f $trace/{other}")).code(0);

    let columns =
        "soa_aos --device cpu join $in joined.npy && soa_aos --device cpu split joined.npy $out.d";
    let run = scratch.run(format!("{names}; {columns} && cmp in.npy $out.d/in%E9.npy"));
    run.code(0).says("its field is in%E9");
}
