//! What the operator or an agent can do to a loop. None of it can answer a gate.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::hooks::{self, Occasion};
use super::run::Run;
use super::state::{Completion, Declaration, Force};
use super::verdict::{Status, Verdict};
use super::{moves, wording};
use crate::model::{Event, Repo, Result, text};

/// Each first begins the loop, or moves it on from a node that its graph no longer has.
#[derive(Clone, Debug)]
pub enum Change {
    /// No more than that.
    Settle,
    /// Steps on the verdict of an exit chain.
    Judged(Judgement),
    Force {
        to: String,
        reason: String,
        actor: String,
    },
    /// `tokens` are nodes or skip sets.
    Skip {
        tokens: Vec<String>,
        reason: String,
        actor: String,
    },
    /// Replaces the repositories in which the item needs a pull request.
    Repos(Vec<Repo>),
    /// Escalates, since this many code nodes have run in a row.
    Circle(usize),
}

#[derive(Clone, Debug)]
pub enum Changed {
    Done,
    Stepped(Status),
    /// The loop moved while it was being judged, so the verdict was dropped.
    Outdated,
    Forced(Force),
    Skipped {
        declared: Vec<String>,
        rejected: Vec<Rejected>,
        warnings: Vec<String>,
    },
    Repos {
        previous: Vec<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "GraphRejected")]
pub struct Rejected {
    pub token: String,
    pub why: String,
}

/// A verdict, with the position that it is about.
#[derive(Clone, Debug)]
pub struct Judgement {
    pub node: String,
    entries: u32,
    unfinished_pulls: Vec<String>,
    pub verdict: Verdict,
    /// Who claimed that the node is done.
    pub claimant: Option<String>,
    /// It took so long that the claimant may have stopped waiting for it.
    pub is_late: bool,
}

impl Run<'_> {
    /// Runs the current node's exit chain, commands included.
    pub fn judge(&self) -> Result<Judgement> {
        let node = self.node()?;
        Ok(Judgement {
            node: node.id.clone(),
            entries: self.state.visit(&node.id).attempts,
            unfinished_pulls: self.unfinished_pulls.clone(),
            verdict: hooks::judge(self, node, Occasion::Claim),
            claimant: None,
            is_late: false,
        })
    }

    pub fn change(&mut self, change: &Change) -> Result<Changed> {
        self.settle();
        match change {
            Change::Settle => Ok(Changed::Done),
            Change::Judged(judgement) => self.step_on(judgement),
            Change::Force { to, reason, actor } => self.force(to, reason, actor),
            Change::Skip { tokens, reason, actor } => Ok(self.skip(tokens, reason, actor)),
            Change::Repos(repos) => {
                let declared = repos.iter().map(Repo::to_string).collect();
                Ok(Changed::Repos { previous: std::mem::replace(&mut self.state.repos, declared) })
            }
            Change::Circle(steps) => {
                let reason = format!("{steps} code nodes ran in a row; the graph has a circle");
                let (_, moves) = moves::escalate(&mut self.state, reason, self.env.now);
                self.react(moves);
                Ok(Changed::Done)
            }
        }
    }

    fn step_on(&mut self, judgement: &Judgement) -> Result<Changed> {
        let Judgement { node, verdict, .. } = judgement;
        if self.state.current_node != *node
            || self.state.visit(node).attempts != judgement.entries
            || self.unfinished_pulls != judgement.unfinished_pulls
        {
            return Ok(Changed::Outdated);
        }
        if let Some(by) = judgement.claimant.clone().filter(|_| self.gate().is_none()) {
            self.state.completions.insert(node.clone(), Completion { at: self.env.now.into(), by });
            if judgement.is_late && !verdict.status.is_met() {
                self.tell(wording::late_verdict(self.node()?, verdict));
            }
        }
        Ok(Changed::Stepped(self.apply(verdict, Vec::new())))
    }

    fn force(&mut self, to: &str, reason: &str, actor: &str) -> Result<Changed> {
        let to = self.node_named(to)?.clone();
        let audit = Force { reason: reason.into(), actor: actor.into(), ..Force::default() };
        let (audit, moved) = moves::force(&self.graph, &mut self.state, &to, audit, self.env.now);
        let event = Event::warning("graph.forced").with("from", &audit.from).with("to", &audit.to);
        self.note(event.with("actor", actor).with("reason", reason));
        let what =
            format!("forced this from {} to `{}`", text::code_span(&audit.from, 100), audit.to);
        self.comment(wording::audit(actor, &what, reason, &audit.warnings));
        self.react(vec![moved]);
        Ok(Changed::Forced(audit))
    }

    fn skip(&mut self, tokens: &[String], reason: &str, actor: &str) -> Changed {
        let graph = self.graph.clone();
        let by_cli = Declaration {
            via: "cli".into(),
            token: String::new(),
            by: actor.into(),
            reason: reason.into(),
            at: self.env.now.into(),
        };
        let (mut declared, mut rejected, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for token in tokens {
            let mut reject = |why| rejected.push(Rejected { token: token.clone(), why });
            let Some(nodes) = graph.expand(token) else {
                reject(format!("{} has no such node or skip set", graph.name));
                continue;
            };
            for node in nodes {
                if let Some(why) = moves::unskippable(&graph, &self.state, node) {
                    reject(why);
                } else if !declared.contains(&node.id) {
                    let skip = Declaration { token: token.clone(), ..by_cli.clone() };
                    self.state.skips.insert(node.id.clone(), skip);
                    warnings.extend(
                        node.gate().map(|_| format!("nobody will answer the gate {}", node.id)),
                    );
                    declared.push(node.id.clone());
                }
            }
        }
        if !declared.is_empty() {
            declared.extend(moves::skip_empty_gates(&graph, &mut self.state, &by_cli));
            let event = Event::info("graph.skips_declared").with("nodes", &declared);
            self.note(event.with("actor", actor).with("reason", reason));
            let what = format!("skipped {}", declared.join(", "));
            self.comment(wording::audit(actor, &what, reason, &warnings));
        }
        Changed::Skipped { declared, rejected, warnings }
    }
}
