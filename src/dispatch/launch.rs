//! Getting an agent ready to be started: its folder, its harness and its record.

use super::{prompt, step};
use crate::app::App;
use crate::model::{Agent, Error, Event, ItemRef, Notice, Prompt, Result, Subject, Target};
use crate::sessions::{self, Approval};
use crate::store::db::Row;
use crate::store::records::Endpoint;
use crate::{agents, graph, standing, workspaces};

/// An agent that has no pane, with all that it needs to get one.
pub struct Launch {
    agent: Agent,
    /// Opens a conversation that is new.
    briefing: Option<String>,
    is_first: bool,
}

/// Makes or heals the checkout, which can take minutes.
pub fn prepare(app: &App, lane: &Target, session: &Target, known: Option<Agent>) -> Result<Launch> {
    match (lane, session, known) {
        (Target::Item(item), Target::Item(of), known) => {
            prepare_item(app, item, of, known.is_none())
        }
        (_, Target::Standing(name), Some(agent)) => {
            let briefing = (!agents::has_conversation(app, &agent)?)
                .then(|| standing::briefing(app, name))
                .transpose()?;
            Ok(Launch { agent, briefing, is_first: false })
        }
        _ => Err(Error::not_found(format!("{session} is not running"))),
    }
}

fn prepare_item(app: &App, item: &ItemRef, of: &ItemRef, is_first: bool) -> Result<Launch> {
    let config = app.config();

    let mut endpoint = app
        .sessions()
        .get(item)?
        .endpoint(of)
        .cloned()
        .ok_or_else(|| Error::not_found(format!("{of} has no session")))?;
    // A registered conversation lives in a folder of the operator's choosing.
    let root = config.routing.workspace.root.as_ref().and_then(|root| root.canonicalize().ok());
    if is_first || !endpoint.cwd.is_dir() || root.is_some_and(|root| endpoint.cwd.starts_with(root))
    {
        endpoint.cwd = workspaces::prepare(app, of, subject(app, of)?.head.as_ref())?;
    }
    if is_first {
        choose_harness(app, item, &mut endpoint)?;
        if of != item {
            graph::pr_linked(app, item, of, Some(&endpoint.cwd))?;
        }
    }
    let agent = endpoint
        .agent(of)
        .ok_or_else(|| Error::failed(format!("the record of {of} names no tmux session")))?;
    let briefing = match agents::has_conversation(app, &agent)? {
        true => None,
        false => Some(prompt::briefing(
            &config,
            item,
            of,
            &subject(app, of)?,
            graph::context(app, item, of)?,
        )?),
    };
    Ok(Launch { agent, briefing, is_first })
}

fn choose_harness(app: &App, item: &ItemRef, endpoint: &mut Endpoint) -> Result<()> {
    let (config, choices) = (app.config(), graph::choices(app, item)?);
    let harness =
        choices.harness.and_then(|name| config.harness(&name)).unwrap_or(config.default_harness());
    (endpoint.harness, endpoint.harness_args) = (harness.name.clone(), harness.args.clone());
    endpoint.model = choices.model.or(harness.default_model.clone()).unwrap_or_default();
    endpoint.effort = choices.effort.unwrap_or_default();
    endpoint.harness_session_id = agents::placeholder_id();
    Ok(())
}

/// The approved text if there is one, so that a spawn seldom waits for GitHub.
fn subject(app: &App, of: &ItemRef) -> Result<Subject> {
    if let Some(approval) = Approval::load(app, of)? {
        return Ok(approval.subject);
    }
    let mut subject = app
        .github()
        .subject(of)?
        .ok_or_else(|| Error::not_found(format!("{of} does not exist")))?;
    sessions::approved_text(app, of, &mut subject)?;
    Ok(subject)
}

impl Launch {
    /// Starts the agent on `body`, and returns it as it now is.
    pub fn start(self, app: &App, first: &Row, marker: &str, body: &str) -> Result<Agent> {
        let Self { mut agent, briefing, is_first } = self;
        let resumed = briefing.is_none();
        let text =
            briefing.map_or_else(|| body.to_owned(), |briefing| format!("{briefing}\n\n{body}"));
        // The record comes first, so that no pane exists which a crash could leave unknown.
        remember(app, &first.lane, &agent)?;
        agent.conversation = agents::launch(app, &agent, &Prompt::new(marker, &text))?;
        remember(app, &first.lane, &agent)?;

        let event = match (is_first, agent.owner == first.lane) {
            (true, true) => Event::info("session.spawned"),
            (true, false) => Event::info("session.pr_spawned"),
            (false, _) => Event::info("session.respawned").with("resumed", resumed),
        };
        let event = step::about(event, first)
            .with("harness", &agent.harness)
            .with("tmux_target", &agent.name);
        app.emit(event.with("harness_session_id", &agent.conversation));
        Ok(agent)
    }
}

/// Writes how an item's agent was started into its record.
pub fn remember(app: &App, lane: &Target, agent: &Agent) -> Result<()> {
    let (Some(item), Some(of)) = (lane.item(), agent.owner.item()) else {
        return Ok(());
    };
    app.sessions().update(item, |record| {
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
pub fn announce(app: &App, item: &ItemRef, of: &ItemRef, endpoint: &Endpoint) -> Result<()> {
    let config = app.config();
    let key = format!("started:{}:{}", of.key(), endpoint.created_at.seconds());
    let instance = Some(&config.instance.name).filter(|name| !name.is_empty());
    let place = instance.map(|name| format!(" on `{name}`")).unwrap_or_default();
    let started = format!("A {} session{place} is working on {}.", endpoint.harness, of.short());
    if config.routing.announce.enabled {
        let how = format!(
            "Comments here reach it. To watch it: `the-loop sessions attach {}`.",
            of.short()
        );
        step::comment(app, &key, of, format!("{started} {how}"))?;
    }
    step::notify(app, &key, Notice::new("session.started", item, started))
}
