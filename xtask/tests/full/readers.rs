//! Other programs read the TIFFs that `convolution apply` writes. Debian has them in `libij-java`,
//! `default-jdk-headless`, `libtiff-tools` and `gdal-bin`.

use crate::support::Scratch;

const IMAGEJ: &str = "java -Djava.awt.headless=true -cp /usr/share/java/ij.jar \"$ROOT/xtask/tests/full/SumPixels.java\"";

/// Prints the sum of the little-endian floats on its input.
const SUM: &str = "od -An -v -w4 -tf4 | awk '{ sum += $1 } END { printf \"%.0f\\n\", sum }'";

#[test]
fn imagej_libtiff_and_gdal_read_what_is_written() {
    let scratch = Scratch::new();
    let apply = "convolution --device cpu apply --filter box:1";
    scratch.run("cp \"$ROOT\"/engines/convolution_engine/tests/data/* .").code(0);
    scratch.run("gdal_translate -q -b 1 -outsize 700 600 noise.png grey.png").code(0);
    for input in ["noise.png", "grey.png", "turned.jpg", "float.tif", "lossy.tif"] {
        for (depth, scale) in [("8", 1), ("16", 257), ("f32", 1)] {
            let case = format!("{input} at depth {depth}");
            scratch.run(format!("{apply} {input} out.tif --depth {depth}")).code(0);
            assert_eq!(scratch.run("tiffinfo -D out.tif").code(0).stderr, "", "{case}");
            scratch.run("tiffcp -c none out.tif plain.tif").code(0);

            // The array's header has 128 bytes.
            let sum_of = |file: &str| {
                let line = format!("{apply} -q {file} out.npy && tail -c +129 out.npy | {SUM}");
                scratch.run(line).code(0).stdout.trim().parse::<f64>().unwrap()
            };
            let expected = sum_of("out.tif");
            assert!(input == "float.tif" || expected == sum_of(input) * f64::from(scale), "{case}");
            assert_eq!(sum_of("plain.tif"), expected, "libtiff, {case}");
            let gdal =
                format!("gdal_translate -q -ot Float32 -of ENVI out.tif raw && cat raw | {SUM}");
            // ImageJ has no colour pictures of floats.
            let imagej =
                (input != "noise.png" || depth != "f32").then(|| format!("{IMAGEJ} out.tif"));
            for line in imagej.into_iter().chain([gdal]) {
                let sum: f64 = scratch.run(&line).code(0).stdout.trim().parse().unwrap();
                assert!((sum - expected).abs() <= 1.0, "{line}, {case}: {sum} for {expected}");
            }
        }
    }
    scratch.run(format!("{apply} stack.tif out.tif && {IMAGEJ} out.tif")).code(0).says("648");
}
