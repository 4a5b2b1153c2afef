//! Failures half way: nothing hangs, and nothing is lost or left behind.

use std::io::Write;
use std::process::Stdio;

use crate::{Scratch, TOOLS, TWO_SAMPLES};

const ENCRYPT: &str = "aes_encrypt --device cpu encrypt --key 000102030405060708090a0b0c0d0e0f --iv 00000000000000000000000000000000";

impl Scratch {
    /// Makes the `skewed` kernel write nothing in the launches for which `condition` holds.
    fn spoil_skewed(&self, condition: &str) {
        self.edit_kernel("aes_encrypt/skewed.cl", |text| {
            let body = text
                .find("kernel void aes")
                .and_then(|start| Some(start + text[start..].find('{')?))
                .unwrap();
            format!("{}{{ if ({condition}) return;{}", &text[..body], &text[body + 1..])
        });
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(self.run("ls -A -I faulty.so -I kernels").stdout, "in.npy\nout.npy\n");
        assert_eq!(self.read("out.npy"), b"old");
    }
}

#[test]
fn a_full_disk() {
    let scratch = Scratch::with_files();
    for line in TOOLS {
        scratch
            .run(line.replace("out.npy", "full.npy").replacen("", "ln -s /dev/full full.npy; ", 1))
            .code(1)
            .says("No space left");
        // A cap on file size fails a write part of the way into a regular file.
        scratch
            .run(format!("rm full.npy; trap '' XFSZ; ulimit -f 1500; timeout 60 {line}"))
            .code(1)
            .says("too large");
        scratch.assert_untouched();
    }
}

#[test]
fn a_closed_pipe_is_a_failure_only_if_it_carried_data() {
    let scratch = Scratch::with_files();
    let pictures = ["png", "jpg", "tif", "bmp"].map(|format| {
        format!("convolution --device cpu apply --filter box:1 in.npy pipe.{format}")
    });
    for line in TOOLS.map(|line| line.replace("out.npy", "pipe.npy")).iter().chain(&pictures) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let link = format!("ln -sf /dev/stdout {}", line.rsplit(' ').next().unwrap());
        let output = scratch.shell(format!("{link}; {line}")).stdout(writer).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && stderr.contains("Broken pipe"), "{output:?}");
    }
    for line in TWO_SAMPLES {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = scratch.shell(format!("{line} -e")).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}");
    }
}

#[test]
fn ctrl_c_and_a_kill() {
    let scratch = Scratch::with_files();
    for signal in ["INT", "TERM", "KILL"] {
        let line = format!("exec env --default-signal {ENCRYPT} - out.npy");
        let mut child = scratch.shell(line).stdin(Stdio::piped()).spawn().unwrap();
        // More than its buffers hold, so it has begun to write; and the input stays open.
        let mut input = child.stdin.take().unwrap();
        input.write_all(&vec![1; 32 << 20]).unwrap();
        scratch.run(format!("kill -{signal} {}", child.id())).code(0);
        assert!(!child.wait().unwrap().success());
        scratch.assert_untouched();
    }
}

#[test]
fn a_device_failing_in_a_shared_job() {
    let scratch = Scratch::with_files();
    let failing = format!("POCL_DEVICES='pthread pthread' {}", scratch.fault("launch"));
    // The sizes put the failing launch in the scenario or arrangement that uses threads.
    let samples = [
        "aes_encrypt --device cpu --size 16 -i 1 --kernel auto",
        "multi_device --device cpu -n 67 -i 1",
    ];
    for line in
        samples.map(String::from).into_iter().chain([format!("{ENCRYPT} /dev/zero out.npy")])
    {
        scratch.run(format!("{failing} {line} -e")).code(1).says("CL_OUT_OF_RESOURCES");
        scratch.assert_untouched();
    }

    // One that passes its known-answer test, and goes wrong 16 MiB in.
    scratch.spoil_skewed("counter.y == 1 << 20");
    let line = format!(
        "timeout 60 {ENCRYPT} /dev/zero out.npy -e --kernel skewed --kernel-dir kernels/aes_encrypt"
    );
    scratch.run(line).code(1).says("from offset 16777216");
    scratch.assert_untouched();
}

/// The first chunk fails, while the second waits for input that never comes.
#[test]
fn a_failure_does_not_wait_for_stalled_input() {
    let scratch = Scratch::with_files();
    scratch.spoil_skewed("input[0].x == 0x01010101");
    let wrong_kernel = "out.npy -e --kernel skewed --kernel-dir kernels/aes_encrypt";
    for (rest, code, words) in
        [("/dev/full", 1, "No space left"), (wrong_kernel, 1, "are wrong"), ("-", 1, "Broken pipe")]
    {
        let (closed, stdout) = std::io::pipe().unwrap();
        drop(closed);
        let mut command = scratch.shell(format!("timeout 60 {ENCRYPT} - {rest}"));
        command.stdin(Stdio::piped()).stdout(stdout).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let _ = input.write_all(&vec![1; (2 << 20) + 100]);
        let output = child.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(code) && stderr.contains(words), "{rest}: {output:?}");
        scratch.assert_untouched();
    }
}

#[test]
fn only_transpose_may_write_over_its_input() {
    for line in TOOLS {
        for link in ["cp", "ln", "ln -s"] {
            let scratch = Scratch::with_files();
            let output = if link == "cp" { "in.npy" } else { "other.npy" };
            scratch.run(format!("{line} && chmod 640 in.npy && {link} in.npy other.npy")).code(0);
            let (before, run) =
                (scratch.read("in.npy"), scratch.run(line.replace("out.npy", output)));
            if !line.contains("transpose") {
                run.code(2).says("is the same file as");
                assert!(scratch.read("in.npy") == before, "{line}, {link}");
                continue;
            }
            run.code(0);
            assert!(scratch.read(output) == scratch.read("out.npy"), "{line}, {link}");
            assert_eq!(scratch.run(format!("stat -L -c %a {output}")).stdout, "640\n");
            assert_eq!(scratch.path(output).is_symlink(), link == "ln -s");
        }
    }
}

#[test]
fn a_fifo_is_written_and_not_replaced() {
    for line in TOOLS {
        let script = format!(
            "{line}; mv out.npy file; mkfifo out.npy; {line} & timeout 60 cmp file out.npy && wait $! && test -p out.npy"
        );
        Scratch::with_files().run(script).code(0);
    }
}

#[test]
fn no_file_of_a_run_is_written_over_by_another() {
    let scratch = Scratch::with_files();
    scratch
        .run("cp in.npy kept; ln in.npy twin; ln -s later.svg link.svg; cp in.npy weights.npy")
        .code(0);
    scratch.write("flags", "-D A");
    scratch.write("key", "000102030405060708090a0b0c0d0e0f");
    let mut lines = vec![
        "aes_encrypt encrypt --mode ecb --key-file key in.npy key".to_owned(),
        "aes_encrypt encrypt --mode ecb --key-file key in.npy - >> in.npy".into(),
        "aes_encrypt encrypt --mode ecb --key-file key - out.npy --trace in.npy < in.npy".into(),
        "convolution apply in.npy weights.npy --filter weights.npy".into(),
        "soa_aos sweep --total 1024 --plot link.svg --trace later.svg".into(),
        "starter --flags flags --dump flags".into(),
    ];
    for tool in TOOLS {
        let clashes = ["--trace twin", "--trace ./out.npy", "--dump in.npy", "--flags out.npy"];
        lines.extend(clashes.map(|clash| format!("{tool} {clash}")));
    }
    for line in lines {
        scratch.run(format!("timeout 20 {line}")).code(2).says("is the same file as");
    }
    scratch.run("cmp in.npy kept && test $(cat out.npy) = old && grep -q 0e0f key").code(0);
}

#[test]
fn dev_stdout_gets_the_data_alone_and_is_appended_to() {
    for line in TOOLS {
        let to_stdout = line.replace("out.npy", "link.npy");
        let script = format!(
            "{line} && ln -s /dev/stdout link.npy && echo start > log && {to_stdout} >> log \
             && cat <(echo start) out.npy | cmp - log"
        );
        Scratch::with_files().run(script).code(0);
    }
}

#[test]
fn an_output_may_have_a_name_of_250_characters() {
    let name = "n".repeat(246) + ".npy";
    for line in TOOLS {
        let script = format!("{line} && {} && cmp out.npy {name}", line.replace("out.npy", &name));
        Scratch::with_files().run(script).code(0);
    }
}

#[test]
fn a_short_memory_is_a_refusal() {
    let scratch = Scratch::new();
    let header = "{'descr': '|u1', 'fortran_order': False, 'shape': (23000, 23000), }";
    let start = format!(r#"printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{header}" > in.npy"#);
    scratch.run(format!("{start}; truncate -s +529000000 in.npy")).code(0);
    scratch
        .run(format!("ulimit -v 2500000; POCL_MAX_PTHREAD_COUNT=2 {}", TOOLS[1]))
        .code(2)
        .says("memory");
}

#[test]
fn an_interrupt_waits_until_all_columns_are_in_place() {
    let scratch = Scratch::new();
    let fields = "[('a', '|u1'), ('b', '|u1'), ('c', '|u1')]";
    let header = format!("{{'descr': {fields}, 'fortran_order': False, 'shape': (1,), }}");
    let rest = format!("{header:117}\n222");
    scratch.write("new.npy", [&b"\x93NUMPY\x01\x00\x76\x00"[..], rest.as_bytes()].concat());
    let interrupted = scratch.fault("interrupt");
    scratch
        .run(format!("{interrupted} soa_aos --device cpu split new.npy columns; echo ended $?"))
        .says("ended 130");
    let left = scratch.run("ls -A columns; tail -qc1 columns/*").stdout;
    assert_eq!(left, "a.npy\nb.npy\nc.npy\n222");
}
