//! `the-loop graph …`: reads and moves a work item's loop.

mod check;
mod describe;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

pub use check::Check;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::output::{self, Format};
use super::{Cli, exit_unless, operator, pane};
use crate::config::LONGEST_HOOK_SECONDS;
use crate::core::engine::Engine;
use crate::core::graph::{self, Status};
use crate::model::{Context, Error, Result, text};
use crate::sys::api_client::ApiClient;

#[derive(Args)]
pub struct Graph {
    #[command(flatten)]
    place: Place,

    #[command(subcommand)]
    verb: Verb,
}

#[derive(Args)]
struct Place {
    /// The checkout [default: the work item's own, else the one around this folder]
    #[arg(long, global = true, value_name = "DIR")]
    repo: Option<PathBuf>,

    /// The folder of specs in it [default: routing.graph.specDir]
    #[arg(long, global = true, value_name = "DIR")]
    spec_dir: Option<String>,
}

#[derive(Args)]
struct Which {
    /// issue-7, owner/repo#7, a ref or a URL
    item: String,

    /// The item's ref, when ITEM is a folder's name
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,

    /// This pull request's own loop, instead of the item's
    #[arg(long, value_name = "NUMBER")]
    pr: Option<u64>,

    /// That pull request's repository, if it is not the item's
    #[arg(long, value_name = "OWNER/REPO", requires = "pr")]
    pr_repo: Option<String>,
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

/// Builds one of the graph's requests, which all name a loop in the same way.
macro_rules! request {
    ($kind:ident, $engine:expr, $place:expr, $which:expr $(, $field:ident: $value:expr)*) => {
        graph::$kind {
            repo: $place.checkout($engine, $which.reference.as_ref().unwrap_or(&$which.item))?,
            spec_dir: $place.spec_dir.clone(),
            work_item: $which.item.clone(),
            item: $which.reference.clone(),
            pr: $which.pr,
            pr_repo: $which.pr_repo.clone(),
            $($field: $value,)*
        }
    };
}
use request;

impl Place {
    fn checkout(&self, engine: &Engine, item: &str) -> Result<PathBuf> {
        if let Some(repo) = &self.repo {
            return std::path::absolute(repo).map_err(|_| Error::invalid("--repo needs a path"));
        }
        if let Ok(item) = engine.parse_item(item)
            && let Some(checkout) = graph::checkout_of(engine, &item)?
        {
            return Ok(checkout);
        }
        let here = std::env::current_dir().context(|| "find the current folder")?;
        let config = engine.config();
        let spec_dir = self.spec_dir.as_ref().unwrap_or(&config.routing.graph.spec_dir);
        let top = here.ancestors().find(|dir| dir.join(".git").exists());
        let top = top.filter(|_| !here.join(spec_dir).is_dir()).map(Path::to_owned);
        Ok(top.unwrap_or(here))
    }
}

impl Graph {
    pub fn run(self, cli: &Cli) -> Result<ExitCode> {
        let (engine, place) = (cli.engine()?, self.place);
        let by = |actor: Option<String>| actor.or_else(|| Some(operator()));
        let ok = match self.verb {
            Verb::Status(which) => check::status(
                engine,
                &request!(CheckRequest, engine, place, which, recompute: false),
            )?,
            Verb::Assignment(which) => {
                let request = request!(CheckRequest, engine, place, which, recompute: false);
                output::line(text::clean(&graph::assignment(engine, &request)?));
                true
            }
            Verb::Show { name, pr, format } => describe::show(engine, &place, name, pr, format)?,
            Verb::Loops { format } => describe::loops(engine, format)?,
            Verb::Complete { which, node, actor } => complete(
                engine,
                &request!(CompleteRequest, engine, place, which, node: node, actor: by(actor)),
            )?,
            Verb::Advance(which) => {
                advance(engine, &request!(AdvanceRequest, engine, place, which))?
            }
            Verb::Force { which, to, audit: Audit { reason, actor } } => force(
                engine,
                &request!(ForceRequest, engine, place, which, to_node: to, reason: reason, actor: by(actor)),
            )?,
            Verb::Skip { which, nodes, audit: Audit { reason, actor } } => skip(
                engine,
                &request!(SkipRequest, engine, place, which, nodes: nodes, reason: reason, actor: by(actor)),
            )?,
            Verb::Repos { which, repositories, clear } => repos(
                engine,
                &request!(ReposRequest, engine, place, which, repositories: Some(repositories), clear: clear),
            )?,
        };
        Ok(exit_unless(ok))
    }
}

/// An agent's pane has no token and may have no right to write the state root, so it asks the
/// API. Where there is none, as under cron, the operation runs here.
fn call<Q: Serialize, A: DeserializeOwned>(
    engine: &Engine,
    path: &str,
    request: &Q,
    operation: fn(&Engine, &Q) -> Result<A>,
) -> Result<A> {
    let config = engine.config();
    if pane::is_agents(&config)
        && let Some(api) = ApiClient::connect(&config, Duration::from_secs(LONGEST_HOOK_SECONDS))?
    {
        return api.post(path, request);
    }
    operation(engine, request)
}

fn refuse_agents(engine: &Engine, verb: &str) -> Result<()> {
    match pane::is_agents(&engine.config()) {
        true => Err(Error::refused(format!(
            "`graph {verb}` is the operator's, and this is an agent's pane; ask with `the-loop ask`"
        ))),
        false => Ok(()),
    }
}

fn complete(engine: &Engine, request: &graph::CompleteRequest) -> Result<bool> {
    let claim: graph::Claim = call(engine, "/graph/complete", request, graph::complete)?;
    output::json(&claim)?;
    Ok(matches!(claim.status, Status::Pass | Status::Noop))
}

fn advance(engine: &Engine, request: &graph::AdvanceRequest) -> Result<bool> {
    let row = call(engine, "/graph/advance", request, graph::advance)?;
    output::line(format!("{}: {} → {}", request.work_item, row.node, row.status.name()));
    print_details(&row.messages);
    Ok(matches!(row.status, Status::Pass | Status::Wait))
}

fn force(engine: &Engine, request: &graph::ForceRequest) -> Result<bool> {
    refuse_agents(engine, "force")?;
    let graph::Forced { work_item, from_node, to_node, warnings, .. } =
        graph::force(engine, request)?;
    output::line(format!(
        "{work_item}: forced from {} to {to_node}",
        text::one_line(&from_node, 100)
    ));
    print_details(&warnings);
    Ok(true)
}

fn skip(engine: &Engine, request: &graph::SkipRequest) -> Result<bool> {
    refuse_agents(engine, "skip")?;
    let skipped: graph::Skipped = graph::skip(engine, request)?;
    output::line(format!("{}: skipped {}", skipped.work_item, listed(&skipped.declared)));
    print_details(&skipped.warnings);
    print_rejected(&skipped.rejected);
    Ok(!skipped.declared.is_empty())
}

fn repos(engine: &Engine, request: &graph::ReposRequest) -> Result<bool> {
    let repos: graph::Repos = call(engine, "/graph/repos", request, graph::repos)?;
    output::line(format!("{}: declares {}", repos.work_item, listed(&repos.declared)));
    print_rejected(&repos.rejected);
    Ok(repos.rejected.is_empty())
}

fn listed(names: &[String]) -> String {
    if names.is_empty() { "nothing".into() } else { text::clean(&names.join(", ")) }
}

fn print_details(messages: &[String]) {
    let text = text::clean(&messages.join("\n"));
    text.lines().for_each(|line| output::line(format!("    {line}")));
}

fn print_rejected(rejected: &[graph::Rejected]) {
    for graph::Rejected { token, why } in rejected {
        output::note(text::clean(&format!("rejected {token}: {why}")));
    }
}
