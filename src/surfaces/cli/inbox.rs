//! `the-loop inbox`.

use std::process::ExitCode;

use clap::{Args, Subcommand};

use super::Cli;
use super::output::{self, Format};
use crate::core::engine::Engine;
use crate::core::verbs::inbox::{self, Chosen};
use crate::core::views::inbox::{InboxRow, list};
use crate::model::{Result, Time, short_age};

#[derive(Subcommand)]
pub enum Command {
    /// Show what has been accepted and is not yet delivered
    List {
        /// Only this work item, or standing:NAME
        item: Option<String>,
        /// Include finished rows, with how each ended
        #[arg(long)]
        all: bool,
        /// Show the newest this many
        #[arg(long, default_value_t = 100)]
        limit: u32,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Try parked rows again now
    Retry(Choice),
    /// Give rows up for good
    Drop(Choice),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Choice {
    /// A row's id, or a work item for all of its parked rows
    #[arg(value_name = "ID|ITEM")]
    which: Option<String>,
    /// Every parked row
    #[arg(long)]
    all: bool,
}

impl Choice {
    fn chosen(&self, engine: &Engine) -> Result<Chosen> {
        Ok(match self.which.as_deref().map(|which| (which.parse(), which)) {
            None => Chosen::All,
            Some((Ok(id), _)) => Chosen::Row(id),
            Some((_, name)) => Chosen::Lane(engine.parse_target(name)?),
        })
    }
}

impl Command {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let engine = cli.engine()?;
        let (verb, rows) = match self {
            Self::List { item, all, limit, format } => {
                let lane = item.map(|item| engine.parse_target(&item)).transpose()?;
                print(&list(engine.db(), lane.as_ref(), all, limit)?, format)?;
                return Ok(ExitCode::SUCCESS);
            }
            Self::Retry(choice) => {
                ("retrying", inbox::retry(engine, &cli.caller()?, &choice.chosen(engine)?)?)
            }
            Self::Drop(choice) => {
                ("dropped", inbox::discard(engine, &cli.caller()?, &choice.chosen(engine)?)?)
            }
        };
        if rows.is_empty() {
            output::line("nothing is parked");
        }
        rows.iter()
            .for_each(|row| output::line(format!("{verb} row {} of {}", row.id, row.work_item)));
        Ok(ExitCode::SUCCESS)
    }
}

fn print(rows: &[InboxRow], format: Format) -> Result<()> {
    let cells = |row: &InboxRow| {
        [
            row.id.to_string(),
            row.work_item.to_string(),
            row.state.name().to_owned(),
            short_age(Time::now().since(row.accepted_at)),
            row.actor.clone().unwrap_or_default(),
            if row.excerpt.is_empty() { row.kind.to_owned() } else { row.excerpt.clone() },
            row.note.clone(),
        ]
    };
    match format {
        Format::Json => output::json(&rows)?,
        Format::Text if rows.is_empty() => output::line("nothing is waiting"),
        Format::Text => output::table(
            ["ID", "WORK ITEM", "STATE", "AGE", "FROM", "WHAT", "NOTE"],
            rows.iter().map(cells),
        ),
    }
    Ok(())
}
