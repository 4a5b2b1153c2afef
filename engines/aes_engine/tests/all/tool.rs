//! The file tool, end to end.

use std::fs;

use assert_cmd::Command;
use tempfile::TempDir;

const KEY: &str = "2b7e151628aed2a6abf7158809cf4f3c";
const IV: &str = "fffffffffffffffffffffffffffffffe";
const TEXT: &[u8] = b"Forty bytes wrap the counter round once.";

/// What `openssl enc -K KEY` makes of TEXT with `-aes-128-ctr -iv IV`, and with `-aes-128-ecb`.
const CTR: &str =
    "97d866c282d59d885cff9d0a3b3c8cd3aa86ee646294e981674419681f0cc5d913934b6374dbfc9d";
const ECB: &str = "8f57f798304bc1e2eecc4de706d4dd30c7cdede01b89f35d46629a0deca54dde31180e377c2f9ae9034faba2da7135cc";

/// A folder with TEXT in `in` and an old file in `out`.
fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in"), TEXT).unwrap();
    fs::write(folder.path().join("out"), "old").unwrap();
    folder
}

fn command(folder: &TempDir, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_aes_tool"));
    command
        .current_dir(folder)
        .args(["--tuning", "none"])
        .args(line.replace("KEY", KEY).replace("IV", IV).split(' '));
    command
}

fn read(folder: &TempDir, name: &str) -> Vec<u8> {
    fs::read(folder.path().join(name)).unwrap()
}

#[test]
fn files_equal_openssl_and_the_report_shows_the_iv() {
    for (mode, expected) in [("--iv IV", CTR), ("--mode ecb", ECB)] {
        let folder = folder();
        let run =
            command(&folder, &format!("-e encrypt --key KEY {mode} in out")).assert().success();
        assert_eq!(hex::encode(read(&folder, "out")), expected);
        assert_eq!(String::from_utf8_lossy(&run.get_output().stdout).contains(IV), expected == CTR);
        command(&folder, &format!("decrypt --device all --key KEY {mode} out back"))
            .assert()
            .success();
        assert_eq!(read(&folder, "back"), TEXT);
    }
}

#[test]
fn pipes_carry_only_the_data() {
    let mut command = command(&folder(), "encrypt --key KEY --iv IV - -");
    command.current_dir(".");
    command.write_stdin(TEXT).assert().success().stdout(hex::decode(CTR).unwrap());
    command.write_stdin("").assert().success().stdout("");
}

#[test]
fn key_files_as_people_save_them() {
    let utf16 = format!("\u{feff}{KEY}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [format!("{KEY}\n"), format!("\u{feff}{}\r\n\r\n", KEY.to_uppercase())];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let folder = folder();
        fs::write(folder.path().join("key"), bytes).unwrap();
        command(&folder, "encrypt --key-file key --iv IV in out").assert().success();
        assert_eq!(hex::encode(read(&folder, "out")), CTR);
    }
}

#[test]
fn bad_input_is_named_without_the_key_and_loses_nothing() {
    for (line, cause) in [
        ("encrypt --key KEY00 --iv IV in out", "34 hex digits"),
        ("encrypt --key KEYzz --iv IV in out", "digit 33 is not hex"),
        ("encrypt --key KEY --iv 00 in out", "an IV has 32"),
        ("encrypt --key KEY in out", "needs --iv"),
        ("encrypt --iv IV in out", "--key-file"),
        ("encrypt --key KEY --iv IV --mode ecb in out", "no IV"),
        ("encrypt --key KEY --iv IV --no-pad in out", "no padding"),
        ("encrypt --key KEY --mode ecb --no-pad in out", "partial block, 8 of 16"),
        ("decrypt --key KEY --mode ecb in out", "partial block"),
        ("decrypt --key KEY --mode ecb block out", "bad padding"),
        ("encrypt --key KEY KEY --iv IV in out", "extra value"),
        ("encrypt --keyKEY --iv IV in out", "unknown option"),
        ("encrypt --mode KEY --iv IV in out", "<hex digits>"),
        ("encrypt --mode cbc --key KEY --iv IV in out", "no passwords, CBC, GCM or XTS"),
        ("encrypt --password KEY in out", "with a raw key in CTR or ECB"),
        ("encrypt --iv IV --key KEY KEY out", "cannot read"),
        ("encrypt --key-file KEY --iv IV in out", "cannot read"),
        ("encrypt --key KEY --iv IV out out", "same file"),
        ("decrypt --key KEY --iv IV out ./out", "same file"),
        ("encrypt --key KEY --iv IV . out", "directory"),
        ("encrypt --key KEY --iv IV in nowhere/out", "cannot write"),
        ("encrypt --key KEY --iv IV in - --json", "stdout"),
        ("encrypt --key KEY --iv IV in out -i 3", "benchmark"),
        ("--kernel all encrypt --key KEY --iv IV in out", "benchmark"),
    ] {
        let folder = folder();
        fs::write(folder.path().join("block"), [0; 16]).unwrap();
        let run = command(&folder, line).assert().code(2).stdout("");
        let message = String::from_utf8_lossy(&run.get_output().stderr);
        assert!(message.contains(cause) && !message.contains(&KEY[..8]), "{line}: {message}");
        assert_eq!(read(&folder, "out"), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    }
}

#[test]
fn the_key_reaches_no_log_dump_trace_or_report() {
    let folder = folder();
    let mut seen = Vec::new();
    for extra in ["--dump dump", "--load dump --trace trace -t"] {
        let line = format!("encrypt --key KEY --iv IV in out --json --build-log {extra}");
        let output = command(&folder, &line).assert().success().get_output().clone();
        seen.extend([output.stdout, output.stderr].concat());
    }
    seen.extend([read(&folder, "dump"), read(&folder, "trace")].concat());
    assert!(!String::from_utf8_lossy(&seen).contains(&KEY[..8]));
    assert_eq!(hex::encode(read(&folder, "out")), CTR);
}

#[test]
fn a_file_made_from_a_password_is_not_decrypted() {
    let folder = folder();
    for (start, is_salted) in
        [("Salted__12345678", true), ("U2FsdGVkX19hYmNk", true), ("Salt", false)]
    {
        fs::write(folder.path().join("in"), start).unwrap();
        for input in ["in", "-"] {
            let mut command =
                command(&folder, &format!("decrypt -e --key KEY --iv IV {input} out"));
            let run = command.write_stdin(start).assert().code(if is_salted { 2 } else { 0 });
            let said = [&run.get_output().stdout[..], &run.get_output().stderr].concat();
            let words = if is_salted { "from a password" } else { "and not the key" };
            assert!(String::from_utf8_lossy(&said).contains(words));
            assert_eq!(read(&folder, "out") == b"old", is_salted);
        }
        command(&folder, "encrypt --key KEY --iv IV in secret").assert().success().stderr("");
    }
}
