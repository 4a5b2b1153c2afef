//! Reading users' text files, and writing files so that they appear whole or not at all.

mod access;
mod claims;
mod output;
mod paths;

pub(crate) use claims::Claims;
pub use claims::{Use, is_same};
pub use output::{Output, write};
pub(crate) use paths::{by_level, cache_folder};
pub use paths::{is_stdout, open, read_text};
