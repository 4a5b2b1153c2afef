//! Tracks which kernels are running, so that a message about a crash or a long wait can name them.
//!
//! Nothing is recorded outside [`watch`], so a program that uses only the library has no overhead.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use ocl::Event;
use ocl::core::{CommandExecutionStatus, Status, event_status};

use crate::error::{Error, Result};
use crate::harness::simulator::inside;

/// If a launch takes longer than this, a message names its kernel, once.
const LONG: Duration = Duration::from_secs(10);

static IS_WATCHED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
struct Launches {
    /// The launches that were not yet seen to be complete, the oldest first.
    pending: VecDeque<(Cow<'static, str>, Event)>,
    /// How many launches came before those.
    completed: usize,
    /// The kernels that have been launched since none was pending.
    latest: Vec<Cow<'static, str>>,
}

impl Launches {
    /// Two sentences for a crash or a lost device, unless no kernel has been launched.
    fn suspect(&self) -> Option<String> {
        let were = if self.latest.len() == 1 { "kernel was" } else { "kernels were" };
        let advice = "A wrong index is the usual cause; run with --sanitize to find it.";
        self.latest
            .first()
            .map(|_| format!("The latest {were} {}. {advice}", self.latest.join(", ")))
    }
}

fn launches() -> MutexGuard<'static, Launches> {
    static LAUNCHES: Mutex<Launches> =
        Mutex::new(Launches { pending: VecDeque::new(), completed: 0, latest: Vec::new() });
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
    if launches.pending.is_empty() {
        launches.latest.retain(|latest| *latest == name);
    }
    if !launches.latest.contains(&name) {
        launches.latest.push(name.clone());
        #[cfg(target_os = "linux")]
        super::crash::set_suspect(&launches.suspect().unwrap_or_default());
    }
    launches.pending.extend(event.map(|event| (name, event.clone())));
}

/// The oldest launch that is not complete: its number, and its kernel.
fn oldest() -> Option<(usize, String)> {
    let launches = launches();
    let (index, (name, _)) =
        launches.pending.iter().enumerate().find(|(_, (_, event))| !is_complete(event))?;
    Some((launches.completed + index, name.to_string()))
}

/// Adds the names of the latest kernels, if `error` is how drivers report a kernel's crash.
fn with_suspect(error: Error) -> Error {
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
    match launches().suspect().filter(|_| is_crash) {
        Some(suspect) => error.reworded(|message| format!("{message}\n{suspect}")),
        None => error,
    }
}

/// From here on, a crash of this process names the latest kernels. Call it before any OpenCL function.
pub(crate) fn report_crashes() {
    // A crash under Oclgrind is a crash of the simulator, and not of a kernel.
    #[cfg(target_os = "linux")]
    if inside::folder().is_none() {
        super::crash::continue_in_child();
    }
}

/// Calls `work`, while another thread looks out for long launches.
pub(crate) fn watch(is_quiet: bool, work: impl FnOnce() -> Result<()>) -> Result<()> {
    IS_WATCHED.store(true, Ordering::Relaxed);
    if !is_quiet {
        let _ = thread::Builder::new().spawn(look_out);
    }
    let outcome = work().map_err(with_suspect);
    IS_WATCHED.store(false, Ordering::Relaxed);
    let pending = std::mem::take(&mut *launches()).pending;
    // Oclgrind runs a launch only when something waits for it.
    for (_, event) in pending.iter().filter(|_| inside::folder().is_some() && outcome.is_ok()) {
        event.wait_for()?;
    }
    outcome
}

fn look_out() {
    let (mut waiting_for, mut since) = (None, Some(Instant::now()));
    while IS_WATCHED.load(Ordering::Relaxed) {
        thread::sleep(Duration::from_millis(200));
        let oldest = oldest();
        if oldest != waiting_for {
            (waiting_for, since) = (oldest, Some(Instant::now()));
        } else if let Some((_, name)) = &waiting_for
            && since.take_if(|since| since.elapsed() >= LONG).is_some()
        {
            let hint = match inside::folder() {
                Some(_) => "The simulator is slow, so give a small size.",
                None => "Its size may be too large, or a loop may never end.",
            };
            let _ = writeln!(
                io::stderr(),
                "Still waiting for the kernel {name}, after {LONG:?}. {hint}"
            );
        }
    }
}
