//! Putting text into HTML and XML.

/// Escapes `text` for an element or a double-quoted attribute. XML forbids most control characters.
pub fn escape(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
