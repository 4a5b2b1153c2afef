//! Kernel text: embedded or read from a folder, with its `#include`s filled in.

use super::hooks::Hooks;
use crate::error::{Error, Result};

/// A sample's kernel files, as (path, text). [`embed!`](crate::embed) makes the list. A file may lie
/// in a subfolder, and is still built and included by its name alone.
pub type Sources = &'static [(&'static str, &'static str)];

/// Embeds the named kernel files as [`Sources`]. They lie in the folder that the crate's build script
/// has put in `KERNEL_DIR`, or with `embed![in "kernels": "a.cl"]` in that folder of the crate.
#[macro_export]
macro_rules! embed {
    (in $folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $folder, "/", $name)))),*]
    };
    ($($name:literal),* $(,)?) => {
        &[$((
            $name,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", env!("KERNEL_DIR"), "/", $name)),
        )),*]
    };
}

/// `file` as one text. An embedded file has no path for the driver to open, so each
/// `#include "name"` is replaced by that file, the first time only. `#line` marks keep the
/// driver's messages pointing at the right file and line.
pub(super) fn expand(sources: Sources, hooks: Option<&dyn Hooks>, file: &str) -> Result<String> {
    let read = |name: &str| {
        let is_it = |path: &str| path == name || path.rsplit('/').next() == Some(name);
        let embedded = sources.iter().find(|(path, _)| is_it(path)).map(|(_, text)| *text);
        let replacement = hooks.map(|hooks| hooks.read(name, embedded)).transpose()?.flatten();
        (replacement.or(embedded.map(String::from)))
            .ok_or_else(|| Error::Input(format!("{name} is not embedded; add it to `embed!`")))
    };
    let mut text = String::new();
    append(&mut text, file, &read, &mut Vec::new())?;
    Ok(text)
}

fn append(
    text: &mut String,
    file: &str,
    read: &dyn Fn(&str) -> Result<String>,
    seen: &mut Vec<String>,
) -> Result<()> {
    if seen.iter().any(|name| name == file) {
        return Ok(());
    }
    seen.push(file.into());
    let mark = |number: usize| format!("#line {number} \"{file}\"\n");
    *text += &mark(1);
    let mut has_included = false;
    let whole = read(file)?;
    for (line, next_number) in whole.lines().zip(2..) {
        let directive = line.trim_start().strip_prefix('#').unwrap_or_default().trim_start();
        let included = (directive.strip_prefix("include"))
            .and_then(|rest| rest.trim_start().strip_prefix('"')?.split('"').next());
        match included {
            Some(name) => append(text, name, read, seen)?,
            None => text.extend([line, "\n"]),
        }
        // The compiler skips a `#line` inside a false `#if`, so repeat it where the `#if` may end.
        has_included |= included.is_some();
        let ends_branch = ["else", "endif"].iter().any(|word| directive.starts_with(word));
        if included.is_some() || has_included && ends_branch {
            *text += &mark(next_number);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn includes_are_filled_in_once_with_true_line_numbers() {
        const FILES: Sources =
            &[("a.cl", "one\r\n# include \"b.h\" // why\nthree"), ("b.h", "#include \"a.cl\"\nb")];
        let expected = "#line 1 \"a.cl\"\none\n#line 1 \"b.h\"\n#line 2 \"b.h\"\nb\n\
                        #line 3 \"a.cl\"\nthree\n";
        assert_eq!(expand(FILES, None, "a.cl").unwrap(), expected);
        assert!(expand(FILES, None, "c.cl").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        /// Three files of lines that are either an include or their own file and line number.
        #[test]
        fn every_line_keeps_its_place_through_any_includes(
            files in prop::collection::vec(prop::collection::vec(0..6_usize, 0..6), 3),
            end in select(&["\n", "\r\n"][..]),
        ) {
            let read = |name: &str| {
                let lines = files[name.parse::<usize>().unwrap()].iter().zip(1..);
                let line = |(&target, number)| match target {
                    ..3 => format!("#include \"{target}\"{end}"),
                    _ => format!("{number} \"{name}\"{end}"),
                };
                Ok(lines.map(line).collect())
            };
            let (mut text, mut seen) = (String::new(), Vec::new());
            append(&mut text, "0", &read, &mut seen).unwrap();

            let (mut number, mut file, mut count) = (0, "", 0);
            for line in text.lines() {
                if let Some((first, name)) = line.strip_prefix("#line ").and_then(|m| m.split_once(' ')) {
                    (number, file) = (first.parse().unwrap(), name);
                } else {
                    prop_assert_eq!(line, format!("{number} {file}"));
                    (number, count) = (number + 1, count + 1);
                }
            }
            let reached = seen.iter().flat_map(|name| &files[name.parse::<usize>().unwrap()]);
            prop_assert_eq!(count, reached.filter(|&&target| target >= 3).count());
        }
    }
}
