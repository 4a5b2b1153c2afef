//! Ending tidily on Ctrl-C or `kill`: the running sample is stopped, and scratch files are removed.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use signal_hook::consts::TERM_SIGNALS;

/// The number of the signal that has come, or 0.
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on a signal only makes [`check`] fail, so the caller must check often.
pub fn defer() -> Result<()> {
    let signals = TERM_SIGNALS.iter().copied();
    #[cfg(unix)]
    let signals = signals.chain((!is_under_nohup()).then_some(signal_hook::consts::SIGHUP));
    for signal in signals {
        signal_hook::flag::register_usize(signal, Arc::clone(&RECEIVED), signal as usize)?;
    }
    Ok(())
}

/// Whether `SIGHUP` is ignored, as under `nohup`, so that a long soak survives a closed terminal.
#[cfg(unix)]
fn is_under_nohup() -> bool {
    // SAFETY: a `sigaction` may be all zeros, and with no new action the call only reads the old.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// Fails once a signal has come. Returning that error drops the scratch folders on the way out.
pub fn check() -> Result<()> {
    ensure!(RECEIVED.load(Ordering::Relaxed) == 0, "stopped by a signal");
    Ok(())
}

/// Raises the deferred signal again, if one has come, so that a shell sees the true cause.
pub fn reraise() {
    if let signal @ 1.. = RECEIVED.load(Ordering::Relaxed) {
        let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
    }
}
