//! This process's command line and version, for reports and for running it again.

use std::ffi::OsString;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

/// The hidden option with which a program starts itself again under the simulator.
pub(crate) const SIMULATION_OPTION: &str = "--simulation-folder=";

/// Whether this program has called [`default_size`], and so uses a smaller size when simulated.
pub(crate) static HAS_SMALL_SIZE: AtomicBool = AtomicBool::new(false);

/// The default of a size: `usual`, or `small` under `--explain` and `--sanitize`, whose simulator is
/// thousands of times slower than a device. A few thousand work-items in all are about right.
pub fn default_size<T>(usual: T, small: T) -> T {
    HAS_SMALL_SIZE.store(true, Ordering::Relaxed);
    // Defaults are needed to parse the command line, so this cannot wait for the parsed options.
    if std::env::args_os().any(|arg| is_simulation_option(&arg)) { small } else { usual }
}

pub(crate) fn is_simulation_option(arg: &OsString) -> bool {
    arg.as_encoded_bytes().starts_with(SIMULATION_OPTION.as_bytes())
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
