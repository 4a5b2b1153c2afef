//! Filling in a kernel's `#include`s, since a driver cannot open a file that is embedded.
//!
//! Each `#include` is replaced by its file's text, and the driver's own preprocessor decides which
//! of those texts count. A missing file becomes an `#error`, so it too matters only if the driver
//! reaches it. `#line` marks keep the driver's messages pointing at the right file and line.

use super::directives::{self, Line};
use super::source::{File, Finder, Place};
use crate::error::{Error, Result};
use crate::timeline::{self, Notice};

const MOST_BYTES: usize = 64 << 20;

/// The file `name` as one text, and whether any of it came from disk.
pub(super) fn expand(finder: &Finder, name: &str) -> Result<(String, bool)> {
    let file = finder.by_name(name)?.ok_or_else(|| Error::Input(not_embedded(name)))?;
    let mut expansion =
        Expansion { finder, text: String::new(), seen: vec![], open: vec![], guards: vec![vec![]] };
    expansion.append(&file)?;
    Ok((expansion.text, expansion.seen.iter().any(|place| matches!(place, Place::Disk(_)))))
}

fn not_embedded(name: &str) -> String {
    format!("{name} is not embedded; add it to `embed!`, or for a shared struct call `with_struct`")
}

struct Expansion<'a> {
    finder: &'a Finder<'a>,
    text: String,
    seen: Vec<Place>,
    /// The file that is being appended, after the files that include it.
    open: Vec<Place>,
    /// The include guards that are certainly defined here: one list for the top level, and one for
    /// each enclosing `#if`. Leaving their headers out keeps the text from growing exponentially.
    guards: Vec<Vec<String>>,
}

impl Expansion<'_> {
    fn append(&mut self, file: &File) -> Result<()> {
        timeline::notify(Notice::File(&file.name, &file.text));
        let lines = directives::lines(&file.text);
        // The driver sees one file, so `#pragma once` becomes an include guard.
        let number = self.seen.iter().position(|place| *place == file.place);
        let once = format!("INCLUDED_ONCE_{}", number.unwrap_or(self.seen.len()));
        let has_once = lines.iter().any(|line| line.directive() == Some(("pragma", "once")));
        let own_guard = directives::guard(&lines);
        let guard = own_guard.or(has_once.then_some(&once));
        self.seen.extend(number.is_none().then(|| file.place.clone()));

        if let Some(guard) = guard.filter(|guard| self.guards.concat().iter().any(|g| g == guard)) {
            let error =
                format!("#error \"{} was left out, as if {guard} were defined\"", file.name);
            self.text += &format!("#ifndef {guard}\n{error}\n#endif\n");
            return Ok(());
        }
        if self.open.iter().filter(|place| **place == file.place).count() == 2 {
            self.text += &format!("#error \"{} includes itself; give it a guard\"\n", file.name);
            return Ok(());
        }
        if self.text.len() > MOST_BYTES {
            let cause = "has over 64 MiB with its includes; give the headers `#pragma once`";
            return Err(Error::Input(format!("the kernel that includes {} {cause}", file.name)));
        }

        self.guards.last_mut().into_iter().for_each(|list| list.extend(guard.map(String::from)));
        self.open.push(file.place.clone());
        self.text.extend(has_once.then(|| format!("#ifndef {once}\n")));
        self.append_lines(file, &lines, &once, usize::from(own_guard.is_some()))?;
        self.text.extend(has_once.then_some("\n#endif\n"));
        self.open.pop();
        Ok(())
    }

    /// `guard_depth` is 1 if the file's outermost `#if` is its include guard, and 0 if not.
    fn append_lines(
        &mut self,
        file: &File,
        lines: &[Line],
        once: &str,
        guard_depth: usize,
    ) -> Result<()> {
        let mark = |number: usize| format!("#line {number} \"{}\"\n", file.name.replace('\\', "/"));
        self.text += &mark(1);
        let (mut depth, mut has_included, mut needs_mark) = (0, false, false);
        for (line, number) in lines.iter().zip(1..) {
            let (word, rest) = line.directive().unwrap_or_default();
            let ends_branch = word.starts_with("el") || word == "endif";
            if ends_branch && depth > guard_depth {
                self.guards.pop();
            }
            depth = (depth + usize::from(word.starts_with("if")))
                .saturating_sub((word == "endif").into());
            if (word.starts_with("if") || word.starts_with("el")) && depth > guard_depth {
                self.guards.push(Vec::new());
            }
            if word == "undef" {
                self.guards.iter_mut().for_each(|list| list.retain(|guard| guard != rest));
            }

            let is_replaced = match (word, header_name(rest)) {
                ("include", Some((name, is_quoted))) => {
                    let found = self.finder.included(name, is_quoted.then_some(file))?;
                    match &found {
                        Some(header) => self.append(header)?,
                        None if is_quoted => {
                            self.text += &format!("#error {:?}\n", not_embedded(name))
                        }
                        None => {} // It may be one of the driver's own headers.
                    }
                    found.is_some() || is_quoted
                }
                ("pragma", _) if rest == "once" => {
                    self.text += &format!("#define {once}\n");
                    true
                }
                _ => false,
            };
            match is_replaced {
                true => self.text.extend(line.ends_in_comment.then(|| mark(number) + "/*\n")),
                false => self.text += &(self.answer_has_include(line.text, file)? + "\n"),
            }
            // The compiler skips a `#line` inside a false `#if`, so repeat it where the `#if` may end.
            has_included |= is_replaced;
            needs_mark |= is_replaced || has_included && ends_branch;
            if needs_mark && !line.continues() {
                self.text += &mark(number + 1);
                needs_mark = false;
            }
        }
        Ok(())
    }

    /// `line`, with a 1 in place of each `__has_include` of a file that we can find.
    fn answer_has_include(&self, line: &str, file: &File) -> Result<String> {
        let mut parts = line.split("__has_include");
        let mut answered = String::from(parts.next().unwrap_or_default());
        for part in parts {
            let call = part.trim_start().strip_prefix('(').and_then(|call| call.split_once(')'));
            let named =
                call.and_then(|(argument, rest)| Some((header_name(argument.trim())?, rest)));
            answered += &match named {
                Some(((name, is_quoted), rest))
                    if self.finder.included(name, is_quoted.then_some(file))?.is_some() =>
                {
                    format!("1{rest}")
                }
                _ => format!("__has_include{part}"),
            };
        }
        Ok(answered)
    }
}

/// The name in `"name"` or `<name>`, and whether it is in quotes.
fn header_name(text: &str) -> Option<(&str, bool)> {
    let within = |open: char, close: char| Some(text.strip_prefix(open)?.split_once(close)?.0);
    within('"', '"').map(|name| (name, true)).or(within('<', '>').map(|name| (name, false)))
}
