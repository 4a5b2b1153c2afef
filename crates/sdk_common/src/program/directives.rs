//! Finding a file's preprocessor directives, outside its comments.

/// One line of a file.
pub(super) struct Line<'a> {
    pub text: &'a str,
    /// The text with each comment replaced by a space, and trimmed.
    code: String,
    /// Whether the line before this one ends inside a comment, or with a backslash.
    is_continuation: bool,
    pub ends_in_comment: bool,
}

impl Line<'_> {
    /// For a directive, its word and the rest, such as `("ifdef", "FAST")`.
    pub fn directive(&self) -> Option<(&str, &str)> {
        let rest = self.code.strip_prefix('#').filter(|_| !self.is_continuation)?.trim_start();
        let (word, rest) =
            rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        Some((word, rest.trim()))
    }

    /// Whether the next line is part of this one, so that no directive can be put between them.
    pub fn continues(&self) -> bool {
        self.ends_in_comment || self.text.trim_end().ends_with('\\')
    }
}

pub(super) fn lines(text: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    for text in text.lines() {
        let mut in_comment = lines.last().is_some_and(|last| last.ends_in_comment);
        let (mut code, mut quote, mut rest) = (String::new(), None, text.chars().peekable());
        while let Some(character) = rest.next() {
            match (character, quote) {
                _ if in_comment => in_comment = character != '*' || rest.next_if_eq(&'/').is_none(),
                ('/', None) if rest.peek() == Some(&'/') => break,
                ('/', None) if rest.next_if_eq(&'*').is_some() => {
                    in_comment = true;
                    code.push(' ');
                }
                ('\\', Some(_)) => code.extend([character].into_iter().chain(rest.next())),
                ('"' | '\'', _) if quote.is_none_or(|quote| quote == character) => {
                    quote = quote.xor(Some(character));
                    code.push(character);
                }
                _ => code.push(character),
            }
        }
        let is_continuation = lines.last().is_some_and(Line::continues);
        let code = code.trim().into();
        lines.push(Line { text, code, is_continuation, ends_in_comment: in_comment });
    }
    lines
}

/// The macro of an include guard, if one `#ifndef` with its `#define` encloses all of the code.
pub(super) fn guard<'a>(lines: &'a [Line]) -> Option<&'a str> {
    let mut code = lines.iter().filter(|line| !line.code.is_empty());
    let (("ifndef", name), ("define", defined)) =
        (code.next()?.directive()?, code.next()?.directive()?)
    else {
        return None;
    };
    let mut depth = 1;
    let end = code.find(|line| {
        let word = line.directive().map_or("", |(word, _)| word);
        depth += i32::from(word.starts_with("if")) - i32::from(word == "endif");
        depth == 0 || depth == 1 && word.starts_with("el")
    });
    let is_whole = end.is_some() && depth == 0 && code.next().is_none();
    (is_whole && defined.split_whitespace().next() == Some(name)).then_some(name)
}
