//! What is wrong with a graph or a loop, for `status`.

use std::time::Duration;

use super::definition::{self, Actor};
use super::record::Record;
use super::run::Run;
use super::state::Parked;
use super::wording;
use crate::adapters::agents;
use crate::core::engine::Engine;
use crate::model::{
    Agent, AgentState, ItemRef, Observation, Result, Target, Time, short_age, text,
};
use crate::store::records::{Mark, SessionStatus};

/// A step takes milliseconds, unless an entry hook runs.
const OVERDUE: Duration = Duration::from_secs(120);

pub fn observations(engine: &Engine) -> Result<Vec<Observation>> {
    let config = engine.config();
    let mut found = Vec::new();
    if !config.routing.graph.enabled {
        return Ok(found);
    }
    let started = config.routing.control.commands.values().map(|command| &command.graph);
    let mut names: Vec<&String> =
        config.graphs.iter().map(|own| &own.name).chain(started).collect();
    names.sort();
    names.dedup();
    for name in names {
        if let Err(error) = definition::named(&config, name) {
            let fix = "correct it, then check with `the-loop graph loops`";
            found.push(Observation::new("graph-invalid", name, error.message, fix));
        }
    }
    for record in Record::flagged(engine)? {
        if !engine.items().get(&record.item)?.is_started() {
            continue;
        }
        if record.unfinished_since.is_some_and(|since| Time::now().since(since) > OVERDUE) {
            let detail = "its loop moved, and the agent or the ticket has not been told";
            found.push(Observation::new(
                "graph-step-unfinished",
                &record.item,
                detail,
                "the-loop restart",
            ));
        }
        // A graph that doesn't load is named above.
        for run in record.runs(engine).unwrap_or_default() {
            found.extend(run.state.escalation().map(|Parked { node, reason, .. }| {
                let detail = format!("at {node}, {}", text::one_line(reason, 200));
                Observation::new(
                    "graph-escalated",
                    &record.item,
                    detail,
                    wording::verb(&run, "status"),
                )
            }));
        }
    }
    found.extend(stalled(engine)?);
    Ok(found)
}

/// Agents that ended their turn without a claim, with nothing on its way to wake them.
fn stalled(engine: &Engine) -> Result<Vec<Observation>> {
    if !engine.layout().graph_dir().exists() {
        return Ok(Vec::new());
    }
    let sessions = engine.sessions().marked(&[Mark::Live])?;
    let active = sessions
        .iter()
        .filter(|it| it.own().is_some_and(|own| own.status == SessionStatus::Active));
    let (items, started): (Vec<&ItemRef>, Vec<Agent>) =
        active.flat_map(|it| it.agents().map(|agent| (&it.item, agent))).unzip();
    let patience = Duration::from_secs(engine.config().routing.graph.stalled_after_seconds);
    let inbox = engine.db().summary()?;
    let mut found = Vec::new();
    for ((item, agent), status) in
        items.iter().zip(&started).zip(agents::statuses(engine, &started)?)
    {
        let idle = status.since.filter(|_| status.state == AgentState::Idle);
        let Some(idle) =
            idle.map(|since| Time::now().since(since)).filter(|idle| *idle >= patience)
        else {
            continue;
        };
        let lane = Target::from(*item);
        if inbox.iter().any(|rows| rows.lane == lane && rows.state.is_undelivered()) {
            continue;
        }
        let runs = Record::read(engine, item)?.and_then(|record| record.runs(engine).ok());
        let is_theirs =
            |run: &Run| run.owner.as_ref().map(|owner| owner.ticket()) == agent.owner.item();
        if let Some(run) = runs.into_iter().flatten().find(is_theirs).filter(is_owed_a_claim) {
            let (age, node) = (short_age(idle), &run.state.current_node);
            let detail = format!("its agent has been idle for {age} and has not finished {node}");
            let fix =
                format!("tell it to go on in a comment, or run {}", wording::verb(&run, "advance"));
            found.push(Observation::new("graph-stalled", &agent.owner, detail, fix));
        }
    }
    Ok(found)
}

fn is_owed_a_claim(run: &Run) -> bool {
    let is_agents = run.current().is_some_and(|node| node.actor == Actor::Agent && !node.terminal);
    is_agents && run.state.parked.is_none()
}
