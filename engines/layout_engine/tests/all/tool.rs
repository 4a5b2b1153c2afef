//! `transpose` and `sweep`, end to end.

use std::fs;

use assert_cmd::Command;
use assert_cmd::assert::Assert;
use engine_common::npy::header;
use tempfile::TempDir;

fn run(folder: &TempDir, args: &str) -> Assert {
    let mut command = Command::new(env!("CARGO_BIN_EXE_layout_tool"));
    command.current_dir(folder).args(["--tuning", "none"]).args(args.split(' ')).assert()
}

/// Transposes a file in place, and returns what is there afterwards.
fn transpose(bytes: &[u8]) -> (Assert, Vec<u8>) {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a.npy"), bytes).unwrap();
    (run(&folder, "transpose -e a.npy a.npy"), fs::read(folder.path().join("a.npy")).unwrap())
}

/// An array whose elements are each one byte of `values`, repeated.
fn array(dtype: &str, shape: &[usize], values: &[u8]) -> Vec<u8> {
    let size = dtype[2..].parse().unwrap();
    header(dtype, shape)
        .into_iter()
        .chain(values.iter().flat_map(|&value| vec![value; size]))
        .collect()
}

#[test]
fn elements_of_each_size_keep_their_bits() {
    for dtype in ["|u1", ">i2", "<f4", "<c8"] {
        // 255 makes a NaN.
        let (run, result) = transpose(&array(dtype, &[2, 3], &[1, 2, 3, 4, 5, 255]));
        run.success();
        assert_eq!(result, array(dtype, &[3, 2], &[1, 4, 2, 5, 3, 255]));
    }
}

#[test]
fn fortran_order_and_empty_arrays() {
    let mut fortran = array("|u1", &[2, 3], &[1, 4, 2, 5, 3, 6]);
    let flag = fortran.windows(5).position(|window| window == b"False").unwrap();
    fortran[flag..flag + 5].copy_from_slice(b" True");
    assert_eq!(transpose(&fortran).1, array("|u1", &[3, 2], &[1, 4, 2, 5, 3, 6]));
    assert_eq!(transpose(&array("<f4", &[0, 7], &[])).1, array("<f4", &[7, 0], &[]));
}

#[test]
fn anything_else_is_named_and_left_alone() {
    for (bytes, cause) in [
        (array("<c16", &[1, 1], &[1]), "16 bytes an element"),
        (array("<f4", &[1, 1, 1], &[1]), "3 dimensions"),
        (array("<f4", &[2, 2], &[1]), "truncated"),
        (b"1,2,3\n4,5,6\n".to_vec(), "not a .npy file"),
    ] {
        let (run, result) = transpose(&bytes);
        assert!(
            String::from_utf8_lossy(&run.code(2).get_output().stderr).contains(cause),
            "{cause}"
        );
        assert_eq!(result, bytes);
    }
}

#[test]
fn the_sweep_draws_each_kernel() {
    let folder = TempDir::new().unwrap();
    run(&folder, "sweep -e --total 3 --kernel cpu --plot chart.svg").success();
    let svg = fs::read_to_string(folder.path().join("chart.svg")).unwrap();
    assert!(["copy", "AoS, cpu kernel", "SoA, cpu kernel"].iter().all(|label| svg.contains(label)));
}

#[test]
fn a_sweep_that_touches_few_fields_judges_each_size() {
    let run = run(&TempDir::new().unwrap(), "sweep -e --total 16 --touch 8 --kernel cpu").success();
    let table = String::from_utf8_lossy(&run.get_output().stdout);
    assert!(table.contains("Reading 8 of 16 apples") && table.contains("aos-to-soa"), "{table}");
}
