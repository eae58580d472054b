//! Changes the course of a loop by hand.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::address::{actor, request};
use super::location::unexpected;
use crate::core::access::{self, Right};
use crate::core::engine::Engine;
use crate::core::graph::{Change, Changed, Disk, Rejected};
use crate::model::{Caller, Error, Repo, Result, text};

request! {
    pub struct ForceRequest {
        pub to_node: String,
        pub reason: String,
        pub actor: Option<String>,
    }
}

request! {
    pub struct SkipRequest {
        /// Nodes or skip sets.
        pub nodes: Vec<String>,
        pub reason: String,
        pub actor: Option<String>,
    }
}

request! {
    pub struct ReposRequest {
        /// The repositories that must each have a pull request. Unset: only report them.
        pub repositories: Option<Vec<String>>,
        #[serde(default)]
        pub clear: bool,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GraphForced")]
pub struct Forced {
    pub work_item: String,
    pub from_node: String,
    pub to_node: String,
    pub reason: String,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GraphSkipped")]
pub struct Skipped {
    pub work_item: String,
    pub declared: Vec<String>,
    pub rejected: Vec<Rejected>,
    pub reason: String,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "GraphRepos")]
pub struct Repos {
    pub work_item: String,
    pub declared: Vec<String>,
    pub rejected: Vec<Rejected>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Vec<String>>,
}

/// Puts a loop at any node, and says so on the ticket. It records no approval.
pub fn force(engine: &Engine, caller: &Caller, request: &ForceRequest) -> Result<Forced> {
    let config = engine.config();
    access::require(&config, caller, Right::Override("graph force"))?;
    let address = request.address(engine)?;
    let work_item = address.id.as_str().to_owned();
    let location = address.locate_to_change(engine, caller, &request.repo)?;
    let (reason, actor) = (reason(&request.reason)?, actor(&request.actor, caller));
    let change = Change::Force { to: request.to_node.clone(), reason, actor };
    let audit = match location.change(engine, change)? {
        Changed::Forced(audit) => audit,
        other => return Err(unexpected(&other)),
    };
    location.drive(engine, &Disk(&config))?;
    Ok(Forced {
        work_item,
        from_node: audit.from,
        to_node: audit.to,
        reason: audit.reason,
        warnings: audit.warnings,
    })
}

/// Declares that nodes which are still ahead will not run, and says so on the ticket.
pub fn skip(engine: &Engine, caller: &Caller, request: &SkipRequest) -> Result<Skipped> {
    access::require(&engine.config(), caller, Right::Override("graph skip"))?;
    let address = request.address(engine)?;
    let work_item = address.id.as_str().to_owned();
    let location = address.locate_to_change(engine, caller, &request.repo)?;
    let (reason, actor) = (reason(&request.reason)?, actor(&request.actor, caller));
    if request.nodes.is_empty() {
        return Err(Error::invalid("name at least one node or skip set"));
    }
    let change = Change::Skip { tokens: request.nodes.clone(), reason: reason.clone(), actor };
    match location.change(engine, change)? {
        Changed::Skipped { declared, rejected, warnings } => {
            Ok(Skipped { work_item, declared, rejected, reason, warnings })
        }
        other => Err(unexpected(&other)),
    }
}

/// Reports or replaces the repositories in which the item needs a pull request. One that is
/// rejected leaves the list as it was.
pub fn repos(engine: &Engine, caller: &Caller, request: &ReposRequest) -> Result<Repos> {
    let config = engine.config();
    access::require(&config, caller, Right::Verb)?;
    let address = request.address(engine)?;
    let work_item = address.id.as_str().to_owned();
    let location = address.locate_to_change(engine, caller, &request.repo)?;
    let asked = request.repositories.as_deref().unwrap_or_default();
    if request.clear && !asked.is_empty() {
        return Err(Error::invalid("either name repositories or clear them, not both"));
    }
    let (mut wanted, mut rejected) = (Vec::new(), Vec::new());
    for token in asked {
        let mut reject = |why| rejected.push(Rejected { token: token.clone(), why });
        match Repo::parse(token, config.hosts()) {
            Err(error) => reject(error.message),
            Ok(repo) if !config.declares(&repo) => {
                reject(format!("{repo} is not under `repositories` in the config"))
            }
            Ok(repo) if !wanted.contains(&repo) => wanted.push(repo),
            Ok(_) => {}
        }
    }
    if !rejected.is_empty() || (wanted.is_empty() && !request.clear) {
        let declared = location.read(engine, &Disk(&config))?.state.repos;
        return Ok(Repos { work_item, declared, rejected, previous: None });
    }
    let declared = wanted.iter().map(Repo::to_string).collect();
    match location.change(engine, Change::Repos(wanted))? {
        Changed::Repos { previous } => {
            Ok(Repos { work_item, declared, rejected, previous: Some(previous) })
        }
        other => Err(unexpected(&other)),
    }
}

fn reason(text: &str) -> Result<String> {
    let reason = Some(text::one_line(text, 1000)).filter(|reason| !reason.is_empty());
    reason.ok_or_else(|| {
        Error::invalid("give a reason; it is kept in the state and posted on the ticket")
    })
}
