//! `the-loop instances`: a manager's fleet.

use std::process::ExitCode;

use clap::Subcommand;

use super::Cli;
use super::output::{self, Format};
use crate::config::{Member, Role};
use crate::model::Result;
use crate::ops::fleet::{self, Fleet, Row, State};

#[derive(Subcommand)]
pub enum Command {
    /// Show this instance and, on a manager, probe its members
    List {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Add a member to this manager's config
    Register {
        /// The member's instance.name
        name: String,
        /// The address of its API, such as http://127.0.0.1:4115
        url: String,
        /// The variable that holds its bearer token
        #[arg(long, value_name = "VARIABLE")]
        token_env: Option<String>,
    },
    /// Remove a member from this manager's config; it keeps running
    Unregister { name: String },
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let engine = cli.engine()?;
        match self {
            Self::List { format: Format::Json } => output::json(&fleet::survey(engine)?)?,
            Self::List { format: Format::Text } => print_table(&fleet::survey(engine)?),
            Self::Register { name, url, token_env } => {
                let done =
                    fleet::register(engine, &cli.caller()?, Member { name, url, token_env })?;
                output::line(format!(
                    "registered {} in {}",
                    done.instance,
                    done.saved.path.display()
                ));
            }
            Self::Unregister { name } => {
                let done = fleet::unregister(engine, &cli.caller()?, &name)?;
                output::line(format!("unregistered {name} from {}", done.saved.path.display()));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The fleet's part of `status`. A worker has none.
pub fn print_section(fleet: &Fleet) {
    if fleet.role != Role::Manager {
        return;
    }
    let count = fleet.members().len();
    let live = fleet.members().iter().filter(|row| row.state == State::Live).count();
    let name = shown_name(&fleet.name);
    output::line(format!(
        "instances   {name} [manager] — this instance + {count} registered, {live} of {count} live"
    ));
    print_table(fleet);
}

fn print_table(fleet: &Fleet) {
    let rows = fleet.instances.iter().enumerate().map(|(index, row)| cells(row, index == 0));
    output::table(["name", "url", "state", "version", "mode", "managed", "sessions", ""], rows);
}

fn cells(row: &Row, is_own: bool) -> [String; 8] {
    let if_live = |value: &dyn ToString| {
        if row.state == State::Live { value.to_string() } else { "—".into() }
    };
    [
        shown_name(&row.name).into(),
        row.url.clone(),
        row.state.name().into(),
        if_live(&row.version),
        if_live(&row.mode),
        if_live(&row.managed_count),
        if_live(&row.session_count),
        if is_own { "(this instance)".into() } else { row.detail.clone().unwrap_or_default() },
    ]
}

pub fn shown_name(name: &str) -> &str {
    if name.is_empty() { "(unnamed)" } else { name }
}
