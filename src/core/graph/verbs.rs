//! The operations that change a loop. None of them can answer a gate.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::address::{given, request};
use super::home::{Attempt, Home};
use super::report::NodeReport;
use super::run::Run;
use super::state::{Declaration, Force};
use super::step::{self, Status};
use super::wording;
use crate::core::engine::Engine;
use crate::model::{Error, Event, Repo, Result, Time, text};

request! {
    pub struct CompleteRequest {
        /// The node that is claimed. Unset: the current one.
        pub node: Option<String>,
        pub actor: Option<String>,
    }
}

request! {
    pub struct AdvanceRequest {}
}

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
#[schemars(rename = "GraphClaim")]
pub struct Claim {
    pub node: String,
    pub status: Status,
    pub outcome: String,
    pub moved: bool,
    pub current_node: String,
    pub messages: Vec<String>,
    /// `already-past`, `not-current`, `not-started`, `busy` or empty.
    pub reason: String,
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

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "GraphRejected")]
pub struct Rejected {
    pub token: String,
    pub why: String,
}

/// Claims that a node's work is done. Its exit chain decides.
pub fn complete(engine: &Engine, request: &CompleteRequest) -> Result<Claim> {
    let home = request.address(engine)?.home_to_change(engine, &request.repo)?;
    let stored = home.read(engine)?;
    let node = given(&request.node).unwrap_or(&stored.state.current_node);
    let unheard = |run: &Run, status: Status, reason: &str, message: String| Claim {
        node: node.to_owned(),
        status,
        outcome: String::new(),
        moved: false,
        current_node: run.state.current_node.clone(),
        messages: vec![message],
        reason: reason.to_owned(),
    };
    if !stored.state.has_begun() {
        let message = format!("{} has not been started in this checkout", stored.state.work_item);
        return Ok(unheard(&stored, Status::Refused, "not-started", message));
    }
    let run = settled(engine, &home)?;
    let current = &run.node()?.id;
    let is_former = run.graph.former_nodes.contains_key(node);
    if run.graph.node(node).is_none() && !is_former {
        return Err(no_such_node(&run, node));
    }
    if node != current {
        let message = format!("the loop is at {current}, not at {node}");
        return Ok(match run.graph.position(node) < run.graph.position(current) {
            true => unheard(&run, Status::Noop, "already-past", message),
            false => unheard(&run, Status::Refused, "not-current", message),
        });
    }
    let attempt = home.attempt(engine, &run, Some(&actor(&request.actor)))?;
    Ok(claim(attempt, &home.drive(engine)?))
}

fn claim(Attempt { node, status, verdict }: Attempt, after: &Run) -> Claim {
    let ended_here = after.is_finished() && after.state.current_node == node;
    let moved = status == Status::Pass && !ended_here;
    let mut messages = verdict.messages.clone();
    messages.extend(match (after.current(), &after.owner) {
        (Some(next), None) if moved => Some(wording::next(after, next)),
        (Some(next), _) if moved && next.gate().is_some() => {
            Some(format!("End your turn: {} waits for a person.", next.id))
        }
        _ if moved => Some("End your turn: what comes next arrives as a message.".into()),
        (_, Some(_)) if status == Status::Escalated => {
            Some("A person has been told. Go on only if you can see the fix.".into())
        }
        _ => None,
    });
    Claim {
        outcome: verdict.label().to_owned(),
        current_node: after.state.current_node.clone(),
        reason: if status == Status::Busy { "busy" } else { "" }.into(),
        node,
        status,
        moved,
        messages,
    }
}

/// The loop, begun and with any interrupted step finished.
fn settled(engine: &Engine, home: &Home) -> Result<Run> {
    home.change(engine, |_| Ok(()))?;
    home.read(engine)
}

/// Runs the current node's exit chain once.
pub fn advance(engine: &Engine, request: &AdvanceRequest) -> Result<NodeReport> {
    let home = request.address(engine)?.home_to_change(engine, &request.repo)?;
    let Attempt { node, status, verdict } = home.attempt(engine, &settled(engine, &home)?, None)?;
    Ok(NodeReport::new(&home.drive(engine)?, &node, status, verdict))
}

/// Puts a loop at any node, and says so on the ticket. It records no approval.
pub fn force(engine: &Engine, request: &ForceRequest) -> Result<Forced> {
    let home = request.address(engine)?.home_to_change(engine, &request.repo)?;
    let (reason, actor) = (reason(&request.reason)?, actor(&request.actor));
    let forced = home.change(engine, |run| {
        let graph = run.graph.clone();
        let to = graph.node(&request.to_node).ok_or_else(|| no_such_node(run, &request.to_node))?;
        let audit = Force { reason, actor, ..Force::default() };
        let (audit, moved) = step::force(&graph, &mut run.state, to, audit, Time::now());
        let event = Event::warning("graph.forced").with("from", &audit.from).with("to", &audit.to);
        run.note(event.with("actor", &audit.actor).with("reason", &audit.reason));
        let what =
            format!("forced this from {} to `{}`", text::code_span(&audit.from, 100), audit.to);
        run.comment(audit_comment(&audit.actor, &what, &audit.reason, &audit.warnings));
        run.react(vec![moved]);
        Ok(Forced {
            work_item: run.state.work_item.clone(),
            from_node: audit.from,
            to_node: audit.to,
            reason: audit.reason,
            warnings: audit.warnings,
        })
    })?;
    home.drive(engine).map(|_| forced)
}

/// Declares that nodes which are still ahead will not run, and says so on the ticket.
pub fn skip(engine: &Engine, request: &SkipRequest) -> Result<Skipped> {
    let home = request.address(engine)?.home_to_change(engine, &request.repo)?;
    let (reason, by) = (reason(&request.reason)?, actor(&request.actor));
    if request.nodes.is_empty() {
        return Err(Error::invalid("name at least one node or skip set"));
    }
    home.change(engine, |run| {
        let (graph, at) = (run.graph.clone(), Time::now().into());
        let (mut declared, mut rejected, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for token in &request.nodes {
            let mut reject = |why| rejected.push(Rejected { token: token.clone(), why });
            let Some(nodes) = graph.expand(token) else {
                reject(format!("{} has no such node or skip set", graph.name));
                continue;
            };
            for node in nodes {
                if let Some(why) = step::unskippable(&graph, &run.state, node) {
                    reject(why);
                } else if !declared.contains(&node.id) {
                    let (via, token) = ("cli".into(), token.clone());
                    let skip =
                        Declaration { via, token, by: by.clone(), reason: reason.clone(), at };
                    run.state.skips.insert(node.id.clone(), skip);
                    warnings.extend(
                        node.gate().map(|_| format!("nobody will answer the gate {}", node.id)),
                    );
                    declared.push(node.id.clone());
                }
            }
        }
        if let Some(first) = declared.first().and_then(|id| run.state.skips.get(id)).cloned() {
            declared.extend(step::skip_empty_gates(&graph, &mut run.state, &first));
            let event = Event::info("graph.skips_declared").with("nodes", &declared);
            run.note(event.with("actor", &by).with("reason", &reason));
            run.comment(audit_comment(
                &by,
                &format!("skipped {}", declared.join(", ")),
                &reason,
                &warnings,
            ));
        }
        let work_item = run.state.work_item.clone();
        Ok(Skipped { work_item, declared, rejected, reason, warnings })
    })
}

/// Reports or replaces the repositories in which the item needs a pull request. One that is
/// rejected leaves the list as it was.
pub fn repos(engine: &Engine, request: &ReposRequest) -> Result<Repos> {
    let home = request.address(engine)?.home_to_change(engine, &request.repo)?;
    let (config, asked) = (engine.config(), request.repositories.as_deref().unwrap_or_default());
    if request.clear && !asked.is_empty() {
        return Err(Error::invalid("either name repositories or clear them, not both"));
    }
    let (mut wanted, mut rejected) = (Vec::new(), Vec::new());
    for token in asked {
        let mut reject = |why| rejected.push(Rejected { token: token.clone(), why });
        match Repo::parse(token, config.default_host()) {
            Err(error) => reject(error.message),
            Ok(repo) if !config.declares(&repo) => {
                reject(format!("{repo} is not under `repositories` in the config"))
            }
            Ok(repo) if !wanted.contains(&repo) => wanted.push(repo),
            Ok(_) => {}
        }
    }
    if !rejected.is_empty() || (wanted.is_empty() && !request.clear) {
        let state = home.read(engine)?.state;
        return Ok(Repos {
            work_item: state.work_item,
            declared: state.repos,
            rejected,
            previous: None,
        });
    }
    home.change(engine, |run| {
        let declared: Vec<String> = wanted.iter().map(Repo::to_string).collect();
        let previous = Some(std::mem::replace(&mut run.state.repos, declared.clone()));
        Ok(Repos { work_item: run.state.work_item.clone(), declared, rejected, previous })
    })
}

fn actor(named: &Option<String>) -> String {
    text::one_line(given(named).unwrap_or("operator"), 100)
}

fn reason(text: &str) -> Result<String> {
    let reason = Some(text::one_line(text, 1000)).filter(|reason| !reason.is_empty());
    reason.ok_or_else(|| {
        Error::invalid("give a reason; it is kept in the state and posted on the ticket")
    })
}

fn no_such_node(run: &Run, id: &str) -> Error {
    let (name, ids) = (&run.graph.name, run.graph.node_ids());
    Error::invalid(format!("{name} has no node {id:?}; it has {ids}"))
}

fn audit_comment(actor: &str, what: &str, reason: &str, warnings: &[String]) -> String {
    let (actor, reason) = (text::code_span(actor, 100), text::code_span(reason, 1000));
    let warnings: String = warnings.iter().map(|warning| format!("\n- {warning}")).collect();
    format!("{actor} {what}: {reason}\n{warnings}")
}
