//! `the-loop completions` and `the-loop man`, made from the command line's own definition.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::Resettable;
use clap::{Arg, Command};
use clap_complete::Shell;

use super::output;
use crate::model::{Context, Result, Service};
use crate::surfaces::daemon;

#[derive(clap::Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut definition: Command) -> Result<ExitCode> {
        definition.build();
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut visible(&definition), "the-loop", &mut script);
        // For bash, clap_complete spells a name with a hyphen in two ways, which never match.
        let script = String::from_utf8_lossy(&script).replace("the__subcmd__loop", "the__loop");
        output::line(script.trim_end());
        Ok(ExitCode::SUCCESS)
    }
}

/// A copy of a built command without what is hidden, which clap_complete would offer.
fn visible(command: &Command) -> Command {
    let arguments = command.get_arguments().filter(|argument| !argument.is_hide_set());
    let subcommands = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
    Command::new(kept(command.get_name()))
        .about(Resettable::from(command.get_about().cloned()))
        .visible_aliases(command.get_visible_aliases().map(kept))
        .version(command.get_version().map(kept))
        // Building has added these, so they are copied like the rest.
        .disable_help_flag(true)
        .disable_version_flag(true)
        .disable_help_subcommand(true)
        .args(arguments.map(standalone))
        .subcommands(subcommands.map(visible))
}

/// A copy without its rules, which may name a hidden argument.
fn standalone(argument: &Arg) -> Arg {
    Arg::new(argument.get_id())
        .short(argument.get_short())
        .long(argument.get_long().map(kept))
        .visible_aliases(argument.get_visible_aliases().into_iter().flatten().map(kept))
        .help(Resettable::from(argument.get_help().cloned()))
        .action(argument.get_action().clone())
        .num_args(argument.get_num_args().unwrap_or_default())
        .value_names(argument.get_value_names().unwrap_or_default())
        .value_parser(argument.get_value_parser().clone())
        .value_hint(argument.get_value_hint())
        .required(argument.is_required_set())
        .last(argument.is_last_set())
}

/// clap takes only names that last as long as the process.
fn kept(name: &str) -> &'static str {
    name.to_owned().leak()
}

#[derive(clap::Args)]
pub struct Man {
    /// Where to write them, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Man {
    pub fn run(self, definition: Command) -> Result<ExitCode> {
        self.write(definition)
            .context(|| format!("write the pages to {}", self.folder.display()))?;
        Ok(ExitCode::SUCCESS)
    }

    fn write(&self, definition: Command) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        for program in Service::ALL.map(daemon::command).into_iter().chain([definition]) {
            clap_mangen::generate_to(program, &self.folder)?;
        }
        self.append("the-loop", include_str!("manuals/main.roff"))?;
        // The page of `the-loop cluster` has taken the place of the program's.
        self.append("the-loop-cluster", include_str!("manuals/cluster.roff"))?;
        Service::ALL.map(daemon::command).iter().try_for_each(|program| {
            self.append(program.get_name(), include_str!("manuals/service.roff"))
        })
    }

    fn append(&self, page: &str, sections: &str) -> io::Result<()> {
        let path = self.folder.join(format!("{page}.1"));
        File::options().append(true).open(path)?.write_all(sections.as_bytes())
    }
}
