//! What every sample promises, tested on the built programs. These use bash, and PoCL's CPU device.
#![cfg(target_os = "linux")]

mod broken_kernels;
mod builds;
mod drivers;
mod exercises;
mod failures;
mod mistakes;
mod options;
#[cfg(target_arch = "x86_64")]
mod processors;
mod simulator;
mod small_devices;
mod soaks;
#[path = "../support/mod.rs"]
mod support;
mod tasks;
mod tuning;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use support::{Done, Scratch};

/// Each sample at a small, awkward size, with the kernels that `auto` chooses.
const SAMPLES: [&str; 6] = [
    "aes_encrypt --device cpu --size 4999 --chunks 3 --kernel auto",
    "convolution --device cpu -x 67 -y 9 -f 3 --kernel auto",
    "soa_aos --device cpu -n 67 -s 9 --kernel cpu",
    "static_cpp --device cpu -n 67",
    "multi_device --device cpu -n 67",
    "starter --device cpu -n 67",
];

/// For what `sdk_common` alone decides: a sample with an engine, and one without.
const TWO_SAMPLES: [&str; 2] = [SAMPLES[2], SAMPLES[5]];

/// Each tool, reading `in.npy` and writing `out.npy`.
const TOOLS: [&str; 3] = [
    "aes_encrypt --device cpu encrypt --mode ecb --key 000102030405060708090a0b0c0d0e0f in.npy out.npy",
    "convolution --device cpu apply --filter sharpen in.npy out.npy",
    "soa_aos --device cpu transpose in.npy out.npy",
];

fn name(line: &str) -> &str {
    line.split(' ').next().unwrap()
}

impl Done {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Scratch {
    /// A folder with an array of 700 x 600 in `in.npy`, and an old `out.npy`.
    fn with_files() -> Self {
        let scratch = Self::new();
        let header =
            format!("{:117}\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (700, 600), }");
        let data: Vec<_> =
            (0..700 * 600_u32).flat_map(|i| ((i * 7919 % 251) as f32).to_le_bytes()).collect();
        scratch.write(
            "in.npy",
            [&b"\x93NUMPY\x01\x00\x76\x00"[..], header.as_bytes(), &data].concat(),
        );
        scratch.write("out.npy", "old");
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Copies each sample's kernels to `kernels/SAMPLE`, and its engine's to `kernels/SAMPLE/tuned`.
    fn copy_kernels(&self) {
        let mut line = String::from("rm -rf kernels; cp -r \"$ROOT/kernels\" .");
        for (engine, sample) in
            [("aes", "aes_encrypt"), ("convolution", "convolution"), ("layout", "soa_aos")]
        {
            line += &format!(
                " && cp -r \"$ROOT/engines/{engine}_engine/kernels\" kernels/{sample}/tuned"
            );
        }
        self.run(line).code(0);
    }

    /// Copies the kernels, with one change to `file`, which is `SAMPLE/NAME`.
    fn edit_kernel(&self, file: &str, change: impl FnOnce(String) -> String) {
        self.copy_kernels();
        let tuned = format!("kernels/{}", file.replace('/', "/tuned/"));
        let file = if self.path(&tuned).exists() { tuned } else { format!("kernels/{file}") };
        self.write(&file, change(String::from_utf8(self.read(&file)).unwrap()));
    }

    /// Writes a script for each sample that runs it at a small size, so that this is a `--bin-dir`.
    fn write_small_samples(&self) {
        for line in SAMPLES {
            self.write(name(line), format!("#!/bin/sh\nexec \"$BIN\"/{line} \"$@\"\n"));
        }
        self.run("chmod +x *").code(0);
    }

    /// The start of a line whose kernels the driver optimises, as it does for users.
    const OPTIMISED: &str = "unset POCL_EXTRA_BUILD_FLAGS;";

    /// The start of a line that runs with one of `faulty_driver.c`'s faults.
    fn fault(&self, fault: &str) -> String {
        let sources = "\"$ROOT\"/xtask/tests/contract/{faulty_driver,handles,host_memory}.c";
        self.run(format!("test -f faulty.so || cc -shared -fPIC -o faulty.so {sources}")).code(0);
        format!("FAULT={fault} LD_PRELOAD=./faulty.so timeout 120")
    }
}
