//! What the user is told about one file.

use std::collections::{BTreeSet, HashSet};

/// Collects what an output lacks or has changed, compared with its input.
#[derive(Debug, Default)]
pub struct Warnings {
    sentences: Vec<String>,
    /// The parts of the input that the output will not have.
    left_out: BTreeSet<String>,
}

impl Warnings {
    /// Adds a sentence, with no capital and no full stop.
    pub fn push(&mut self, sentence: impl Into<String>) {
        self.sentences.push(sentence.into());
    }

    /// Names a part of the input that the output will not have. `part` follows the word "its".
    pub fn leave_out(&mut self, part: impl Into<String>) {
        self.left_out.insert(part.into());
    }

    /// Names the `len` bytes that follow a file's end, if any do.
    pub(crate) fn leave_out_trailer(&mut self, len: usize) {
        if len > 0 {
            self.leave_out(format!("{len} bytes after the image's end"));
        }
    }

    /// Returns each distinct warning once, since the pages of a stack mostly produce the same ones.
    pub fn into_sentences(mut self) -> Vec<String> {
        if !self.left_out.is_empty() {
            let parts = Vec::from_iter(self.left_out).join("; ");
            self.sentences.push(format!("the output is without its {parts}"));
        }
        let mut seen = HashSet::new();
        self.sentences.retain(|sentence| seen.insert(sentence.clone()));
        self.sentences
    }
}
