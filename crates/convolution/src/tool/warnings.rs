//! What a job has to tell its user about one file.

use std::collections::{BTreeSet, HashSet};

/// More bytes than this after a file's end could be a picture or a video.
const HARMLESS_TRAILER_BYTES: usize = 64;

#[derive(Default)]
pub struct Warnings {
    sentences: Vec<String>,
    /// The parts of the input that the output will not have.
    left_out: BTreeSet<String>,
    /// One of those parts that holds pixels or frames of its own.
    only_copy: Option<String>,
}

impl Warnings {
    pub fn push(&mut self, sentence: impl Into<String>) {
        self.sentences.push(sentence.into());
    }

    /// Names a part of the input that the output will not have. `part` follows the word "its".
    pub fn leave_out(&mut self, part: impl Into<String>) {
        self.left_out.insert(part.into());
    }

    /// Names a part that is left out, and whose pixels are nowhere else in the file.
    pub fn leave_out_pixels(&mut self, part: impl Into<String>) {
        let part = part.into();
        self.leave_out(&part);
        self.only_copy = Some(part);
    }

    /// Names the `len` bytes that follow a file's end, if any do. `start` is the first of them.
    pub fn leave_out_trailer(&mut self, start: &[u8], len: u64) {
        let part = format!("{len} bytes after the image's end");
        let content = start.iter().filter(|byte| !matches!(byte, 0 | 0xff)).count();
        if content > HARMLESS_TRAILER_BYTES || len > start.len() as u64 {
            self.leave_out_pixels(part + ", which may be a video or another picture");
        } else if len > 0 {
            self.leave_out(part);
        }
    }

    /// A part that would be gone for good if the output replaced the input.
    pub fn only_copy(&self) -> Option<&str> {
        self.only_copy.as_deref()
    }

    /// Each warning once, since the pages of a stack mostly say the same.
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
