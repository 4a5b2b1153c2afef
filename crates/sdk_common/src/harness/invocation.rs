//! This process's command line and version, for reports and for running it again.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use crate::error::Result;
use crate::harness::simulator::relaunch::Simulation;
use crate::harness::simulator::{Checks, inside};

/// The default of a size: `usual`, or `small` under `--explain` and `--sanitize`, whose simulator is
/// thousands of times slower than a device. A few thousand work-items in all are about right.
pub fn default_size<T>(usual: T, small: T) -> T {
    if inside::folder().is_some() { small } else { usual }
}

/// Runs this process's command line again under the simulator, with `options` after its own.
pub(crate) fn simulate(checks: Checks, options: &[&str]) -> Result<ExitCode> {
    let mut simulation = Simulation::new(checks)?;
    simulation.command.args(&args_with(options)[1..]);
    // A signal that ends the program first ends the simulator, and removes its files.
    let signals = catch_signals();
    let outcome =
        simulation.run(|line| _ = writeln!(io::stderr(), "{line}"), || SIGNAL.load(Relaxed) != 0);
    drop(simulation);
    // SAFETY: these calls restore the default actions, and then raise the signal that came, if any.
    unsafe {
        signals.into_iter().for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
        Some(SIGNAL.load(Relaxed)).filter(|&signal| signal != 0).map(|signal| libc::raise(signal));
    }
    Ok(outcome?.0.into())
}

static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// From now on, Ctrl-C and `kill` only set [`SIGNAL`], unless they already had another action. Returns
/// the signals that are caught.
fn catch_signals() -> Vec<i32> {
    extern "C" fn note(signal: i32) {
        SIGNAL.store(signal, Relaxed);
    }
    // SAFETY: the handler only stores a number, and the other action came from the same call.
    let catch = |&signal: &i32| unsafe {
        let earlier = libc::signal(signal, note as extern "C" fn(i32) as libc::sighandler_t);
        earlier == libc::SIG_DFL || libc::signal(signal, earlier) == libc::SIG_DFL
    };
    [libc::SIGINT, libc::SIGTERM].into_iter().filter(catch).collect()
}

/// The version of the program whose command line was parsed.
pub(crate) static VERSION: OnceLock<String> = OnceLock::new();

/// This process's command line, with `options` after its own. Of several `--seed`s, the last counts.
pub(crate) fn args_with(options: &[&str]) -> Vec<OsString> {
    let mut args: Vec<_> = wild::args_os().collect();
    let options: Vec<OsString> = options.iter().map(OsString::from).collect();
    let end = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
    if !args[..end].ends_with(&options) {
        args.splice(end..end, options);
    }
    args
}
