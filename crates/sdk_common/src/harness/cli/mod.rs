//! Parsing a sample's command line. All the workarounds for `clap` are in this module.

mod clashes;
mod help;
pub(crate) mod list;
mod settings;

use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;

use structopt::StructOpt;
use structopt::clap::{self, AppSettings, ErrorKind};

use crate::error::{Error, Result};
use crate::harness::exit::{conclude, redacted, unless_reader_left};
use crate::harness::invocation::{self, VERSION, args_with};
use crate::harness::options::Options;
use crate::harness::report::Report;
use crate::harness::simulator::inside;
use crate::harness::{files, running, soak, stdout};
pub use help::{FILE_TOOL, ONE_KERNEL};
use settings::configure;

/// A sample's whole `main`. It parses the command line into `Cli`, which must flatten [`Options`],
/// calls `run` to fill a report, prints that, and returns the exit code.
///
/// `--help`, `--version`, `--list` and `--completions` are answered without calling `run`.
/// `--explain` and `--sanitize` have it called in a second process, under Oclgrind.
/// On Linux, other runs call it in a child process, so that a crash can be reported with the kernel's name.
/// `--soak` calls it several times, as if with `-e` and a new `--seed` each time.
pub fn start<Cli: StructOpt>(
    sample: &'static str,
    run: impl Fn(&Cli, &mut Report) -> Result<()>,
) -> ExitCode {
    let (cli, options) = match parse::<Cli>() {
        ControlFlow::Continue(parsed) => parsed,
        ControlFlow::Break(code) => return code,
    };
    let run_with_seed = |seed: u64, report: &mut Report| {
        let args = args_with(&["-e", "--seed", &seed.to_string()]);
        let matches = configure(Cli::clap()).get_matches_from_safe(args);
        run(&Cli::from_clap(&matches.map_err(|error| usage_error(&error))?), report)
    };
    if let Some(checks) = options.checks().filter(|_| inside::folder().is_none()) {
        let verify: &[&str] = if options.sanitize && !options.verify { &["-e"] } else { &[] };
        return invocation::simulate(checks, verify)
            .unwrap_or_else(|error| Report::fail(sample, &options, error));
    }
    running::report_crashes();
    if options.json && !options.trace.as_deref().is_some_and(files::is_stdout) {
        stdout::divert();
    }
    Report::run(sample, &options, |report| {
        running::watch(options.quiet, || match options.soak {
            Some(seconds) => soak::in_rounds(seconds as f64, report, run_with_seed),
            None => run(&cli, report),
        })
        .map_err(redacted)
    })
}

fn parse<Cli: StructOpt>() -> ControlFlow<ExitCode, (Cli, Options)> {
    // Windows shells leave `*.jpg` to the program. `wild` expands it there, and nowhere else.
    match interpret(&wild::args_os().collect::<Vec<_>>()) {
        Ok(ControlFlow::Continue(parsed)) => ControlFlow::Continue(parsed),
        Ok(ControlFlow::Break(answer)) => {
            let printed = writeln!(io::stdout(), "{}", answer.trim_end());
            ControlFlow::Break(conclude(unless_reader_left(printed).map_err(Error::io("print"))))
        }
        Err(error) => ControlFlow::Break(conclude(Err(redacted(error)))),
    }
}

fn interpret<Cli: StructOpt>(args: &[OsString]) -> Result<ControlFlow<String, (Cli, Options)>> {
    clashes::refuse::<Cli>()?;
    let app = || configure(Cli::clap());
    let mut name_and_version = Vec::new();
    app().write_version(&mut name_and_version).map_err(Error::input("--version"))?;
    let name_and_version = String::from_utf8_lossy(&name_and_version).into_owned();
    VERSION.get_or_init(|| name_and_version.rsplit(' ').next().unwrap_or_default().into());

    for arg in args.iter().skip(1).take_while(|arg| *arg != "--") {
        // This must work even where required arguments are missing.
        if arg == "-v" || arg == "--version" {
            return Ok(ControlFlow::Break(name_and_version));
        }
        // `clap` would panic on an option name that is not UTF-8. The value after `--name=` does
        // not have to be UTF-8.
        let bytes = arg.as_encoded_bytes();
        let name = bytes.split(|&byte| byte == b'=' && bytes.starts_with(b"--")).next();
        if name.is_some_and(|name| name.starts_with(b"-") && str::from_utf8(name).is_err()) {
            return Err(Error::Input("an option is not valid UTF-8".into()));
        }
    }
    let matches = match app().get_matches_from_safe(args) {
        Ok(matches) => matches,
        // `-v` was combined with other flags, as in `-ev`. `clap` has printed the version, without
        // a newline.
        Err(done) if done.kind == ErrorKind::VersionDisplayed => {
            return Ok(ControlFlow::Break(String::new()));
        }
        Err(help) if help.kind == ErrorKind::HelpDisplayed => {
            let mut whole = Vec::new();
            app().write_help(&mut whole).map_err(Error::input("--help"))?;
            let can_tune = String::from_utf8_lossy(&whole).contains("--tune ");
            return Ok(ControlFlow::Break(help::without_idle_options(&help.message, can_tune)));
        }
        Err(error)
            if error.kind == ErrorKind::MissingRequiredArgument
                && args.iter().any(|arg| arg == "--list") =>
        {
            return list::answer(args).map(ControlFlow::Break);
        }
        Err(error) => return Err(usage_error(&error)),
    };
    if let Some(subcommand) = matches.subcommand_name() {
        refuse_benchmark_options(args, subcommand)?;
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
    Ok(ControlFlow::Continue((Cli::from_clap(&matches), options)))
}

/// Only shared options may come before a subcommand. The benchmark's options would have no effect.
fn refuse_benchmark_options(args: &[OsString], subcommand: &str) -> Result<()> {
    let shared = configure(Options::clap()).setting(AppSettings::AllowExternalSubcommands);
    // `clap` takes only UTF-8 after an external subcommand. Values do not matter to this check.
    match shared.get_matches_from_safe(args.iter().map(|arg| arg.to_string_lossy().into_owned())) {
        Ok(_) => Ok(()),
        Err(error) => Err(Error::Input(format!(
            "{} before `{subcommand}` is an option of the benchmark, which does not run with a subcommand; \
             see `{subcommand} --help`",
            culprit(&error).unwrap_or_default()
        ))),
    }
}

/// The option that `clap` did not expect. A bare value is not named: it may be part of a secret.
fn culprit(error: &clap::Error) -> Option<String> {
    let name = error.info.as_ref()?.first()?;
    (name.starts_with('-') && name != "-").then(|| name.clone())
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
            words.join(" ")
        }
    };
    Error::Input(format!("{cause} (see --help)"))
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
        let args: Vec<_> = format!("demo {line}").split(' ').map(OsString::from).collect();
        Ok(interpret(&args)?.map_continue(|(cli, _)| cli))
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
        for line in ["copy a 8899aabb", "8899aabb"] {
            let message = run(line).unwrap_err().to_string();
            assert!(!message.contains("8899"), "{message}");
        }
    }
}
