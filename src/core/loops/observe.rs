//! What is wrong with a graph or a loop, for `status`.

use std::time::Duration;

use super::stored;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::core::graph::definition::{self, Actor};
use crate::core::graph::{Disk, Env, Parked, Run, wording};
use crate::model::{Observation, Result, short_age, text};

pub fn observations(engine: &Engine) -> Result<Vec<Observation>> {
    let config = engine.config();
    if !config.routing.graph.enabled {
        return Ok(Vec::new());
    }
    let disk = Disk(&config);
    Ok([invalid(&config), escalated(engine, disk.env())?, stalled(engine, disk.env())?].concat())
}

fn invalid(config: &Config) -> Vec<Observation> {
    let started = config.routing.control.commands.values().map(|command| &command.graph);
    let mut names: Vec<&String> =
        config.graphs.iter().map(|own| &own.name).chain(started).collect();
    names.sort();
    names.dedup();
    let fault = |name: &String| {
        let error = definition::named(config, name).err()?;
        let fix = "correct it, then check with `the-loop graph loops`";
        Some(Observation::new("graph-invalid", name, error.message, fix))
    };
    names.into_iter().filter_map(fault).collect()
}

fn escalated(engine: &Engine, env: Env) -> Result<Vec<Observation>> {
    let mut found = Vec::new();
    for (item, loops) in stored::escalated(engine)? {
        // A graph that doesn't load has an observation of its own.
        for run in loops.runs(env, &item).unwrap_or_default() {
            found.extend(run.state.escalation().map(|Parked { node, reason, .. }| {
                let detail = format!("at {node}, {}", text::one_line(&reason.to_string(), 200));
                Observation::new("graph-escalated", &item, detail, wording::verb(&run, "status"))
            }));
        }
    }
    Ok(found)
}

/// Agents that ended their turn without a claim, with nothing on its way to wake them.
fn stalled(engine: &Engine, env: Env) -> Result<Vec<Observation>> {
    let patience = Duration::from_secs(env.config.routing.graph.stalled_after_seconds);
    let mut found = Vec::new();
    for stored::IdleAgent { item, works_for, since } in stored::idle_agents(engine)? {
        let idle = env.now.since(since);
        if idle < patience {
            continue;
        }
        let runs = stored::loops(engine, &item)?.and_then(|loops| loops.runs(env, &item).ok());
        let theirs = runs.into_iter().flatten().find(|run| run.ticket() == Some(&works_for));
        if let Some(run) = theirs.filter(is_owed_a_claim) {
            let (age, node) = (short_age(idle), &run.state.current_node);
            let detail = format!("its agent has been idle for {age} and has not finished {node}");
            let fix =
                format!("tell it to go on in a comment, or run {}", wording::verb(&run, "advance"));
            found.push(Observation::new("graph-stalled", &works_for, detail, fix));
        }
    }
    Ok(found)
}

fn is_owed_a_claim(run: &Run) -> bool {
    let is_agents = run.current().is_some_and(|node| node.actor == Actor::Agent && !node.terminal);
    is_agents && run.state.parked.is_none()
}
