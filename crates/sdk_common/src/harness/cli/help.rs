//! Leaving out of `--help` the shared options that would do nothing in a program or a subcommand.

/// For the `after_help` of a subcommand that works on the user's files. Its help then leaves out the
/// options for timing.
pub const FILE_TOOL: &str = "This subcommand runs once, on your data.";

/// For the `after_help` of a program that has no ladder of kernels. Its help then leaves out `--kernel`.
pub const ONE_KERNEL: &str = "This program has no choice of kernels.";

/// `help` without the options that do not apply. `can_tune` says whether the program has `--tune`.
pub fn without_idle_options(help: &str, can_tune: bool) -> String {
    let mut hidden = Vec::from_iter((!can_tune).then_some("--tuning"));
    hidden.extend(help.contains(ONE_KERNEL).then_some("--kernel"));
    if help.contains(FILE_TOOL) {
        hidden.extend(["--soak", "--explain", "--iterations", "--seed"]);
    }
    // An option's entry starts with its names. Its further lines are indented more deeply.
    let mut is_hidden = false;
    let is_kept = |line: &&str| {
        if !line.starts_with("         ") {
            let long_name = line.split_whitespace().take(2).find(|word| word.starts_with("--"));
            is_hidden =
                line.starts_with(' ') && long_name.is_some_and(|name| hidden.contains(&name));
        }
        !is_hidden
    };
    Vec::from_iter(help.lines().filter(is_kept)).join("\n")
}
