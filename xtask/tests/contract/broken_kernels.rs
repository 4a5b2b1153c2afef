//! A wrong kernel never passes.

use crate::{SAMPLES, Scratch, TOOLS, name};

/// For each sample: a kernel file, a statement in it that stores a result,
/// and a wrong last element, as a statement that follows it.
const STORES: [(&str, &str, &str, &str); 8] = [
    (
        "aes_encrypt --size 4999 --chunks 3 --kernel skewed",
        "skewed.cl",
        "output[block] = finish(&lookup, state, 1);",
        "if (block == blocks - 1) output[block].w ^= 1 << 31;",
    ),
    (
        "aes_encrypt --size 4999 --kernel tables",
        "tables.cl",
        "output[block] = CTR ? data ^ state : state;",
        "if (block == blocks - 1) output[block].w++;",
    ),
    (
        "convolution -x 33 -y 31 -f 3 --kernel tiled",
        "tiled.cl",
        "output[y * output_pitch + x] = sum;",
        "if (y == 30 && x == 32) output[30 * output_pitch + 32] += SPOIL;",
    ),
    (
        "soa_aos -n 67 -s 9 --kernel cpu",
        "sum_cpu.cl",
        "totals[tree] = sum;",
        "if (get_global_id(0) * STAND + tree == TREES - 1) totals[tree]++;",
    ),
    (
        "soa_aos -n 67 -s 9 --kernel plain",
        "transpose_plain.cl",
        "output[i] = input[i % ROWS * COLUMNS + i / ROWS];",
        "if (i == ROWS * COLUMNS - 1) output[i]++;",
    ),
    (
        "static_cpp -n 67",
        "rect.clcpp",
        "areas[i] = Rect<T>::load(rects + i).area();",
        "if (i == count - 1 && T(0.5f) != 0) areas[i] *= 1 + SPOIL;",
    ),
    (
        "multi_device -n 67",
        "grow.cl",
        "output[i] = a + b;",
        "if (i == count - 1) output[i] *= 1 + SPOIL;",
    ),
    (
        "starter -n 67",
        "histogram.cl",
        "atomic_add(&bins[bin], group_bins[bin]);",
        "if (bin == BINS - 1 && get_group_id(0) == 0) atomic_inc(&bins[bin]);",
    ),
];

#[test]
fn silence_a_wrong_last_element_and_a_nan_all_fail() {
    let scratch = Scratch::new();
    for (line, file, store, spoil) in STORES {
        let mut faults =
            vec![";".into(), format!("{{ {store} {} }}", spoil.replace("SPOIL", "0.001f"))];
        faults.extend(
            spoil
                .contains("SPOIL")
                .then(|| format!("{{ {store} {} }}", spoil.replace("SPOIL", "NAN"))),
        );
        for fault in faults {
            scratch.edit_kernel(&format!("{}/{file}", name(line)), |text| {
                assert!(text.contains(store), "{file} has changed");
                text.replace(store, &fault)
            });
            let run = scratch.run(format!(
                "{line} --device cpu -e -i 1 --json --kernel-dir kernels/{}",
                name(line)
            ));
            assert_eq!(run.code(1).says("elements are wrong").json()["status"], "failed");
        }
    }
}

/// At this size, one product is less than the bound on the rounding of its sum.
#[test]
fn one_lost_product_in_a_long_sum_fails() {
    let scratch = Scratch::new();
    scratch.edit_kernel("convolution/rows.cl", |text| {
        let column = "add_to_rows(sums->parts, values, slab + i, FILTER_WIDTH, j, height);";
        assert!(text.contains(column), "rows.cl has changed");
        text.replace(column, &format!("if (i != 50 || j != 0 || height == SLAB) {column}"))
    });
    let line = "convolution --device cpu -x 200 -y 9 -f 101 --kernel rows -e -i 1";
    scratch.run(line).code(0);
    scratch.run(format!("{line} --kernel-dir kernels/convolution")).code(1).says("are wrong");
}

/// Makes every kernel of every sample return at once. The compiler must not know that, because PoCL 6
/// aborts on a `local` array that no code uses.
fn silence_everything(scratch: &Scratch) {
    let script = r"/(^kernel|^convolve|^transpose)/,/^\{/ s/^\{/{ if (get_local_id(0) < get_local_size(0) + get_global_offset(0)) return;/";
    scratch.copy_kernels();
    scratch
        .run(format!("sed -i -E '{script}' $(ls kernels/*/{{,tuned/}}*.* | grep -v probe)"))
        .code(0);
}

#[test]
fn neither_auto_nor_a_shared_job_passes_with_a_silent_kernel() {
    let scratch = Scratch::new();
    silence_everything(&scratch);
    let sharing =
        ["one-cpu", "in-turn", "shared"].map(|row| format!("{} --kernel {row}", SAMPLES[0]));
    let arrangements = ["shared-context", "thread-each", "pipelined"]
        .map(|row| format!("{} --kernel {row}", SAMPLES[4]));
    for line in SAMPLES.into_iter().chain(sharing.iter().chain(&arrangements).map(String::as_str)) {
        scratch
            .run(format!("{line} -e --kernel-dir kernels/{}", name(line)))
            .code(1)
            .says("elements are wrong");
    }
}

#[test]
fn tools_write_nothing_that_is_wrong() {
    let scratch = Scratch::with_files();
    silence_everything(&scratch);
    for line in TOOLS {
        scratch.run(format!("{line} -e --kernel-dir kernels/{}", name(line))).code(1);
        assert_eq!(scratch.read("out.npy"), b"old");
    }
    // Even without -e.
    scratch
        .run(format!("{} --kernel-dir kernels/aes_encrypt", TOOLS[0]))
        .code(1)
        .says("known-answer test");
    assert_eq!(scratch.read("out.npy"), b"old");
}

#[test]
fn run_all_fails_every_broken_sample_and_goes_on() {
    let scratch = Scratch::new();
    silence_everything(&scratch);
    scratch.write_small_samples();
    let run = scratch.run("xtask run-all --bin-dir . -- -i 1 --kernel-dir kernels");
    run.code(1).says("0 passed, 6 failed, 0 skipped");
}
