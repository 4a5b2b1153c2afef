//! Instructions that an older processor or GPU lacks never reach it.

use crate::Scratch;

impl Scratch {
    /// The AES instructions that PoCL makes of the `x86` rung at `width`, when it may use AVX-512.
    /// No emulator has AVX-512, and clang alone chooses other registers than the driver does.
    fn aes_instructions(&self, width: usize, edit: impl FnOnce(String) -> String) -> Vec<String> {
        self.edit_kernel("aes_encrypt/x86.h", edit);
        let source = String::from_utf8(self.read("kernels/aes_encrypt/tuned/x86.cl")).unwrap();
        let target = r#"__attribute__((target("arch=skylake-avx512")))"#;
        self.write(
            "kernels/aes_encrypt/tuned/x86.cl",
            format!(
                "#pragma clang attribute push({target}, apply_to = function)\n{source}\n\
                 #pragma clang attribute pop\n"
            ),
        );
        let probe = format!("kernel void probe(global uint *answer) {{ *answer = {width}; }}");
        self.write("kernels/aes_encrypt/tuned/probe.cl", probe);

        // The longest key needs the most registers. `--dump` compiles, and runs nothing.
        let build =
            "aes_encrypt --device cpu --kernel x86 --mode ctr --key-bits 256 --size 16 --dump dump";
        let listing = self.run(format!(
            "{} rm -rf cache; POCL_CACHE_DIR=$PWD/cache {build} -q --kernel-dir kernels/aes_encrypt &&
             objdump -d $(find cache -name aes.so) | grep aesenc | cut -f 2-",
            Self::OPTIMISED
        ));
        listing.code(0).stdout.lines().map(String::from).collect()
    }
}

/// An instruction that starts with the byte 62 has AVX-512's encoding. For AES, that needs VAES too.
fn needs_avx512_and_vaes(instruction: &str) -> bool {
    instruction.starts_with("62 ")
}

#[test]
fn each_width_of_the_x86_rung_has_only_what_its_processors_have() {
    let scratch = Scratch::new();
    for (width, register) in [(1, "xmm"), (2, "ymm"), (4, "zmm")] {
        let instructions = scratch.aes_instructions(width, |text| text);
        assert!(instructions.iter().all(|line| line.contains(register)), "{instructions:#?}");
        assert_eq!(
            instructions.iter().any(|line| needs_avx512_and_vaes(line)),
            width == 4,
            "width {width}"
        );
    }
}

#[test]
fn that_check_fails_if_the_narrow_rounds_may_take_any_register() {
    let any_register =
        |text: String| text.replace("#if WIDTH == 4\n#define ROUND", "#if 1\n#define ROUND");
    assert!(
        Scratch::new()
            .aes_instructions(1, any_register)
            .iter()
            .any(|line| needs_avx512_and_vaes(line))
    );
}

#[test]
fn ptx_goes_only_to_gpus_that_can_run_it() {
    let scratch = Scratch::new();
    for (capability, line, needed) in [
        (60, "aes_encrypt --kernel nvidia", "compute capability 6.1"),
        (75, "convolution -x 9 -y 9 --kernel tensor", "compute capability 8.0"),
        (37, "static_cpp --route ptx", "compute capability 5.0"),
    ] {
        let posing = scratch.fault(&format!("nvidia-{capability}"));
        scratch.run(format!("{posing} {line} --device cpu")).code(77).says(needed);
    }
    // On NVIDIA's driver, the AES engine launches its kernels without events.
    let line = "aes_encrypt --device cpu --from-host --kernel bitsliced --size 4999 -e";
    scratch.run(format!("{} {line}", scratch.fault("nvidia-90"))).code(0);
    // PoCL cannot build the PTX in soa_aos, so the build shows whether it was asked for.
    let line = "soa_aos --device cpu -n 67 -s 9 --kernel gpu -e";
    scratch.run(format!("{} {line}", scratch.fault("nvidia-75"))).code(0);
    let run = scratch.run(format!("{} {line}", scratch.fault("nvidia-90"))).code(1);
    run.says("transpose_gpu.cl did not build").says("asm");
}
