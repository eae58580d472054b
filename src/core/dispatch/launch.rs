//! Getting an agent ready to be started: its folder, its harness and its record.

use super::{prompt, step};
use crate::adapters::agents;
use crate::core::engine::Engine;
use crate::core::sessions::{self, Approval};
use crate::core::{graph, standing, workspaces};
use crate::model::{Agent, Error, Event, ItemRef, Notice, Prompt, Result, Subject, Target};
use crate::store::db::Row;
use crate::store::records::Endpoint;

/// An agent that has no pane, with all that it needs to get one.
pub struct Launch {
    agent: Agent,
    /// Opens a conversation that is new.
    briefing: Option<String>,
    is_first: bool,
}

/// Makes or heals the checkout, which can take minutes.
pub fn prepare(
    engine: &Engine,
    lane: &Target,
    session: &Target,
    known: Option<Agent>,
) -> Result<Launch> {
    match (lane, session, known) {
        (Target::Item(item), Target::Item(of), known) => {
            prepare_item(engine, item, of, known.is_none())
        }
        (_, Target::Standing(name), Some(agent)) => {
            let briefing = (!agents::has_conversation(engine, &agent)?)
                .then(|| standing::briefing(engine, name))
                .transpose()?;
            Ok(Launch { agent, briefing, is_first: false })
        }
        _ => Err(Error::not_found(format!("{session} is not running"))),
    }
}

fn prepare_item(engine: &Engine, item: &ItemRef, of: &ItemRef, is_first: bool) -> Result<Launch> {
    let config = engine.config();

    let mut endpoint = engine
        .sessions()
        .get(item)?
        .endpoint(of)
        .cloned()
        .ok_or_else(|| Error::not_found(format!("{of} has no session")))?;
    // A registered conversation lives in a folder of the operator's choosing.
    let root = config.routing.workspace.root.as_ref().and_then(|root| root.canonicalize().ok());
    if is_first || !endpoint.cwd.is_dir() || root.is_some_and(|root| endpoint.cwd.starts_with(root))
    {
        endpoint.cwd = workspaces::prepare(
            &engine.config(),
            engine,
            of,
            subject(engine, of)?.head.as_ref(),
            &|| false,
        )?;
    }
    if is_first {
        choose_harness(engine, item, &mut endpoint)?;
        if of != item {
            graph::pr_linked(engine, item, of, Some(&endpoint.cwd))?;
        }
    }
    let agent = endpoint
        .agent(of)
        .ok_or_else(|| Error::failed(format!("the record of {of} names no tmux session")))?;
    let briefing = match agents::has_conversation(engine, &agent)? {
        true => None,
        false => Some(prompt::briefing(
            &config,
            item,
            of,
            &subject(engine, of)?,
            graph::context(engine, item, of)?,
        )?),
    };
    Ok(Launch { agent, briefing, is_first })
}

fn choose_harness(engine: &Engine, item: &ItemRef, endpoint: &mut Endpoint) -> Result<()> {
    let (config, choices) = (engine.config(), graph::choices(engine, item)?);
    let harness =
        choices.harness.and_then(|name| config.harness(&name)).unwrap_or(config.default_harness());
    (endpoint.harness, endpoint.harness_args) = (harness.name.clone(), harness.args.clone());
    endpoint.model = choices.model.or(harness.default_model.clone()).unwrap_or_default();
    endpoint.effort = choices.effort.unwrap_or_default();
    endpoint.harness_session_id = agents::placeholder_id();
    Ok(())
}

/// The approved text if there is one, so that a spawn seldom waits for GitHub.
fn subject(engine: &Engine, of: &ItemRef) -> Result<Subject> {
    if let Some(approval) = Approval::load(engine, of)? {
        return Ok(approval.subject);
    }
    let mut subject = engine
        .github()
        .subject(of)?
        .ok_or_else(|| Error::not_found(format!("{of} does not exist")))?;
    sessions::approved_text(engine, of, &mut subject)?;
    Ok(subject)
}

impl Launch {
    /// Starts the agent on `body`, and returns it as it now is.
    pub fn start(self, engine: &Engine, first: &Row, marker: &str, body: &str) -> Result<Agent> {
        let Self { mut agent, briefing, is_first } = self;
        let resumed = briefing.is_none();
        let text =
            briefing.map_or_else(|| body.to_owned(), |briefing| format!("{briefing}\n\n{body}"));
        // The record comes first, so that no pane exists which a crash could leave unknown.
        remember(engine, &first.lane, &agent)?;
        agent.conversation = agents::launch(engine, &agent, &Prompt::new(marker, &text))?;
        remember(engine, &first.lane, &agent)?;

        let event = match (is_first, agent.owner == first.lane) {
            (true, true) => Event::info("session.spawned"),
            (true, false) => Event::info("session.pr_spawned"),
            (false, _) => Event::info("session.respawned").with("resumed", resumed),
        };
        let event = step::about(event, first)
            .with("harness", &agent.harness)
            .with("tmux_target", &agent.name);
        engine.emit(event.with("harness_session_id", &agent.conversation));
        Ok(agent)
    }
}

/// Writes how an item's agent was started into its record.
pub fn remember(engine: &Engine, lane: &Target, agent: &Agent) -> Result<()> {
    let (Some(item), Some(of)) = (lane.item(), agent.owner.item()) else {
        return Ok(());
    };
    engine.sessions().update(item, |record| {
        if let Some(endpoint) = record.endpoint_mut(of) {
            (endpoint.harness, endpoint.harness_args) = (agent.harness.clone(), agent.args.clone());
            (endpoint.harness_session_id, endpoint.cwd) =
                (agent.conversation.clone(), agent.cwd.clone());
            endpoint.model = agent.model.clone().unwrap_or_default();
            endpoint.effort = agent.effort.clone().unwrap_or_default();
        }
        Ok(())
    })
}

/// Says on the ticket and in the channels that the agent has taken its first prompt.
pub fn announce(engine: &Engine, item: &ItemRef, of: &ItemRef, endpoint: &Endpoint) -> Result<()> {
    let config = engine.config();
    let key = format!("started:{}:{}", of.key(), endpoint.created_at.seconds());
    let instance = Some(&config.instance.name).filter(|name| !name.is_empty());
    let place = instance.map(|name| format!(" on `{name}`")).unwrap_or_default();
    let started = format!("A {} session{place} is working on {}.", endpoint.harness, of.short());
    if config.routing.announce.enabled {
        let how = format!(
            "Comments here reach it. To watch it: `the-loop sessions attach {}`.",
            of.short()
        );
        step::comment(engine, &key, of, format!("{started} {how}"))?;
    }
    step::notify(engine, &key, Notice::new("session.started", item, started))
}
