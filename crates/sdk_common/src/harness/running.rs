//! Tracks which kernel is running, so that a message about a crash or a long wait can name it.
//!
//! Nothing is recorded until [`start`](crate::start) begins to watch, so a program that uses only
//! the library has no overhead.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use ocl::Event;
use ocl::core::{CommandExecutionStatus, event_status};

use ocl::core::Status;

use crate::error::Error;

/// If a launch takes longer than this, a message names its kernel, once.
const LONG: Duration = Duration::from_secs(10);

const ADVICE: &str = "A wrong index is the usual cause; run with --sanitize to find it.";

static IS_WATCHED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct Launches {
    /// The launches that were not yet seen to be complete, the oldest first.
    pending: VecDeque<(Cow<'static, str>, Event)>,
    /// How many launches came before those.
    completed: usize,
    latest: Option<Cow<'static, str>>,
}

fn launches() -> MutexGuard<'static, Launches> {
    static LAUNCHES: Mutex<Launches> =
        Mutex::new(Launches { pending: VecDeque::new(), completed: 0, latest: None });
    LAUNCHES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn is_complete(event: &Event) -> bool {
    event_status(event.as_core()).is_ok_and(|status| status == CommandExecutionStatus::Complete)
}

/// Records a kernel, and its event once it is enqueued. Some drivers run the kernel inside the
/// enqueue call, before there is an event.
pub(crate) fn record(name: Cow<'static, str>, event: Option<&Event>) {
    if !IS_WATCHED.load(Ordering::Relaxed) {
        return;
    }
    let mut launches = launches();
    while launches.pending.front().is_some_and(|(_, event)| is_complete(event)) {
        launches.pending.pop_front();
        launches.completed += 1;
    }
    launches.pending.extend(event.map(|event| (name.clone(), event.clone())));
    launches.latest = Some(name);
}

/// The oldest launch that is not complete: its number, and its kernel.
fn oldest() -> Option<(usize, String)> {
    let launches = launches();
    let (index, (name, _)) =
        launches.pending.iter().enumerate().find(|(_, (_, event))| !is_complete(event))?;
    Some((launches.completed + index, name.to_string()))
}

/// Adds the name of the kernel that was running, if `error` is how drivers report a kernel's crash.
pub(crate) fn with_suspect(error: Error) -> Error {
    use Status::*;
    let is_crash = matches!(
        error.status(),
        Some(
            CL_OUT_OF_RESOURCES
                | CL_INVALID_COMMAND_QUEUE
                | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
                | CL_NV_INVALID_MEM_ACCESS
        )
    );
    match suspect().filter(|_| is_crash) {
        Some(suspect) => error.reworded(|message| format!("{message}\n{suspect}")),
        None => error,
    }
}

/// Two sentences for a crash or a lost device, unless no kernel has been launched.
fn suspect() -> Option<String> {
    match oldest() {
        Some((_, name)) => Some(format!("The kernel {name} was running. {ADVICE}")),
        None => Some(format!("The latest kernel was {}. {ADVICE}", launches().latest.as_ref()?)),
    }
}

/// Calls `work`, while another thread looks out for long launches and for crashes.
pub(crate) fn watch<T>(is_quiet: bool, is_simulated: bool, work: impl FnOnce() -> T) -> T {
    IS_WATCHED.store(true, Ordering::Relaxed);
    // A crash under Oclgrind is a crash of the simulator, and not of a kernel.
    #[cfg(unix)]
    if !is_simulated {
        crash::catch();
    }
    let _ = thread::Builder::new().spawn(move || look_out(is_quiet, is_simulated));
    let outcome = work();
    IS_WATCHED.store(false, Ordering::Relaxed);
    *launches() = Launches::default();
    outcome
}

fn look_out(is_quiet: bool, is_simulated: bool) {
    let (mut waiting_for, mut since) = (None, Some(Instant::now()));
    while IS_WATCHED.load(Ordering::Relaxed) {
        thread::sleep(Duration::from_millis(200));
        #[cfg(unix)]
        crash::report(|| {
            let _ =
                suspect().map(|text| writeln!(io::stderr(), "error: the program crashed. {text}"));
        });
        let oldest = oldest();
        if oldest != waiting_for {
            (waiting_for, since) = (oldest, Some(Instant::now()));
        } else if let Some((_, name)) = waiting_for.as_ref().filter(|_| !is_quiet)
            && since.take_if(|since| since.elapsed() >= LONG).is_some()
        {
            let hint = match is_simulated {
                true => "The simulator is slow, so give a small size.",
                false => "Its size may be too large, or a loop may never end.",
            };
            let _ = writeln!(
                io::stderr(),
                "Still waiting for the kernel {name}, after {LONG:?}. {hint}"
            );
        }
    }
}

/// On a CPU device a kernel runs in this process, so an out-of-bounds index in the kernel causes a
/// segmentation fault here. Very few calls are safe in a signal handler, so the handler asks the
/// watching thread to write the message.
#[cfg(unix)]
mod crash {
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicU8, Ordering};
    use std::time::Duration;

    /// An allocator aborts when it finds that a kernel has corrupted the allocator's metadata.
    const SIGNALS: [i32; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT];

    const CRASHED: u8 = 1;
    const REPORTED: u8 = 2;
    static STATE: AtomicU8 = AtomicU8::new(0);

    static EARLIER_ACTIONS: OnceLock<[libc::sigaction; 4]> = OnceLock::new();

    pub fn catch() {
        // SAFETY: a `sigaction` may be all zeros, and the handler is safe to run in a signal.
        EARLIER_ACTIONS.get_or_init(|| unsafe {
            let [mut ours, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
            ours.sa_sigaction = handle as extern "C" fn(i32) as usize;
            ours.sa_flags = libc::SA_ONSTACK;
            SIGNALS.map(|signal| {
                libc::sigaction(signal, &ours, &mut earlier);
                earlier
            })
        });
    }

    /// Calls `write` if a handler is waiting for that.
    pub fn report(write: impl FnOnce()) {
        if STATE.load(Ordering::Acquire) == CRASHED {
            write();
            STATE.store(REPORTED, Ordering::Release);
        }
    }

    extern "C" fn handle(signal: i32) {
        STATE.fetch_max(CRASHED, Ordering::AcqRel);
        // The crash may have left a lock held that the message needs, so the wait has a time limit.
        for _ in (0..100).take_while(|_| STATE.load(Ordering::Acquire) != REPORTED) {
            std::thread::sleep(Duration::from_millis(10));
        }
        // When this handler returns, the fault happens again and goes to the previous handler.
        for (&own, earlier) in SIGNALS.iter().zip(EARLIER_ACTIONS.get().into_iter().flatten()) {
            // SAFETY: this is the action that the same call gave us. Both calls are safe in a signal.
            unsafe { libc::sigaction(own, earlier, std::ptr::null_mut()) };
        }
        // SAFETY: as above. A signal that was sent, and not caused by a fault, would not recur.
        unsafe { libc::raise(signal) };
    }
}
