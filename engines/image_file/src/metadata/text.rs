//! Telling plain text from data that could be a picture.

use std::ops::Range;

use crate::warnings::Warnings;

/// No recognisable picture fits in fewer bytes, or in fewer characters of base64 or hex.
pub const SMALLEST_PICTURE: usize = 256;

/// The shortest line of encoded data. Encoders break their lines at 60 characters or more, and a
/// UUID has 36.
const SHORTEST_LINE: usize = 40;

/// The most characters between two lines of encoded data, besides white space. XML writes a line
/// break as `&#xA;`, and JSON as `\n`.
const LONGEST_BREAK: usize = 8;

/// Whether `bytes`, which the file declares to be text, can be text in some encoding.
pub fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| !matches!(byte, 1..=8 | 11 | 14..=26 | 28..=31))
}

/// Whether `bytes`, which have no declared type, are clearly text.
pub fn is_plain_text(bytes: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(bytes).map(|text| text.trim_end_matches('\0')) else {
        return false;
    };
    is_text(bytes) && text.len() > 4 && 4 * text.matches('\0').count() < text.len()
}

/// Returns `text` without its long runs of base64 or hex. `name` says whose text it is.
pub fn without_encoded_data(text: &[u8], name: &str, warnings: &mut Warnings) -> Vec<u8> {
    let is_encoded = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
    let words = text.chunk_by(|a, b| is_encoded(a) == is_encoded(b)).scan(0, |end, word| {
        *end += word.len();
        Some((*end - word.len()..*end, is_encoded(&word[0])))
    });
    let is_long =
        |(word, is_encoded): &(Range<usize>, bool)| *is_encoded && word.len() >= SHORTEST_LINE;
    let lines = Vec::from_iter(words.filter(is_long).map(|(word, _)| word));
    let are_joined = |a: &Range<usize>, b: &Range<usize>| {
        text[a.end..b.start]
            .iter()
            .filter(|byte| !byte.is_ascii_whitespace())
            .nth(LONGEST_BREAK)
            .is_none()
    };

    // Whatever lies between the lines stays, so that XML and JSON remain well-formed.
    let (mut kept, mut done) = (Vec::new(), 0);
    for run in lines.chunk_by(are_joined) {
        if run.iter().map(Range::len).sum::<usize>() >= SMALLEST_PICTURE {
            warnings.leave_out(format!("encoded data in the {name}"));
            for line in run {
                kept.extend(&text[done..line.start]);
                done = line.end;
            }
        }
    }
    kept.extend(&text[done..]);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(text: &str) -> String {
        String::from_utf8(without_encoded_data(text.as_bytes(), "", &mut Warnings::default()))
            .unwrap()
    }

    #[test]
    fn encoded_data_goes_however_its_lines_are_broken() {
        let line = "9j/4AAQSkZJRgABAgEASABIAAD+7QAsUGhvdG9zaG9wIDMuMAA4QklNA0AAAAAABAASAAAAAEA";
        for gap in ["", "\n", "\r\n      ", "&#xA;", "&#10;", "\\n"] {
            let text = cleaned(&format!("<a>{}</a>", [line; 5].join(gap)));
            assert!(
                text.starts_with("<a>") && text.ends_with("</a>") && !text.contains("AAQ"),
                "{text}"
            );
        }
    }

    #[test]
    fn prose_identifiers_and_a_digest_stay() {
        let text = "\"123e4567-e89b-12d3-a456-426614174000\",word\n".repeat(40) + &"ab".repeat(64);
        assert_eq!(cleaned(&text), text);
    }
}
