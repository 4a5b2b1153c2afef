//! Keeping stdout for the JSON. A kernel's `printf` goes to the process's stdout too.

use std::io::{self, Write};
use std::sync::OnceLock;

/// A copy of the original stdout, once that has been diverted.
static ORIGINAL: OnceLock<libc::c_int> = OnceLock::new();

/// From now on, whatever is printed goes to stderr, except by [`write`].
pub(crate) fn divert() {
    // SAFETY: these calls only copy descriptors, and fail cleanly if one is closed.
    unsafe {
        let copy = libc::dup(1);
        if copy >= 0 && libc::dup2(2, 1) >= 0 {
            let _ = ORIGINAL.set(copy);
        }
    }
}

/// Writes to the original stdout.
pub(crate) fn write(text: &str) -> io::Result<()> {
    let Some(&original) = ORIGINAL.get() else {
        return io::stdout().write_all(text.as_bytes());
    };
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        // SAFETY: the pointer and the length are those of a slice.
        let written = unsafe { libc::write(original, rest.as_ptr().cast(), rest.len() as _) };
        rest = &rest[usize::try_from(written).map_err(|_| io::Error::last_os_error())?..];
    }
    Ok(())
}
