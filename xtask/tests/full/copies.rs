//! Every way to take a sample out of the workspace, and the READMEs' commands.

use std::fs::{self, File};

use crate::SAMPLES;
use crate::support::{Scratch, root};

const ENGINES: [&str; 5] =
    ["aes_engine", "convolution_engine", "layout_engine", "engine_common", "image_file"];

/// The engine that a sample depends on, or nothing.
fn engine_of(sample: &str) -> &str {
    let index = ["aes_encrypt", "convolution", "soa_aos"].iter().position(|name| *name == sample);
    index.map_or("", |index| ENGINES[index])
}

/// Builds share a target folder, so that the dependencies compile once.
const SHARE: &str = "set -e; export CARGO_TARGET_DIR=\"$ROOT/target/copies\";";

/// Programs in that folder have the same names, so the tests that use it take turns. Each test may be
/// a process of its own, so the lock is on a file.
fn take_turn() -> File {
    let turn = File::create(concat!(env!("CARGO_TARGET_TMPDIR"), "/copies.lock")).unwrap();
    turn.lock().unwrap();
    // Cargo takes a crate from Git or a package never to change, and would reuse an older build.
    let ours = format!("-p sdk_common -p {} -p {}", SAMPLES.join(" -p "), ENGINES.join(" -p "));
    let clean = format!("cd \"$ROOT\"; cargo clean {ours}; rm -rf \"$CARGO_TARGET_DIR/package\"");
    Scratch::new().run(format!("{SHARE} {clean}")).code(0);
    turn
}

/// A folder with the working tree in `repo`, as a repository of one commit.
fn with_repository() -> Scratch {
    let scratch = Scratch::new();
    let copy = "git -C \"$ROOT\" ls-files -z --cached --others --exclude-standard | tar -C \"$ROOT\" --null -T - -c | tar -x -m -C repo";
    let commit = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.invalid commit -q -m Test";
    scratch.run(format!("mkdir repo && {copy} && cd repo && {commit}")).code(0);
    scratch
}

#[test]
fn new_projects_stand_alone() {
    let (_turn, scratch) = (take_turn(), with_repository());
    for (sample, name) in
        SAMPLES.iter().zip(["my-cipher", "Blur", "team_work", "layout2", "My_Tally", "shapes"])
    {
        scratch
            .run(format!("cd repo; xtask new {sample} '../größe und {sample}' --name {name}"))
            .code(0);
    }
    scratch.run("rm -rf repo").code(0);
    for sample in SAMPLES {
        let script = "cargo run --locked -- -e -i 1; cargo test; cargo check --no-default-features --all-targets";
        let run =
            scratch.run(format!("{SHARE} cd 'größe und {sample}'; test ! -L kernels; {script}"));
        let run = run.code(0).says("Passed.");
        assert!(!run.stderr.contains("warning:"), "{}", run.stderr);
    }
}

#[test]
fn a_new_application_stands_alone() {
    let (_turn, scratch) = (take_turn(), with_repository());
    let make = "(cd repo; xtask new nbody ../my-program); rm -rf repo; cd my-program";
    let script = "cargo run --locked -- -e --steps 2; cargo test; cargo clippy --all-targets";
    let run = scratch.run(format!("{SHARE} {make}; {script}"));
    let run = run.code(0).says("Passed.").says("test result: ok");
    assert!(!run.stderr.contains("warning:"), "{}", run.stderr);
}

#[test]
fn lesson_projects_are_small_and_stand_alone() {
    let (_turn, scratch) = (take_turn(), Scratch::new());
    for sample in ["aes_encrypt", "convolution", "multi_device", "soa_aos"] {
        let make = format!("(cd \"$ROOT\"; xtask new {sample} $OLDPWD/my-{sample} --lesson)");
        let script = "cargo run --locked -- -e -i 1; cargo run -- --sanitize; cargo test; cargo clippy --all-targets
            for kernel in kernels/*; do $(ls /usr/bin/clang-[0-9]* | head -1) @compile_flags.txt -fsyntax-only $kernel; done
            test $(cat *.rs src/* tests/* kernels/* Cargo.toml | wc -l) -lt 1200; test ! -e engines";
        let run = scratch.run(format!("{SHARE} {make}; cd my-{sample}; {script}"));
        let run = run.code(0).says("Passed.").says("test result: ok");
        assert!(!run.stderr.contains("warning:"), "{}", run.stderr);
    }
}

#[test]
fn a_struct_argument_passes_the_sanitizer() {
    let line = "cd \"$ROOT\"; cargo run -p starter --example heat -- --sanitize";
    Scratch::new().run(line).code(0).says("found no fault");
}

#[test]
fn copies_by_hand_build_with_no_edit() {
    let _turn = take_turn();
    for sample in SAMPLES {
        let copy = format!(
            "mkdir crates; cp -rL \"$ROOT\"/crates/{{{sample},sdk_common}} crates; cp -r \"$ROOT/engines\" ."
        );
        let run = Scratch::new()
            .run(format!("{SHARE} {copy}; cd crates/{sample}; cargo run -- -e -i 1 --kernel auto"));
        run.code(0).says("Passed.");
    }
    let without_links =
        "cp -r \"$ROOT\"/crates/{multi_device,sdk_common} .; cd multi_device; cargo check";
    Scratch::new().run(format!("{SHARE} {without_links}")).code(101).says("cp -rL");
}

#[test]
fn one_crate_copied_alone_takes_sdk_common_from_git_or_a_path() {
    let (_turn, scratch) = (take_turn(), with_repository());
    for sample in SAMPLES {
        let from_git = format!("{} --git file://$OLDPWD/repo", engine_of(sample));
        let sources = [("git", &*from_git), ("path", "--path ../repo/crates/sdk_common")];
        // One `cargo add` takes only one path.
        for (folder, source) in
            sources.into_iter().take(if engine_of(sample).is_empty() { 2 } else { 1 })
        {
            let copy =
                format!("cp -rL repo/crates/{sample} {sample}-{folder}; cd {sample}-{folder}");
            let script =
                format!("cargo add sdk_common {source}; cargo run -- -e -i 1 --kernel auto");
            scratch.run(format!("{SHARE} {copy}; {script}")).code(0).says("Passed.");
        }
    }
}

/// The program is the one in `docs/templates.md`.
#[test]
fn a_program_depends_on_a_samples_library() {
    let (_turn, scratch) = (take_turn(), with_repository());
    let manual = fs::read_to_string(root().join("docs/templates.md")).unwrap();
    let program = manual.split("```rust\n").nth(1).unwrap().split("```").next().unwrap();
    fs::write(scratch.0.path().join("main.rs"), program).unwrap();
    let script = "url=file://$PWD/repo; cargo new --vcs none user; mv main.rs user/src; cd user
        cargo add convolution --git $url --no-default-features; cargo add sdk_common --git $url
        cargo run";
    scratch.run(format!("{SHARE} {script}")).code(0).says("[1.0, 3.0, 6.0, 4.0]");
}

#[test]
fn packages_build_and_run() {
    let (_turn, scratch) = (take_turn(), with_repository());
    let unpack =
        "for crate in \"$CARGO_TARGET_DIR\"/package/*.crate; do tar -x -m -f \"$crate\"; done";
    scratch
        .run(format!(
            "{SHARE} (cd repo; cargo package --no-verify --workspace --exclude xtask); rm -rf repo; {unpack}"
        ))
        .code(0);
    for sample in SAMPLES {
        let patch =
            |name| format!("--config \"patch.crates-io.{name}.path='$(echo $OLDPWD/{name}-*)'\" ");
        let patch = String::from_iter(ENGINES.into_iter().chain(["sdk_common"]).map(patch));
        let run = scratch
            .run(format!("{SHARE} cd {sample}-*; cargo run {patch} -- -e -i 1 --kernel auto"));
        run.code(0).says("Passed.");
    }
}

#[test]
fn installed_programs_and_clones_without_links_run() {
    let (_turn, scratch) = (take_turn(), with_repository());
    scratch.run("mkdir empty; git clone -q -c core.symlinks=false repo clone; test -f clone/crates/soa_aos/kernels").code(0);
    for sample in SAMPLES {
        let install =
            format!("cargo install --debug --locked --git file://$PWD/repo --root tools {sample}");
        scratch
            .run(format!(
                "{SHARE} {install}; cd empty; ../tools/bin/{sample} -e -i 1 --kernel auto"
            ))
            .code(0)
            .says("Passed.");
        scratch
            .run(format!("{SHARE} cd clone; cargo run -p {sample} -- -e -i 1 --kernel auto"))
            .code(0)
            .says("Passed.");
    }
    scratch
        .run("cd clone; xtask new multi_device ../project; test -f ../project/kernels/grow.cl")
        .code(0);
}

/// Each `sh` block, without the lines that need a GPU, install something or would start this again.
#[test]
fn the_readmes_commands_work() {
    let (_turn, scratch) = (take_turn(), with_repository());
    let readmes = SAMPLES.map(|sample| format!("crates/{sample}/README.md"));
    for readme in readmes.iter().map(String::as_str).chain(["crates/nbody/README.md", "README.md"])
    {
        let text = fs::read_to_string(root().join(readme)).unwrap().replace(" --install-deps", "");
        let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let is_runnable = |line: &&str| {
            ["--device gpu", "sudo ", "xtask test"].iter().all(|word| !line.contains(word))
        };
        let lines: Vec<_> = blocks.flat_map(str::lines).filter(is_runnable).collect();
        assert!(!lines.is_empty(), "{readme} shows no commands");
        scratch.run(format!("{SHARE} cd repo\n{}", lines.join("\n"))).code(0);
    }
}
