//! Opening an item's session, and linking pull requests to it.

use super::step::Step;
use crate::config::{Config, SessionPerPr};
use crate::core::graph::Inputs;
use crate::core::item::{Item, agent_name};
use crate::model::{Event, ItemRef, Repo, Result};
use crate::store::records::{Session, SessionStatus};

/// Makes the item's session active, keeping its conversation if it has one. Starts no agent.
pub fn open(step: &mut Step) -> Result<()> {
    let mut own = step.item.sessions.own().cloned().unwrap_or_else(|| fresh(step));
    own.status = SessionStatus::Active;
    if !own.has_own_agent() {
        own.agent_name = free_name(step, step.id)?;
    }
    step.item.sessions.set_session(step.id, own);
    step.item.sessions.take_up_suspended();
    Ok(())
}

/// Links a pull request to the live item, or reopens the link. Says whether it is new.
pub fn link(step: &mut Step, pull: &ItemRef) -> Result<bool> {
    let own = step.item.sessions.own().filter(|own| own.is_live()).cloned();
    let own = own.ok_or_else(|| step.id.no_session())?;
    let known = step.item.sessions.session(pull).cloned();
    let is_new = known.is_none();
    let session = match known {
        Some(known) => known,
        None if gets_own_agent(&step.item, &pull.repo, step.config, step.facts) => {
            Session { agent_name: free_name(step, pull)?, ..fresh(step) }
        }
        None => Session { harness: own.harness, cwd: own.cwd, ..fresh(step) },
    };
    let has_agent = session.has_own_agent();
    step.item.sessions.set_session(pull, Session { status: own.status, ..session });
    step.on_loops(|graph, loops| graph.pull_linked(loops, pull, has_agent, None))?;
    if is_new {
        step.log(Event::info("session.pr_linked").item(step.id).with("pull_request", pull));
    }
    Ok(is_new)
}

/// Whether a new pull request of the item's in `repo` would. Two agents must not share a folder, so
/// that needs a workspace.
pub fn gets_own_agent(item: &Item, repo: &Repo, config: &Config, inputs: &dyn Inputs) -> bool {
    let chosen = item.position(config, inputs).and_then(|at| at.choices().session_per_pr);
    config.routing.workspace.root.is_some()
        && match chosen.unwrap_or(config.routing.sessions.session_per_pr) {
            SessionPerPr::Always => true,
            SessionPerPr::CrossRepository => repo != config.code_of(&item.id().repo),
            SessionPerPr::Never => false,
        }
}

fn fresh(step: &Step) -> Session {
    let harness = step.config.default_harness().name.clone();
    Session { harness, created_at: step.now, ..Session::default() }
}

/// `loop-<slug>`, unless another session has that: slugs collide.
pub fn free_name(step: &Step, of: &ItemRef) -> Result<String> {
    let numbered = (2..).map(|nth| format!("{}-{nth}", of.unique_slug()));
    for slug in [of.slug(), of.unique_slug()].into_iter().chain(numbered) {
        let name = agent_name(&slug);
        let is_own = step.item.sessions.all.iter().any(|(_, session)| session.agent_name == name);
        if !is_own && !*step.facts.name_taken(&name)? {
            return Ok(name);
        }
    }
    unreachable!("only so many names are taken")
}
