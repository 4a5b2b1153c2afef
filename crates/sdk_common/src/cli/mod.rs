//! Parsing a sample's command line, with `clap`'s surprises handled in one place.

mod list;
mod options;

use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;

use structopt::StructOpt;
use structopt::clap::{self, App, AppSettings, ErrorKind};

use crate::report::conclude;
use crate::{Error, Result};
pub use options::{Options, Pick};

/// Parses the command line into `Cli`, which must flatten [`Options`].
///
/// Breaks with an exit code when there is nothing left to do: after a usage error, or after
/// answering `--help`, `--version`, `--list` or `--completions`.
pub fn parse<Cli: StructOpt>() -> ControlFlow<ExitCode, Cli> {
    match interpret(&std::env::args_os().collect::<Vec<_>>()) {
        Ok(ControlFlow::Continue(cli)) => ControlFlow::Continue(cli),
        Ok(ControlFlow::Break(answer)) => {
            let printed = writeln!(io::stdout(), "{}", answer.trim_end());
            ControlFlow::Break(conclude(printed.map_err(Error::io("print"))))
        }
        Err(error) => ControlFlow::Break(conclude(Err(error))),
    }
}

fn configure<'a, 'b>(app: App<'a, 'b>) -> App<'a, 'b> {
    app.global_settings(&[
        AppSettings::AllArgsOverrideSelf,
        AppSettings::VersionlessSubcommands,
        AppSettings::DeriveDisplayOrder,
        AppSettings::UnifiedHelpMessage,
    ])
    .version_short("v")
    .version_message("Print the version")
    .help_message("Print this help")
    .set_term_width(100)
}

fn interpret<Cli: StructOpt>(args: &[OsString]) -> Result<ControlFlow<String, Cli>> {
    let app = || configure(Cli::clap());
    for arg in args.iter().skip(1).take_while(|arg| *arg != "--") {
        // This must work even where a subcommand's required arguments are missing.
        if arg == "-v" || arg == "--version" {
            let mut text = Vec::new();
            app().write_version(&mut text).map_err(Error::input("--version"))?;
            return Ok(ControlFlow::Break(String::from_utf8_lossy(&text).into()));
        }
        // `clap` would panic.
        if arg.to_str().is_none() && arg.as_encoded_bytes().starts_with(b"-") {
            return Err(Error::Input("an option is not valid UTF-8".into()));
        }
    }
    let matches = match app().get_matches_from_safe(args) {
        Ok(matches) => matches,
        // Among other flags, as in `-ev`. `clap` has printed it, without the line end.
        Err(done) if done.kind == ErrorKind::VersionDisplayed => {
            return Ok(ControlFlow::Break(String::new()));
        }
        Err(help) if help.kind == ErrorKind::HelpDisplayed => {
            return Ok(ControlFlow::Break(help.message));
        }
        Err(error) => return Err(usage_error(&error)),
    };
    if let Some(subcommand) = matches.subcommand_name() {
        refuse_lesson_options(args, subcommand)?;
    }

    let options = Options::from_clap(&matches);
    if let Some(shell) = options.completions {
        let (mut app, mut script) = (app(), Vec::new());
        app.gen_completions_to(app.get_name().to_owned(), shell, &mut script);
        return Ok(ControlFlow::Break(String::from_utf8_lossy(&script).into()));
    }
    if options.list {
        return list::answer(args).map(ControlFlow::Break);
    }
    options.check()?;
    Ok(ControlFlow::Continue(Cli::from_clap(&matches)))
}

/// Only shared options may stand before a subcommand. The lesson's would have no effect.
fn refuse_lesson_options(args: &[OsString], subcommand: &str) -> Result<()> {
    let shared = configure(Options::clap()).setting(AppSettings::AllowExternalSubcommands);
    match shared.get_matches_from_safe(args) {
        Ok(_) => Ok(()),
        Err(error) => Err(Error::Input(format!(
            "{} before `{subcommand}` is an option of the lesson, which does not run with it; \
             see `{subcommand} --help`",
            culprit(&error).unwrap_or_default()
        ))),
    }
}

/// The option that `clap` did not expect. A bare value is not named: it may be part of a key.
fn culprit(error: &clap::Error) -> Option<String> {
    let name = error.info.as_ref()?.first()?;
    (name.starts_with('-') && name != "-").then(|| hide_hex(name))
}

fn usage_error(error: &clap::Error) -> Error {
    let cause = match error.kind {
        ErrorKind::UnknownArgument
        | ErrorKind::InvalidSubcommand
        | ErrorKind::UnrecognizedSubcommand => match culprit(error) {
            Some(name) => format!("unknown option {name}"),
            None => "an extra value or unknown subcommand; quote a value that has spaces".into(),
        },
        _ => {
            let text = error.message.split("USAGE:").next().unwrap_or_default();
            let words: Vec<_> = text.trim_start_matches("error:").split_whitespace().collect();
            hide_hex(&words.join(" "))
        }
    };
    Error::Input(format!("{cause} (see --help)"))
}

/// Hides every run of 16 or more hex digits, in case a key was typed in the wrong place.
pub fn hide_hex(text: &str) -> String {
    let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_hexdigit() == b.is_ascii_hexdigit());
    let hidden = |run: &[u8]| run.len() >= 16 && run[0].is_ascii_hexdigit();
    runs.map(|run| if hidden(run) { "<hex digits>".into() } else { String::from_utf8_lossy(run) })
        .collect()
}

/// An option parser for a whole number from 1 to `MAX`.
pub fn count_up_to<const MAX: usize>(text: &str) -> Result<usize, String> {
    (text.parse().ok().filter(|count| (1..=MAX).contains(count)))
        .ok_or_else(|| format!("give a whole number from 1 to {MAX}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, StructOpt)]
    #[structopt(name = "demo", version = "1.2.3")]
    struct Cli {
        #[structopt(flatten)]
        shared: Options,
        #[structopt(long, default_value = "4")]
        size: usize,
        #[structopt(subcommand)]
        tool: Option<Tool>,
    }

    #[derive(Debug, PartialEq, StructOpt)]
    enum Tool {
        Copy { file: String },
    }

    fn run(line: &str) -> Result<ControlFlow<String, Cli>> {
        interpret(&format!("demo {line}").split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn shared_options_go_anywhere_and_may_repeat() {
        for line in ["-e --seed 7 copy a", "copy a -e --seed 7", "-e -e --seed 7 copy -e -e a"] {
            let cli = run(line).unwrap().continue_value().unwrap();
            assert!(cli.shared.verify, "{line}");
            assert_eq!((cli.shared.seed(), cli.size), (7, 4));
            assert_eq!(cli.tool, Some(Tool::Copy { file: "a".into() }));
        }
    }

    #[test]
    fn version_is_answered_anywhere() {
        for line in ["-v", "copy --version", "copy a -e -v"] {
            assert_eq!(run(line).unwrap().break_value().unwrap(), "demo 1.2.3");
        }
    }

    #[test]
    fn options_without_effect_are_refused() {
        for line in ["--size 8 copy a", "copy a --size 8", "--dump f -e", "--list -e", "-i 0"] {
            assert!(matches!(run(line), Err(Error::Input(_))), "{line}");
        }
    }

    #[test]
    fn stray_values_are_never_echoed() {
        let key = "00112233445566778899aabbccddeeff";
        for line in ["copy a KEY", "KEY", "--device KEY", "--sizeKEY", "copy a 8899aabb"] {
            let message = run(&line.replace("KEY", key)).unwrap_err().to_string();
            assert!(!message.contains("8899"), "{message}");
        }
    }
}
