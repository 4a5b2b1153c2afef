//! These run the real kernel: on a device, and on the simulator Oclgrind.

use sdk_common::{Compiler, Result, SharedStruct, default_device, testing};

use crate::simulation::Point;
use crate::{KERNELS, Physics, Real, Simulation, cluster, csv_file};

/// Makes two steps of `count` bodies, and compares each with the host's.
fn two_steps<R: Real>(count: usize, tile: usize) -> Result<()> {
    let (device, physics) = (default_device()?, Physics { time_step: 0.01, softening: 0.05 });
    let (compiler, [tile]) = (Compiler::new(KERNELS), device.limits.fit_group([tile]));
    let mut simulation =
        Simulation::<R>::new(&compiler, &device.open()?, &cluster(count), physics, tile)?;
    simulation.checked_step().and_then(|_| simulation.checked_step()).map(drop)
}

/// The simulator comes first. It names a race or a bad index, which on a CPU device could crash the tests.
#[test]
fn steps_are_right() -> Result<()> {
    // With 40 bodies, the loop over the tiles repeats, and the last group has spare work-items.
    testing::sanitize(|| two_steps::<f32>(40, 16));
    [1, 64, 333].into_iter().try_for_each(|count| two_steps::<f32>(count, 64))?;
    // A device without doubles must refuse them.
    assert_eq!(two_steps::<f64>(333, 16).is_ok(), default_device()?.has_doubles());
    Ok(())
}

#[test]
fn global_memory_is_coalesced() {
    for access in testing::explain(|| two_steps::<f32>(64, 32)) {
        assert!(access.space == "local" || !access.is_wasteful(), "{access}");
    }
}

/// Keeps `kernels/Point.h` up to date. Only an editor reads that file.
#[test]
fn save_the_header() -> Result<()> {
    <Point>::save_header("kernels")
}

#[test]
fn a_file_is_read_back_and_a_bad_line_is_named() {
    let mut file = Vec::new();
    csv_file::write(&mut file, &cluster(2)).unwrap();
    let text = String::from_utf8(file).unwrap().replace('\n', "\r\n");
    assert_eq!(csv_file::parse(&text), Ok(cluster(2)));
    let refusal = csv_file::parse(&format!("{text}\r\n1,2,3,4,five,6,7")).unwrap_err();
    assert!(refusal.starts_with("line 5: vy is \"five\""), "{refusal}");
}
