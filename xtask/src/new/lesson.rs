//! `new --lesson`: taking the engine out of a sample's files.

/// A source file or a manifest without the paragraphs that start with an `Engine:` comment. Such a
/// paragraph ends at an empty line, or where the block that holds it ends.
pub fn without_engine(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut kept, mut marked_indent) = (String::new(), None);
    for line in text.lines() {
        if ["// Engine:", "# Engine:"].iter().any(|mark| line.trim_start().starts_with(mark)) {
            marked_indent = Some(indent(line));
        }
        match marked_indent {
            Some(_) if line.trim().is_empty() => marked_indent = None,
            Some(marked) if indent(line) >= marked => {}
            _ => {
                marked_indent = None;
                kept.extend([line, "\n"]);
            }
        }
    }
    kept
}

/// A sample's README describes its engine last.
pub fn readme(whole: &str) -> &str {
    whole.split("\n## The engine").next().unwrap_or(whole)
}

#[test]
fn a_marked_paragraph_ends_at_an_empty_line_or_with_its_block() {
    let text = "a\n// Engine: one\nb {\n    c\n}\n\nd {\n    // Engine: two\n    e\n}\n";
    assert_eq!(without_engine(text), "a\nd {\n}\n");
}
