//! Running part of an ordinary `#[test]` under the simulator Oclgrind.
//!
//! ```no_run
//! # fn step() -> sdk_common::Result<()> { Ok(()) }
//! use sdk_common::testing;
//!
//! testing::sanitize(step);
//! for access in testing::explain(step) {
//!     assert!(!access.is_wasteful(), "{access}");
//! }
//! ```
//!
//! Each call starts the test's executable again under Oclgrind, and there runs the same test up to that
//! call. So the body must make its own device, program and buffers, and what it changes is not seen by
//! the rest of the test. The simulator is slow, so keep to a few thousand work-items.

use std::cell::RefCell;
use std::fs::{self, File};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::{process, thread};

use crate::error::{Error, Result};
pub use crate::harness::simulator::accesses::Access;
use crate::harness::simulator::relaunch::Simulation;
use crate::harness::simulator::{Checks, inside};
use crate::harness::{running, trace};

/// The files, beside the log, with the results of the test's earlier calls and with the body's error.
const EARLIER: &str = "earlier";
const OUTCOME: &str = "outcome";

thread_local! {
    /// The result of each call that this test has made.
    static RESULTS: RefCell<Vec<Vec<Access>>> = RefCell::default();
}

/// Runs `body` under the simulator's checks for data races, accesses out of bounds, uninitialised
/// values, barriers that only some of a group reach, and misuse of the API.
///
/// # Panics
///
/// With each finding's file and line. Also if `body` fails or launches no kernel, or Oclgrind is missing.
#[track_caller]
pub fn sanitize(body: impl FnOnce() -> Result<()>) {
    simulate(Checks { explain: false, sanitize: true, uninitialised: true }, body);
}

/// Runs `body` under the simulator, and returns what each kernel line's accesses cost, the worst first.
///
/// # Panics
///
/// If `body` fails or makes no access that is counted, or Oclgrind or its headers are missing.
#[track_caller]
#[must_use]
pub fn explain(body: impl FnOnce() -> Result<()>) -> Vec<Access> {
    let accesses = simulate(Checks { explain: true, sanitize: false, uninitialised: false }, body);
    assert!(!accesses.is_empty(), "no access to global or local memory was counted");
    accesses
}

#[track_caller]
fn simulate(checks: Checks, body: impl FnOnce() -> Result<()>) -> Vec<Access> {
    let result = match inside::folder() {
        Some(folder) => Ok(run_body(checks, folder, body)),
        None => run_test_again(checks),
    };
    match result {
        Ok(accesses) => {
            RESULTS.with_borrow_mut(|results| results.push(accesses.clone()));
            accesses
        }
        Err(error @ Error::Unavailable(_)) => panic!("skipped: {error}"),
        Err(error) => panic!("{error}"),
    }
}

fn run_test_again(checks: Checks) -> Result<Vec<Access>> {
    // Rust names the thread of each test after that test.
    let test = thread::current().name().filter(|name| *name != "main").map(String::from);
    let test = test.ok_or(Error::Input("call this on the thread of a `#[test]`".into()))?;
    let mut simulation = Simulation::new(checks)?;
    let [earlier, outcome, stdout] =
        [EARLIER, OUTCOME, "stdout"].map(|name| simulation.folder().join(name));
    let failed = || Error::io("write a temporary file");
    fs::write(earlier, RESULTS.with_borrow(|results| serde_json::json!(results).to_string()))
        .map_err(failed())?;
    simulation.command.args([&test, "--exact", "--nocapture", "--include-ignored"]);
    simulation.command.stdout(File::create(&stdout).map_err(failed())?);
    let (_, log) = simulation.run(|line| eprintln!("{line}"), || false)?;
    print!("{}", String::from_utf8_lossy(&fs::read(stdout).unwrap_or_default()));

    let outcome = match fs::read_to_string(outcome) {
        Ok(error) if error.is_empty() => Ok(()),
        Ok(error) => Err(Error::Wrong(error)),
        Err(_) => Err(Error::Wrong(format!(
            "under the simulator, the test {test} did not reach this call"
        ))),
    };
    log.verdict(checks, outcome)?.iter().for_each(|sentence| println!("{sentence}"));
    Ok(log.accesses(|_| true))
}

/// In the simulated process. An earlier call only repeats its result, and the latest ends the process.
fn run_body(checks: Checks, folder: &Path, body: impl FnOnce() -> Result<()>) -> Vec<Access> {
    let earlier = fs::read(folder.join(EARLIER)).unwrap_or_default();
    let earlier: Vec<Vec<Access>> = serde_json::from_slice(&earlier).unwrap_or_default();
    if let Some(result) = earlier.into_iter().nth(RESULTS.with_borrow(Vec::len)) {
        return result;
    }
    trace::observe();
    let run = AssertUnwindSafe(|| inside::begin(checks).and_then(|()| running::watch(false, body)));
    let outcome =
        panic::catch_unwind(run).unwrap_or(Err(Error::Wrong("the body has panicked".into())));
    let _ = fs::write(
        folder.join(OUTCOME),
        outcome.err().map(|error| format!("error: {error}")).unwrap_or_default(),
    );
    process::exit(0)
}
