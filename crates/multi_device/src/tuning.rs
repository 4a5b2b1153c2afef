//! Every launch shape and build option.

/// The work-items in a group, where the device allows that many.
pub const GROUP: usize = 64;

/// The pieces that a pipeline cuts its part into. With more, less of the first upload and of the
/// last download goes unhidden, but each kernel is shorter.
pub(crate) const PIECES: usize = 4;

pub(crate) fn build_options(rounds: u32) -> String {
    format!("-D ROUNDS={rounds}")
}
