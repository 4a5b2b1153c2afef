//! Keeping keys out of error messages. One typed in the wrong place becomes a file name or an
//! option's value, which the message would repeat.

/// Shorter runs of hex digits occur in ordinary words and numbers.
const SHORTEST_HIDDEN: usize = 16;

/// `message`, with each long run of hex digits replaced.
pub fn hide_keys(message: &str) -> String {
    let same_kind = |a: &u8, b: &u8| a.is_ascii_hexdigit() == b.is_ascii_hexdigit();
    let mut redacted = String::new();
    for run in message.as_bytes().chunk_by(same_kind) {
        if run.len() >= SHORTEST_HIDDEN && run[0].is_ascii_hexdigit() {
            redacted += "<hex digits>";
        } else {
            redacted += &String::from_utf8_lossy(run);
        }
    }
    redacted
}
