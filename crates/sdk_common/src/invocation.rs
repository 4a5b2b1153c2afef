//! What this process was started as, for reports and for running it again.

use std::ffi::OsString;
use std::sync::OnceLock;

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
