//! Telling `--timing`, `--trace` and the crash reporter about each command.
//!
//! As with a logger, the process has one observer, which the harness installs. Without an observer
//! these calls do nothing, so a library can always make them.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use ocl::{Event, Program, Queue};

/// The names of this crate's own kernels start with this, and reports leave them out.
pub(crate) const OWN_KERNELS: &str = "sdk_common_";

/// Something that has just happened, or for `Launching`, is about to.
pub(crate) enum Notice<'a> {
    /// A queue was made, on the device of this name.
    Queue(&'a Queue, &'a str),
    /// The name and the text of a kernel file or a header that has been read.
    File(&'a str, &'a str),
    /// A program was built, in this time.
    Built(&'a Program, Duration),
    Launching(&'a str),
    Kernel(Cow<'static, str>, &'a Event),
    Transfer(&'static str, &'a Event),
}

/// Whether the observer reads each command's timestamps.
pub(crate) static NEEDS_TIMESTAMPS: AtomicBool = AtomicBool::new(false);

pub(crate) static OBSERVER: OnceLock<fn(Notice)> = OnceLock::new();

pub(crate) fn notify(notice: Notice) {
    if let Some(observer) = OBSERVER.get() {
        observer(notice);
    }
}

/// Records a kernel that has just been enqueued.
pub fn kernel(name: &'static str, event: &Event) {
    notify(Notice::Kernel(name.into(), event));
}

/// Whether `--timing` or `--trace` was given, so that every command should have an event.
pub fn needs_events() -> bool {
    NEEDS_TIMESTAMPS.load(std::sync::atomic::Ordering::Relaxed)
}

/// Records a kernel that is about to be enqueued with no event, so that a crash can be attributed to it.
pub fn kernel_without_event(name: &str) {
    notify(Notice::Launching(name));
}

/// Records a transfer that has just been enqueued.
pub fn transfer(name: &'static str, event: &Event) {
    notify(Notice::Transfer(name, event));
}
