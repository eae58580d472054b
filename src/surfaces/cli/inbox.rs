//! `the-loop inbox`.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Cli;
use super::output::{self, Format};
use super::owner::{self, Way};
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::core::verbs::inbox::{self, Chosen};
use crate::core::verbs::owner::{Intent, Subject};
use crate::core::views::inbox::{InboxRow, list};
use crate::model::{Caller, Error, Result, Time};
use crate::surfaces::api::asking;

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
pub struct Choice {
    #[command(flatten)]
    rows: Rows,
    /// In a cluster, the member whose row the id names
    #[arg(long, value_name = "NAME", conflicts_with = "all")]
    member: Option<String>,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Rows {
    /// A row's id, or a work item for all of its parked rows
    #[arg(value_name = "ID|ITEM")]
    which: Option<String>,
    /// Every parked row
    #[arg(long)]
    all: bool,
}

/// A row as the API gives it, which is how other members' come.
type Listed = Value;
type Change = fn(&Engine, &Caller, &Chosen) -> Result<Vec<InboxRow>>;

impl Choice {
    fn chosen(&self, engine: &Engine) -> Result<Chosen> {
        Ok(match self.rows.which.as_deref().map(|which| (which.parse(), which)) {
            None => Chosen::All,
            Some((Ok(id), _)) => Chosen::Row(id),
            Some((_, name)) => Chosen::Lane(engine.parse_target(name)?),
        })
    }

    fn change(&self, cli: &Cli, operation: &str, here: Change) -> Result<Vec<Listed>> {
        let (engine, caller) = (cli.engine()?, cli.caller()?);
        let (config, chosen) = (engine.config(), self.chosen(engine)?);
        let own = &config.instance.name;
        match (&chosen, &self.member, config.cluster.is_on()) {
            (Chosen::Row(_), None, true) => {
                return Err(Error::invalid(format!(
                    "each member numbers its own rows; add --member NAME, which for this one is {own}"
                )));
            }
            (Chosen::Row(id), Some(member), true) if member != own => {
                access::require(&config, &caller, Right::Approve("this for another member"))?;
                let input = json!({"id": id, "actor": caller.name()});
                let changed: Value = asking::change(engine, member, (operation, input))?;
                return Ok(changed["rows"].as_array().cloned().unwrap_or_default());
            }
            (Chosen::Lane(_), Some(_), _) | (_, Some(_), false) => {
                return Err(Error::invalid("--member goes with a row's id, in a cluster"));
            }
            (Chosen::All, ..) => owner::note_that_all_is_ours(engine),
            _ => {}
        }
        Ok(here(engine, &caller, &chosen)?.iter().map(|row| json!(row)).collect())
    }
}

impl Command {
    pub fn way(&self, engine: &Engine) -> Result<Way> {
        Ok(Way::to(match self {
            Self::List { item: Some(item), .. } => Subject::known(engine, item, Intent::Read)?,
            Self::List { item: None, .. } => None,
            Self::Retry(choice) | Self::Drop(choice) => match choice.chosen(engine)? {
                Chosen::Lane(lane) => Subject::known(engine, &lane.to_string(), Intent::Change)?,
                Chosen::Row(_) | Chosen::All => None,
            },
        }))
    }

    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let (verb, rows) = match self {
            Self::List { item, all, limit, format } => {
                print(&listed(cli.engine()?, item.as_deref(), all, limit)?, format)?;
                return Ok(ExitCode::SUCCESS);
            }
            Self::Retry(choice) => {
                ("retrying", choice.change(cli, "retry_inbox_row", inbox::retry)?)
            }
            Self::Drop(choice) => {
                ("dropped", choice.change(cli, "drop_inbox_row", inbox::discard)?)
            }
        };
        if rows.is_empty() {
            output::line("nothing is parked");
        }
        for row in &rows {
            output::line(format!("{verb} row {} of {}", row["id"], text_of(row, "workItem")));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// In a cluster each row names its member, and without an item every member is asked.
fn listed(engine: &Engine, item: Option<&str>, all: bool, limit: u32) -> Result<Vec<Listed>> {
    let lane = item.map(|item| engine.parse_target(item)).transpose()?;
    let rows = list(engine.db(), lane.as_ref(), all, limit)?;
    let (config, own) = (engine.config(), Vec::from_iter(rows.iter().map(|row| json!(row))));
    if !config.cluster.is_on() {
        return Ok(own);
    }
    let mut parts = vec![(config.instance.name.clone(), own)];
    if lane.is_none() {
        parts.extend(owner::rows_elsewhere(engine, "list_inbox", json!({"all": all}))?);
    }
    let mut rows = Vec::new();
    for (member, mut part) in parts {
        part.iter_mut().for_each(|row| row["instance"] = member.as_str().into());
        rows.append(&mut part);
    }
    rows.sort_by_cached_key(accepted_at);
    Ok(rows.split_off(rows.len().saturating_sub(limit as usize)))
}

fn text_of<'r>(row: &'r Listed, field: &str) -> &'r str {
    row[field].as_str().unwrap_or_default()
}

fn accepted_at(row: &Listed) -> Option<Time> {
    Time::deserialize(&row["acceptedAt"]).ok()
}

fn print(rows: &[Listed], format: Format) -> Result<()> {
    let cells = |row: &Listed| {
        let text = |field| text_of(row, field).to_owned();
        let on_member = row["instance"].as_str().map(|member| format!(" on {member}"));
        [
            format!("{}{}", row["id"], on_member.unwrap_or_default()),
            text("workItem"),
            text("state"),
            accepted_at(row).map(output::age).unwrap_or_default(),
            text("actor"),
            if text("excerpt").is_empty() { text("kind") } else { text("excerpt") },
            text("note"),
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
