//! `testing::sanitize` and `testing::explain`.

use std::process::ExitCode;

use sdk_common::{Compiler, Options, Report, Result, Sources, memory, testing};
use structopt::StructOpt;

const KERNELS: Sources = &[(
    "a.cl",
    "kernel void adjacent(global uint *x) { x[get_global_id(0)] = 1; }
    kernel void strided(global uint *x) { x[8 * get_global_id(0)] = 1; }
    kernel void beyond(global uint *x) { x[256] = 1; }
    kernel void swapping(volatile global uint *x) { uint old = *x;
        atomic_cmpxchg(x, old, old + 1); }
    kernel void atomic(volatile global uint *x) { atomic_cmpxchg(x, atomic_add(x, 0), 1); }",
)];

/// Launches one warp, and does not wait for it.
fn launch(name: &str) -> Result<()> {
    let queue = sdk_common::default_device()?.open()?;
    let program = Compiler::new(KERNELS).build_for(&queue, "a.cl", "")?;
    let buffer = memory::upload(&queue, &[0_u32; 256])?;
    let kernel = sdk_common::kernel(&program, name, &queue).arg(&buffer).build()?;
    // SAFETY: this runs only on the simulator, which does not carry out an invalid access.
    unsafe { sdk_common::launch(&kernel, [32], [32]) }.map(drop)
}

#[test]
fn one_test_may_make_several_calls() {
    let [adjacent] = &testing::explain(|| launch("adjacent"))[..] else { panic!("not one access") };
    assert_eq!((adjacent.line, adjacent.cost, adjacent.is_wasteful()), (1, 4.0, false));
    testing::sanitize(|| launch("atomic"));
    let strided = &testing::explain(|| launch("strided"))[0];
    assert!(
        strided.to_string().starts_with("a.cl:2 is uncoalesced: each store takes 32.0 sectors")
    );
}

#[test]
#[should_panic = "a.cl:3: invalid write of size 4"]
fn a_finding_is_named_even_if_the_body_then_panics() {
    testing::sanitize(|| launch("beyond").map(|()| panic!("a wrong result")));
}

#[test]
#[should_panic = "For an atomic read, use `atomic_add(pointer, 0)`"]
fn a_plain_read_before_an_atomic_gets_advice() {
    testing::sanitize(|| launch("swapping"));
}

#[test]
#[should_panic = "the simulator has checked nothing"]
fn a_body_that_launches_nothing_does_not_pass() {
    testing::sanitize(|| Ok(()));
}

#[test]
#[should_panic = "the program has"]
fn an_error_of_the_body_fails_the_test() {
    testing::sanitize(|| launch("adjacent").and(launch("missing")));
}

#[test]
fn a_report_by_itself_refuses_to_sanitize() {
    let options = Options::from_iter(["demo", "--sanitize"]);
    assert_eq!(Report::run("demo", &options, |_| panic!("it must not run")), ExitCode::from(2));
}
