//! Naming the kernel after a crash, on Linux.
//!
//! On a CPU device a kernel runs inside the program, so a wrong index crashes the program itself. A
//! signal handler cannot report every such crash: LLVM replaces it, and a driver's thread whose stack
//! has overflowed cannot run it. So the program forks, and the parent only waits for the child.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::{fs, mem, ptr};

/// The signals of a crash, with their names. An allocator aborts if a kernel has corrupted its metadata.
const CRASHES: [(i32, &str); 5] = [
    (libc::SIGSEGV, "SIGSEGV"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGABRT, "SIGABRT"),
];

/// The signals that the parent passes on to the child.
const PASSED_ON: [i32; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

/// Memory that both processes see.
struct Shared {
    has_faulted: AtomicBool,
    /// What to say after a crash, up to a zero byte.
    suspect: [AtomicU8; 1024],
}

static SHARED: OnceLock<&Shared> = OnceLock::new();
static RUSTS_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

/// Sets the sentences that will follow the message of a crash.
pub(super) fn set_suspect(text: &str) {
    let places = SHARED.get().into_iter().flat_map(|shared| &shared.suspect);
    places.zip(text.bytes().chain([0])).for_each(|(place, byte)| place.store(byte, Relaxed));
}

/// Forks, and returns in the child. The parent ends as the child does. A program that has other
/// threads cannot be forked, and one under a debugger should not be, so those go on unwatched.
pub(super) fn continue_in_child() {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    if !status.contains("\nThreads:\t1\n")
        || !status.contains("\nTracerPid:\t0\n")
        || io::stdout().flush().is_err()
    {
        return;
    }
    // SAFETY: the process has one thread, so the child may do anything. The mapping is zeroed, which
    // is a valid `Shared`, and is never unmapped. The C structs may be all zeros.
    unsafe {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        let memory = libc::mmap(ptr::null_mut(), size_of::<Shared>(), access, flags, -1, 0);
        if memory == libc::MAP_FAILED {
            return;
        }
        let shared = SHARED.get_or_init(|| &*memory.cast());
        let [mut awaited, mut unblocked]: [libc::sigset_t; 2] = mem::zeroed();
        PASSED_ON
            .iter()
            .chain(&[libc::SIGCHLD])
            .for_each(|&signal| _ = libc::sigaddset(&mut awaited, signal));
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut unblocked);
        let (parent, child) = (libc::getpid(), libc::fork());
        if child > 0 {
            wait_for(child, &awaited, shared);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &unblocked, ptr::null_mut());
        // Nothing can pass SIGKILL on, so the child asks for it when its parent ends.
        if child == 0
            && (libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) != 0
                || libc::getppid() != parent)
        {
            libc::_exit(1);
        }
        let [mut ours, mut rusts]: [libc::sigaction; 2] = mem::zeroed();
        (ours.sa_sigaction, ours.sa_flags) =
            (note_fault as extern "C" fn(i32) as usize, libc::SA_ONSTACK);
        libc::sigaction(libc::SIGSEGV, &ours, &mut rusts);
        RUSTS_HANDLER.get_or_init(|| rusts);
    }
}

/// Rust's handler turns the fault of a stack overflow on the host into an abort. This handler runs
/// before it, so that the parent can tell that abort from an allocator's.
extern "C" fn note_fault(signal: i32) {
    if let Some((shared, rusts)) = SHARED.get().zip(RUSTS_HANDLER.get()) {
        shared.has_faulted.store(true, Relaxed);
        // SAFETY: this action came from the same call, which is safe in a handler. When this handler
        // returns, the fault happens again.
        unsafe { libc::sigaction(signal, rusts, ptr::null_mut()) };
    }
}

fn wait_for(child: libc::pid_t, awaited: &libc::sigset_t, shared: &Shared) -> ! {
    // SAFETY: these calls get valid pointers, to C structs that may be all zeros.
    unsafe {
        let (mut status, mut received): (i32, libc::siginfo_t) = mem::zeroed();
        while libc::waitpid(child, &mut status, libc::WNOHANG) == 0 {
            let signal = libc::sigwaitinfo(awaited, &mut received);
            // A terminal sends Ctrl-C to the child too.
            if PASSED_ON.contains(&signal)
                && (received.si_code != libc::SI_KERNEL || signal == libc::SIGHUP)
            {
                libc::kill(child, signal);
            }
        }
        if libc::WIFSIGNALED(status) {
            let signal = libc::WTERMSIG(status);
            report(signal, shared);
            // The parent ends by the same signal, but leaves the core dump to the child.
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            libc::signal(signal, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_UNBLOCK, awaited, ptr::null_mut());
            libc::raise(signal);
            libc::_exit(128 + signal);
        }
        libc::_exit(libc::WEXITSTATUS(status))
    }
}

fn report(signal: i32, shared: &Shared) {
    let is_host_overflow = signal == libc::SIGABRT && shared.has_faulted.load(Relaxed);
    let bytes = shared.suspect.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0);
    let suspect = String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned();
    let crash = CRASHES.iter().find(|(number, _)| *number == signal);
    if let Some((_, name)) = crash.filter(|_| !is_host_overflow && !suspect.is_empty()) {
        let stack = "On a CPU, large private arrays can also overflow a thread's stack; try a smaller work-group.";
        let stack = if signal == libc::SIGSEGV { stack } else { "" };
        let _ = writeln!(
            io::stderr(),
            "{}",
            format!("error: the program crashed with {name}. {suspect}\n{stack}").trim_end()
        );
    }
}
