//! `--tune`, and the file that it keeps.

use serde_json::Value;

use crate::{Scratch, TOOLS};

const AES: &str = "aes_encrypt --device cpu --size 4999 --chunks 3 --kernel auto";
const CONVOLUTION: &str = "convolution --device cpu -x 700 -y 600 -f 3";

impl Scratch {
    /// Changes every entry of the tuning file `t`.
    fn edit_tuning(&self, change: impl Fn(&mut Value)) {
        let mut text = String::from("opencl-tuning 1\n");
        for line in String::from_utf8(self.read("t")).unwrap().lines().skip(1) {
            let mut entry: Value = serde_json::from_str(line).unwrap();
            change(&mut entry);
            text += &format!("{entry}\n");
        }
        self.write("t", text);
    }
}

#[test]
fn auto_follows_the_file_unless_it_is_stale_damaged_or_turned_off() {
    let scratch = Scratch::with_files();
    scratch.run(format!("{AES} --tune --tuning t")).code(0).says("default").says("Saved in t");
    // Format 1, which every later release must still read.
    let choice = serde_json::json!({"rung": "bitsliced", "knobs": {"lanes": 4}});
    scratch.edit_tuning(|entry| entry["choice"] = choice.clone());
    let good = String::from_utf8(scratch.read("t")).unwrap();
    let keys =
        ["\"device\":", "\"driver\":", "\"kernels\":", "\"problem\":\"AES-128 ECB encryption\""];
    assert!(keys.iter().all(|key| good.contains(key)), "{good}");

    let lesson = format!("{AES} -e --build-log --tuning t");
    for line in [&lesson, &format!("{} --build-log --tuning t", TOOLS[0])] {
        scratch.run(line).code(0).says("LANES=4").says("auto prefers bitsliced lanes=4");
    }
    scratch.write("t", format!("\u{feff}{}\r\n", good.replace('\n', "\r\n")));
    scratch.run(&lesson).says("LANES=4");
    scratch.run("mkdir -p cache/opencl-samples; cp t cache/opencl-samples/tuning.txt").code(0);
    let in_cache = format!("XDG_CACHE_HOME=$PWD/cache {AES}");
    scratch.run(&in_cache).says("auto prefers bitsliced");
    for ignoring in ["--tuning none", "--kernel bitsliced"] {
        assert!(!scratch.run(format!("{in_cache} {ignoring}")).code(0).stdout.contains("prefers"));
    }

    for (text, note) in [
        (good.replace("\"driver\":\"", "\"driver\":\"old "), "is for another driver"),
        (good.replace("\"kernels\":\"", "\"kernels\":\"0"), "is for other kernels"),
        (good.replace("\"lanes\":4", "\"lanes\":5"), "names no known choice"),
        // Earlier releases also stored rungs that are not constant-time.
        (
            good.replace(r#""bitsliced","knobs":{"lanes":4}"#, r#""tables""#),
            "names no known choice",
        ),
        (good[..good.len() - 9].into(), "damaged line"),
        (good.replace("tuning 1", "tuning 2"), "does not start with"),
    ] {
        scratch.write("t", &text);
        assert!(!scratch.run(&lesson).code(0).says(note).stdout.contains("prefers"), "{note}");
    }
    scratch.run(format!("{AES} --tune --tuning in.npy")).code(2).says("does not start with");
}

#[test]
fn two_searches_at_once_lose_nothing() {
    let scratch = Scratch::new();
    let searches =
        [3, 9, 17].map(|bytes| format!("soa_aos --record {bytes} -n 99 --tune --tuning t &"));
    scratch.run(format!("{} wait; test $(wc -l < t) = 4", searches.join(" "))).code(0);
}

#[test]
fn a_wrong_candidate_never_wins() {
    let scratch = Scratch::new();
    scratch.edit_kernel("soa_aos/records_cpu.cl", |text| {
        text.replace("FIELDS; field++", "0; field++")
    });
    let line =
        "soa_aos --device cpu --record 4,4 -n 999 --tune --tuning t --kernel-dir kernels/soa_aos";
    scratch.run(line).code(1).says("are wrong").says("For records of 5 to 16 bytes, gpu");
    scratch.run("grep '\"rung\":\"gpu\"' t").code(0);
}

#[test]
fn accuracy_comes_before_the_measured_choice() {
    let scratch = Scratch::with_files();
    scratch.run(format!("{CONVOLUTION} --tune --tuning t")).code(0).says("dense 3 x 3 filters");
    let rung_in_tool = || {
        let report = scratch.run(format!("{} -e --json --tuning t", TOOLS[1])).code(0).json();
        report["results"][0].to_string()
    };
    // The tool promises an accuracy that `paired` does not have.
    for (rung, suits_tool) in [("careful", true), ("paired", false)] {
        scratch.edit_tuning(|entry| entry["choice"] = serde_json::json!({"rung": rung}));
        scratch
            .run(format!("{CONVOLUTION} --kernel auto -e --tuning t"))
            .code(0)
            .says(&format!("auto chooses {rung}"));
        assert_eq!(rung_in_tool().contains(rung), suits_tool);
    }
}
