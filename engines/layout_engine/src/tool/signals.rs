//! Deferring termination signals until a short operation has finished.

use std::sync::atomic::{AtomicI32, Ordering};

#[cfg(unix)]
const SIGNALS: [i32; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
#[cfg(not(unix))]
const SIGNALS: [i32; 2] = [libc::SIGINT, libc::SIGTERM];

/// The signal that came during the work, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);

extern "C" fn remember(signal: i32) {
    PENDING.store(signal, Ordering::SeqCst);
}

/// Calls `work`. A signal that asks the program to end takes effect only after that call. Blocking
/// the signals would not do, since they would go to one of the driver's threads.
pub fn held_off<T>(work: impl FnOnce() -> T) -> T {
    let handler = remember as extern "C" fn(i32) as libc::sighandler_t;
    // SAFETY: the handler only stores a number, which is safe in a signal.
    let earlier = SIGNALS.map(|signal| (signal, unsafe { libc::signal(signal, handler) }));
    let outcome = work();
    for (signal, handler) in earlier {
        // SAFETY: this is the handler that the same call gave us.
        unsafe { libc::signal(signal, handler) };
    }
    if let signal @ 1.. = PENDING.swap(0, Ordering::SeqCst) {
        // SAFETY: raising a signal has no requirements.
        unsafe { libc::raise(signal) };
    }
    outcome
}
