//! Finding an option of the program's own that has the same name as a shared one.

use std::panic;

use structopt::StructOpt;
use structopt::clap::App;

use crate::error::{Error, Result};

/// With its debug assertions `clap` panics on such a pair, and without them it confuses the two.
pub(super) fn refuse<Cli: StructOpt>() -> Result<()> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let app = panic::catch_unwind(Cli::clap);
    panic::set_hook(hook);
    let name = match app {
        Ok(app) => first_clash(&app, Vec::new()),
        Err(panic) => {
            let message = panic
                .downcast_ref::<String>()
                .and_then(|text| text.split_once(" is already in use"));
            message.and_then(|(start, _)| start.split_whitespace().last()).map(String::from)
        }
    };
    name.map_or(Ok(()), |name| {
        Err(Error::Input(format!(
            "this program declares `{name}` twice. `Options` already has the options that all samples share, so \
             rename yours. A program that is not a benchmark can flatten `AppOptions` instead, which has few."
        )))
    })
}

/// `taken` has the names of the options that `app` inherits from its parent command.
fn first_clash(app: &App, mut taken: Vec<String>) -> Option<String> {
    let flags = app.p.flags.iter().map(|flag| (flag.b.name, flag.s.long, flag.s.short));
    let options = app.p.opts.iter().map(|option| (option.b.name, option.s.long, option.s.short));
    let values = app.p.positionals.values().map(|value| (value.b.name, None, None));
    let mut inherited = taken.clone();
    for (name, long, short) in flags.chain(options).chain(values) {
        let names = [
            long.map(|long| format!("--{long}")),
            short.map(|short| format!("-{short}")),
            Some(name.into()),
        ];
        let names = Vec::from_iter(names.into_iter().flatten());
        if let Some(clash) = names.iter().find(|name| taken.contains(name)) {
            return Some(clash.clone());
        }
        if app.p.global_args.iter().any(|global| global.b.name == name) {
            inherited.extend(names.clone());
        }
        taken.extend(names);
    }
    app.p.subcommands.iter().find_map(|subcommand| first_clash(subcommand, inherited.clone()))
}
