//! The program as a user runs it.

use std::process::Command;
use std::{fs, path::Path};

#[test]
fn two_bodies_fall_towards_each_other() {
    let [input, output] =
        ["in.csv", "out.csv"].map(|name| Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
    fs::write(&input, "x,y,z,vx,vy,vz,mass\n0,0,0,0,0,0,1\n2,0,0,0,0,0,4\n").unwrap();
    let mut program = Command::new(env!("CARGO_BIN_EXE_nbody"));
    program.args(["-e", "--steps", "1", "--time-step", "1", "--softening", "1e-6"]);
    assert!(program.arg(&input).arg("-o").arg(&output).status().unwrap().success());
    // Each acceleration is the other body's mass divided by the square of the distance.
    let bodies = nbody::csv_file::parse(&fs::read_to_string(output).unwrap()).unwrap();
    assert!((bodies[0].position[0] - 1.0).abs() + (bodies[1].position[0] - 1.75).abs() < 1e-5);
}
