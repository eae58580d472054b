//! `the-loop permissions`, `allow` and `deny`.

use std::process::ExitCode;

use clap::Subcommand;
use serde_json::json;

use super::Cli;
use super::output::{self, Format};
use super::owner::{self, Way};
use crate::core::engine::Engine;
use crate::core::verbs::owner::Subject;
use crate::core::verbs::permissions;
use crate::core::views;
use crate::model::Result;

#[derive(Subcommand)]
pub enum Verb {
    /// Show the permission requests that wait for an answer
    Permissions {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Let an agent do what it has asked for, this once
    Allow {
        /// The request, such as p-3fa9c1
        id: String,
    },
    /// Refuse what an agent has asked for
    Deny {
        /// The request, such as p-3fa9c1
        id: String,
        /// Why, for the model
        reason: Vec<String>,
    },
}

impl Verb {
    pub fn way(&self, engine: &Engine) -> Result<Way> {
        match self {
            Self::Permissions { .. } => Ok(Way::Here),
            Self::Allow { id } | Self::Deny { id, .. } => Subject::asking(engine, id).map(Way::to),
        }
    }

    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let engine = cli.engine()?;
        match self {
            Self::Permissions { format } => list(cli, format)?,
            Self::Allow { id } => output::line(permissions::allow(engine, &cli.caller()?, &id)?),
            Self::Deny { id, reason } => {
                output::line(permissions::deny(engine, &cli.caller()?, &id, &reason.join(" "))?);
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list(cli: &Cli, format: Format) -> Result<()> {
    let engine = cli.engine()?;
    let mut open = views::permissions::list(engine)?;
    let others = owner::rows_elsewhere(engine, "list_permission_requests", json!({}))?;
    open.extend(others.into_iter().flat_map(|(_, rows)| rows));
    if format == Format::Json {
        return output::json(&open);
    }
    let shown = Vec::from_iter(open.iter().map(|request| {
        format!(
            "{}  {} asked {} ago to use {}\n    {}\nAnswer with {}.",
            request.id,
            request.session,
            output::age(request.at),
            request.tool,
            request.input.replace('\n', "\n    "),
            request.how_to_answer()
        )
    }));
    output::line(match shown.is_empty() {
        true => "no permission request is open".to_owned(),
        false => shown.join("\n\n"),
    });
    Ok(())
}
