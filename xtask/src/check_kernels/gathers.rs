//! Looking for gather instructions in the kernels that are tuned for CPUs.
//!
//! A compiler may turn scattered loads into gathers, which some x86 processors run many times
//! slower than the loads, most of all beside streaming stores.

use std::process::Command;

use anyhow::Result;

use super::Tally;
use super::compilers::find_clang;
use super::oclgrind::builds_for;
use super::sample::{Build, Sample};

/// A server's limits, as Oclgrind's options.
const CPU: &str = "--compute-units 16 --max-wgsize 4096 --local-mem-size 524288";

/// Compilers are most likely to emit gathers for these two processors.
const PROCESSORS: [(&str, &str); 2] = [("AVX2", "skylake"), ("AVX-512", "icelake-server")];

pub fn check(sample: &Sample, tally: &mut Tally) -> Result<()> {
    let mut builds = Vec::new();
    for args in &sample.listed.check_cpu {
        builds.extend(builds_for(sample, args, CPU)?);
    }
    for (name, processor) in PROCESSORS.into_iter().filter(|_| !sample.listed.check_cpu.is_empty())
    {
        let subject = format!("{name}: {}, {} programs free of gathers", sample.name, builds.len());
        let clang = match find_clang() {
            Ok(clang) => clang,
            Err(fix) => {
                tally.skip(&subject, fix);
                continue;
            }
        };
        let mut faults =
            Vec::from_iter(builds.is_empty().then(|| "`check-cpu` builds no CPU kernel".into()));
        for Build { file, options } in &builds {
            let mut command = Command::new(&clang);
            command.args(["-x", "cl", "-cl-std=CL1.2", "-O3", "-S", "-o", "-", file]);
            command.args(["-target", "x86_64-linux-gnu", &format!("-march={processor}")]);
            let done = command
                .args(options.split_whitespace())
                .current_dir(sample.folder_of(file))
                .output()?;
            let assembly = String::from_utf8_lossy(&done.stdout);
            if !done.status.success() {
                faults.push(format!(
                    "{file} {options} does not build:\n{}",
                    String::from_utf8_lossy(&done.stderr)
                ));
            } else if ["vpgather", "vgather", "vpscatter", "vscatter"]
                .iter()
                .any(|word| assembly.contains(word))
            {
                faults.push(format!("{file} {options} has gathers or scatters"));
            }
        }
        tally.record(&subject, (!faults.is_empty()).then(|| faults.join("\n")));
    }
    Ok(())
}
