//! How every command line looks and behaves.

use structopt::clap::{App, AppSettings};

pub(super) fn configure<'a, 'b>(app: App<'a, 'b>) -> App<'a, 'b> {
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
