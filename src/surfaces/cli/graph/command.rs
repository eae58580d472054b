//! The `graph` commands and their arguments.

use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Subcommand};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::place::{Place, Which, request};
use super::print::{listed, print_details, print_rejected};
use super::{check, describe};
use crate::config::LONGEST_HOOK_SECONDS;
use crate::core::engine::Engine;
use crate::core::graph::Status;
use crate::core::loops;
use crate::core::verbs::owner::Intent;
use crate::model::{Caller, Result, text};
use crate::surfaces::cli::output::{self, Format};
use crate::surfaces::cli::owner::Way;
use crate::surfaces::cli::side::Side;
use crate::surfaces::cli::{Cli, exit_unless};
use crate::sys::api_client::ApiClient;

#[derive(Args)]
pub struct Graph {
    #[command(flatten)]
    place: Place,

    #[command(subcommand)]
    verb: Verb,
}

#[derive(Args)]
struct Audit {
    /// Why; it is posted on the ticket
    #[arg(long)]
    reason: String,

    /// Who asks [default: your user name]
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
}

#[derive(Subcommand)]
enum Verb {
    /// Show where an item stands, node by node; exit 1 if a node up to there is unmet
    Status(Which),
    /// Print the current node's assignment
    Assignment(Which),
    /// Describe or draw a loop
    Show {
        /// The loop [default: pdlc-work-item-loop]
        name: Option<String>,
        /// The loop that pull requests follow
        #[arg(long, value_name = "NUMBER")]
        pr: Option<u64>,
        #[arg(long, value_enum, default_value_t)]
        format: describe::Drawing,
    },
    /// List and validate every loop; exit 1 if one can't be used
    Loops {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Claim that a node's work is done; exit 1 unless the claim holds
    Complete {
        #[command(flatten)]
        which: Which,
        /// The node that is claimed [default: the current one]
        #[arg(long)]
        node: Option<String>,
        #[arg(long, value_name = "NAME")]
        actor: Option<String>,
    },
    /// Run the current node's checks, and move on if they pass
    Advance(Which),
    /// Put an item at any node; this approves nothing
    Force {
        #[command(flatten)]
        which: Which,
        #[arg(long, value_name = "NODE")]
        to: String,
        #[command(flatten)]
        audit: Audit,
    },
    /// Skip nodes that are still ahead
    Skip {
        #[command(flatten)]
        which: Which,
        /// A node or a skip set. May be repeated
        #[arg(long = "node", value_name = "NODE", required = true, num_args = 1.., value_delimiter = ',')]
        nodes: Vec<String>,
        #[command(flatten)]
        audit: Audit,
    },
    /// Show or set the repositories in which an item needs a pull request
    Repos {
        #[command(flatten)]
        which: Which,
        /// May be repeated; the list is replaced
        #[arg(long = "repository", value_name = "OWNER/REPO")]
        repositories: Vec<String>,
        #[arg(long, conflicts_with = "repositories")]
        clear: bool,
    },
}

impl Graph {
    /// False if a confined agent does not have this command.
    pub fn fill_in(&mut self, side: &mut Side) -> Result<bool> {
        match self.verb {
            Verb::Status(_)
            | Verb::Assignment(_)
            | Verb::Show { .. }
            | Verb::Loops { .. }
            | Verb::Complete { .. }
            | Verb::Advance(_)
            | Verb::Repos { .. } => self.place.fill_in(side).map(|()| true),
            Verb::Force { .. } | Verb::Skip { .. } => Ok(false),
        }
    }

    pub fn way(&self, engine: &Engine) -> Result<Way> {
        let (which, intent) = match &self.verb {
            Verb::Show { .. } | Verb::Loops { .. } => return Ok(Way::Here),
            Verb::Status(which) | Verb::Assignment(which) => (which, Intent::Read),
            Verb::Repos { which, repositories, clear: false } if repositories.is_empty() => {
                (which, Intent::Read)
            }
            Verb::Advance(which)
            | Verb::Complete { which, .. }
            | Verb::Force { which, .. }
            | Verb::Skip { which, .. }
            | Verb::Repos { which, .. } => (which, Intent::Change),
        };
        self.place.way(engine, which.reference.as_ref().unwrap_or(&which.item), intent)
    }

    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let (engine, place) = (cli.engine()?, self.place);
        let ok = match self.verb {
            Verb::Status(which) => check::status(
                engine,
                &request!(CheckRequest, engine, place, which, recompute: false),
            )?,
            Verb::Assignment(which) => {
                let request = request!(CheckRequest, engine, place, which, recompute: false);
                output::line(text::clean(&loops::assignment(engine, &request)?));
                true
            }
            Verb::Show { name, pr, format } => describe::show(engine, &place, name, pr, format)?,
            Verb::Loops { format } => describe::loops(engine, format)?,
            Verb::Complete { which, node, actor } => {
                let caller = cli.caller()?;
                // The API does not know who asks it.
                let actor = actor.or_else(|| Some(caller.name().to_owned()));
                complete(
                    engine,
                    &caller,
                    &request!(CompleteRequest, engine, place, which, node: node, actor: actor),
                )?
            }
            Verb::Advance(which) => {
                advance(engine, &cli.caller()?, &request!(AdvanceRequest, engine, place, which))?
            }
            Verb::Force { which, to, audit: Audit { reason, actor } } => force(
                engine,
                &cli.caller()?,
                &request!(ForceRequest, engine, place, which, to_node: to, reason: reason, actor: actor),
            )?,
            Verb::Skip { which, nodes, audit: Audit { reason, actor } } => skip(
                engine,
                &cli.caller()?,
                &request!(SkipRequest, engine, place, which, nodes: nodes, reason: reason, actor: actor),
            )?,
            Verb::Repos { which, repositories, clear } => repos(
                engine,
                &cli.caller()?,
                &request!(ReposRequest, engine, place, which, repositories: Some(repositories), clear: clear),
            )?,
        };
        Ok(exit_unless(ok))
    }
}

/// An unconfined agent has no token and may have no right to write the state root, so it asks the
/// API. Where there is none, as under cron, the operation runs here.
fn call<Q: Serialize, A: DeserializeOwned>(
    engine: &Engine,
    caller: &Caller,
    path: &str,
    request: &Q,
    operation: fn(&Engine, &Caller, &Q) -> Result<A>,
) -> Result<A> {
    let config = engine.config();
    if matches!(caller, Caller::Agent(_))
        && let Some(api) = ApiClient::connect(&config, Duration::from_secs(LONGEST_HOOK_SECONDS))?
    {
        return api.post(path, request);
    }
    operation(engine, caller, request)
}

fn complete(engine: &Engine, caller: &Caller, request: &loops::CompleteRequest) -> Result<bool> {
    let claim: loops::Claim = call(engine, caller, "/graph/complete", request, loops::complete)?;
    output::json(&claim)?;
    Ok(matches!(claim.status, Status::Pass | Status::Noop))
}

fn advance(engine: &Engine, caller: &Caller, request: &loops::AdvanceRequest) -> Result<bool> {
    let row = call(engine, caller, "/graph/advance", request, loops::advance)?;
    output::line(format!("{}: {} → {}", request.work_item, row.node, row.status.name()));
    print_details(&row.messages);
    Ok(matches!(row.status, Status::Pass | Status::Wait))
}

fn force(engine: &Engine, caller: &Caller, request: &loops::ForceRequest) -> Result<bool> {
    let loops::Forced { work_item, from_node, to_node, warnings, .. } =
        loops::force(engine, caller, request)?;
    output::line(format!(
        "{work_item}: forced from {} to {to_node}",
        text::one_line(&from_node, 100)
    ));
    print_details(&warnings);
    Ok(true)
}

fn skip(engine: &Engine, caller: &Caller, request: &loops::SkipRequest) -> Result<bool> {
    let skipped: loops::Skipped = loops::skip(engine, caller, request)?;
    output::line(format!("{}: skipped {}", skipped.work_item, listed(&skipped.declared)));
    print_details(&skipped.warnings);
    print_rejected(&skipped.rejected);
    Ok(!skipped.declared.is_empty())
}

fn repos(engine: &Engine, caller: &Caller, request: &loops::ReposRequest) -> Result<bool> {
    let repos: loops::Repos = call(engine, caller, "/graph/repos", request, loops::repos)?;
    output::line(format!("{}: declares {}", repos.work_item, listed(&repos.declared)));
    print_rejected(&repos.rejected);
    Ok(repos.rejected.is_empty())
}
