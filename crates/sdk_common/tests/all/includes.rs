//! An `#include` means what it means to a C preprocessor.

use sdk_common::{Compiler, Result, memory};

const HEADERS: [(&str, &str); 10] = [
    ("one.h", "#undef VALUE\n#define VALUE 1 /* a comment */"),
    ("add.h", "+ 1"),
    ("once.h", "\u{feff}#pragma once\r\n+ 10\r\n"),
    (
        "guarded.h",
        "// Why.\n#ifndef GUARDED\n#define GUARDED\n#include \"twin.h\"\n+ 100\n#endif\n",
    ),
    ("twin.h", "#ifndef TWIN\n#define TWIN\n#include \"guarded.h\"\n+ 1000\n#endif\n"),
    ("step.h", "+ 2"),
    ("lib/step.h", "+ 3"),
    ("lib/all.h", "#include \"step.h\"\n#include \"../add.h\""),
    ("loop.h", "#include \"loop.h\""),
    ("bad.h", "\n\nnonsense here"),
];

/// The value of an expression that is spread over lines, with `extra` files beside `HEADERS`.
fn value_with(
    expression: &str,
    options: &str,
    extra: Vec<(&'static str, &'static str)>,
) -> Result<u32> {
    let text = format!("\u{feff}kernel void f(global uint *x) {{ *x = 0\n{expression}\n; }}");
    let sources = [("main.cl", &*text.leak())].into_iter().chain(HEADERS).chain(extra);
    let queue = sdk_common::default_device()?.open()?;
    let program =
        Compiler::new(Vec::from_iter(sources).leak()).build_for(&queue, "main.cl", options)?;
    let buffer = memory::buffer::<u32>(&queue, 1)?;
    let kernel = sdk_common::kernel(&program, "f", &queue).arg(&buffer).build()?;
    // SAFETY: one work-item writes the one element.
    unsafe { sdk_common::launch(&kernel, [1], [1])? }.wait_for()?;
    Ok(memory::download(&buffer)?[0])
}

/// In `lines`, `|` ends a line and `@` stands for `#include`. Any warning is an error.
fn value(lines: &str) -> Result<u32> {
    value_with(&lines.replace('|', "\n").replace('@', "#include "), "-Werror", Vec::new())
}

#[test]
fn the_drivers_preprocessor_decides_what_counts() {
    for (lines, expected) in [
        (r#"#ifdef UNSET|@"one.h"|@"once.h"|#else|@"one.h"|@"once.h"|#endif|+ VALUE"#, 11),
        (r#"@"add.h"|@"add.h" /* two|lines */|@"once.h"|@"./once.h"|@"guarded.h"|@"twin.h""#, 1112),
        (r#"@"guarded.h"|#undef GUARDED|@"guarded.h"|@"lib/all.h""#, 1204),
        (r#"/*|@"one.h"|@"gone.h"|*/|#if 0|@"gone.h"|@<stdio.h>|@"loop.h"|#endif|+ __LINE__"#, 11),
        (r#"#if __has_include("add.h") && !__has_include("gone.h")|+ 5|#endif"#, 5),
    ] {
        assert_eq!(value(lines).unwrap(), expected, "{lines}");
    }
}

#[test]
fn a_fault_is_shown_at_its_own_file_and_line() {
    for (lines, words) in [
        (r#"@"gone.h""#, "gone.h is not embedded"),
        (r#"@"loop.h""#, "loop.h includes itself"),
        (r#"@"bad.h""#, "bad.h:3:"),
        (r#"#if 0|@"add.h"|#elif 1|nonsense here|#endif"#, "main.cl:5:"),
    ] {
        let message = value(lines).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_include_folder_is_searched_and_a_change_there_is_seen() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("include-folder");
    std::fs::create_dir_all(&folder).unwrap();
    for number in [7, 8] {
        std::fs::write(folder.join("outer.h"), format!("+ {number}")).unwrap();
        let options = format!("-I {}", folder.display());
        assert_eq!(
            value_with("#include \"outer.h\"\n#include <outer.h>", &options, Vec::new()).unwrap(),
            2 * number
        );
    }
}

/// Filling in every mention would give 2^40 copies.
#[test]
fn forty_guarded_headers_may_all_include_each_other() {
    let all = String::from_iter((0..40).rev().map(|other| format!("#include \"{other}.h\"\n")));
    let header = |index| {
        let text = format!("#ifndef H{index}\n#define H{index}\n{all}+ 1\n#endif");
        (&*format!("{index}.h").leak(), &*text.leak())
    };
    assert_eq!(value_with(&all, "", (0..40).map(header).collect()).unwrap(), 40);
}
