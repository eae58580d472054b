//! What holds an item up, and what would move it on.

use serde::Serialize;

use super::facts::Facts;
use crate::config::{Config, SpawnPolicy};
use crate::core::engine::Engine;
use crate::core::queue::caps::{self, Cap};
use crate::core::situation::Situation;
use crate::core::usage;
use crate::core::views::SessionRow;
use crate::model::{self, AgentState, Error, ItemRef, Observation, Outcome, RowState, Service};
use crate::ops::health::{self, trackers};
use crate::store::records::SessionStatus;

#[derive(Serialize)]
pub struct Wait {
    pub what: String,
    /// What would move it on; empty if only time will.
    pub next: String,
}

fn wait(what: impl ToString, next: impl ToString) -> Wait {
    Wait { what: what.to_string(), next: next.to_string() }
}

fn unreadable(error: &Error) -> Wait {
    wait(format!("readable state: {error}"), "the-loop doctor")
}

pub(super) fn all(engine: &Engine, facts: &Facts) -> Vec<Wait> {
    let mut waits = Vec::from_iter(ingress(engine));
    if facts.record.ended.is_none() {
        waits.extend(deafness(engine, facts));
    }
    waits.extend(stuck(facts));
    let cap = caps::holding(engine).map(|mut held| held.remove(&(&facts.item).into()));
    let cap = cap.unwrap_or_else(|error| {
        waits.push(unreadable(&error));
        None
    });
    match facts.live_session() {
        Some(session) => waits.extend(of_session(engine, facts, session, cap, waits.is_empty())),
        None if facts.record.ended.is_some() => {}
        None if facts.record.is_started() => waits.push(wait(
            "a comment, which gives it an agent on this machine",
            format!("comment on {}", facts.item.url()),
        )),
        None => waits.extend(to_start(engine, facts)),
    }
    waits
}

fn ingress(engine: &Engine) -> Option<Wait> {
    let rows = health::services(engine);
    let hears_trackers =
        |service| matches!(service, Service::Poller | Service::Webhook | Service::Cluster);
    let mut enabled = rows.iter().filter(|row| row.enabled && hears_trackers(row.service));
    match enabled.clone().count() {
        0 => Some(wait("an ingress: none is enabled", "set polling.enabled to true")),
        _ if enabled.any(|row| row.is_fine()) => None,
        _ => Some(wait("an ingress: none runs, so nothing arrives", "the-loop start")),
    }
}

/// What keeps a comment from being heard although an ingress runs.
fn deafness(engine: &Engine, facts: &Facts) -> Vec<Wait> {
    let (config, repo) = (engine.config(), &facts.item.repo);
    if !config.declares(repo) {
        return vec![wait(
            "its repository to be declared",
            format!("add {repo} to `repositories`"),
        )];
    }
    let is_started = facts.live_session().is_some();
    let is_moot = |key: &str| key.is_empty() || (is_started && key == "routing.spawnOnUnmatched");
    let gaps = config.gaps().into_iter().filter(|gap| !is_moot(&gap.key));
    let mut waits: Vec<_> = gaps
        .map(|gap| wait(format!("a change of config: {} {}", gap.key, gap.message), gap.fix))
        .collect();
    let concerns_it = |found: &Observation| match found.kind.as_str() {
        "repository-failing" => found.subject == repo.to_string(),
        "github-throttled" => found.subject == repo.host(),
        _ => false,
    };
    match trackers::observations(&config, engine) {
        Ok(found) => waits.extend(found.into_iter().filter(concerns_it).map(|found| {
            wait(
                format!("{} to answer the poller: {}", repo.system().title(), found.detail),
                found.fix,
            )
        })),
        Err(error) => waits.push(unreadable(&error)),
    }
    waits
}

fn stuck(facts: &Facts) -> Option<Wait> {
    let name = facts.item.short();
    // A blocked agent is named by itself, as the cause.
    let agent = facts.live_session().and_then(|session| session.own.agent.as_ref());
    let is_unexplained = |outcome: &Outcome| match outcome {
        Outcome::Queued(model::Wait::Agent(_)) => {
            agent.is_none_or(|it| it.state != AgentState::Blocked)
        }
        Outcome::Queued(wait) => wait.is_trouble(),
        _ => false,
    };
    facts.unfinished.iter().find_map(|row| match row.state {
        RowState::Parked => Some(wait(
            format!("you to mend a failed delivery: {}", row.outcome),
            format!("the-loop inbox retry {name}"),
        )),
        RowState::Unconfirmed => Some(wait(
            "you to see whether the agent took a message",
            format!("the-loop sessions attach {name}, then the-loop inbox retry {}", row.id),
        )),
        RowState::New | RowState::Queued | RowState::Sending if is_unexplained(&row.outcome) => {
            Some(wait(format!("another try at a delivery: {}", row.outcome), ""))
        }
        _ if row.outcome == Outcome::Queued(model::Wait::Launch) => {
            Some(wait("its checkout to be made, and its agent to start", ""))
        }
        _ => None,
    })
}

/// With nothing else in its way, an item waits for its agent or for people.
fn of_session(
    engine: &Engine,
    facts: &Facts,
    session: &SessionRow,
    cap: Option<Cap>,
    is_clear: bool,
) -> Vec<Wait> {
    let name = session.item.short();
    let mut waits = Vec::new();
    if session.own.session.status == SessionStatus::Paused {
        let what = format!("a resume, with {} message(s) held", session.undelivered);
        waits.push(wait(what, format!("the-loop sessions resume {name}")));
    }
    if !session.blocked_by.is_empty() {
        waits.push(wait(session.blockers(), "finish or close them, or remove the dependency"));
    }
    if let Some(gate) = &session.gate {
        let place = gate.pull_request.as_ref().unwrap_or(&session.item);
        let what = format!("an answer at the gate {}, on {}", gate.node, place.url());
        waits.push(wait(what, &gate.answer));
    }
    if let Some(share) = facts.overrun {
        let key = share.key("item");
        waits.push(wait(
            format!("a resume, as this item's budget is used up: {share}"),
            format!("raise {key}, or allow as much again: the-loop sessions resume {name}"),
        ));
    } else if session.waits_for_next_day {
        waits.push(next_day(engine));
    } else if let Some(limit) = &session.limit {
        waits.push(wait(
            limit,
            format!("wait, or if it has been raised: the-loop sessions resume {name}"),
        ));
    } else if let Some(cap) = cap {
        waits
            .push(wait(format!("a free place: {cap}"), format!("wait, or {}", cap.how_to_raise())));
    } else if let Some(position) = session.queue_position {
        let what = format!("a free place; it is number {position} in the queue");
        waits.push(wait(
            what,
            format!("wait, raise routing.maxSessions, or the-loop sessions start --next {name}"),
        ));
    }
    for request in session.permission_requests() {
        let of = request.session.item().unwrap_or(&session.item);
        let whose = if *of == session.item {
            "its agent".into()
        } else {
            format!("the agent of {}", of.short())
        };
        waits.push(wait(
            format!("you to unblock {whose}: {}", request.summary()),
            format!(
                "{}, here or on the ticket; or the-loop sessions attach {}",
                request.how_to_answer(),
                of.short()
            ),
        ));
    }
    let Some(agent) = &session.own.agent else {
        return waits;
    };
    let (detail, comment) = (&agent.detail, format!("comment on {}", session.item.url()));
    let is_free = is_clear && waits.is_empty();
    waits.extend(match agent.state {
        AgentState::Waiting => Some(wait(format!("an answer to its question: {detail}"), comment)),
        AgentState::Blocked if !session.own.permission_requests.is_empty() => None,
        AgentState::Blocked => Some(wait(
            format!("you to unblock its agent: {detail}"),
            format!("the-loop sessions attach {name}"),
        )),
        AgentState::Dead => Some(wait("a comment, which revives its agent", comment)),
        AgentState::Limited => None,
        AgentState::Idle | AgentState::Asleep => is_free.then(|| match &facts.at_rest {
            Situation::Ready => {
                wait("a review", "merge its pull request, or ask for changes there")
            }
            Situation::Reviewing(of) => wait(format!("a second opinion on {}", of.short()), ""),
            Situation::Checking(pull) => wait(format!("the checks of {}", pull.short()), ""),
            _ => wait("a comment", comment),
        }),
        AgentState::Starting | AgentState::Working => is_free.then(|| {
            let watch = format!("the-loop sessions attach --read-only {name}");
            wait("its agent to finish a turn", watch)
        }),
    });
    waits
}

fn next_day(engine: &Engine) -> Wait {
    match usage::day_share(engine.db(), &engine.config()) {
        Ok(Some(share)) if share.is_spent() => wait(
            format!("the next day, as the day's budget for all items is used up: {share}"),
            format!("wait until midnight, or raise {}", share.key("day")),
        ),
        // The day has turned or its limit has changed, and the next sweep lets the item go on.
        Ok(_) => wait("the messages that the day's budget held to be sent", ""),
        Err(error) => unreadable(&error),
    }
}

fn to_start(engine: &Engine, facts: &Facts) -> Vec<Wait> {
    let (config, item) = (engine.config(), &facts.item);
    if !config.declares(&item.repo) {
        return Vec::new();
    }
    let mut waits = Vec::new();
    // The poller never sees an item without its labels, so only the tracker can tell.
    match engine.tracker(&item.repo).subject(item) {
        Ok(None) => {
            let what = format!("nothing: {} has no such item", item.system().title());
            return vec![wait(what, "check its number")];
        }
        Ok(Some(issue)) if issue.closed => {
            waits.push(wait("a reopening: it is closed", format!("reopen it at {}", item.url())));
        }
        Ok(Some(issue)) if config.routing.spawn_on_unmatched == SpawnPolicy::Labeled => {
            let labels = config.routing.auto_execute_labels.iter();
            let missing =
                labels.filter(|name| !issue.labels.iter().any(|it| it.eq_ignore_ascii_case(name)));
            let add = format!("add it at {}", item.url());
            let spelled = missing.map(|name| item.system().label(name));
            waits.extend(spelled.map(|name| wait(format!("the label \"{name}\""), &add)));
        }
        Ok(Some(_)) => {}
        Err(error) => {
            waits.push(wait(format!("{}: {error}", item.system().title()), "the-loop doctor"))
        }
    }
    waits.push(start_command(&config, item, facts.record.control.is_some()));
    waits
}

/// Only a command undoes a stop.
fn start_command(config: &Config, item: &ItemRef, was_stopped: bool) -> Wait {
    let (control, people) = (&config.routing.control, config.names_on(item.system()).join(" or "));
    let by_hand = format!("the-loop sessions start {}", item.short());
    if !control.needs_start() && !was_stopped {
        let what = format!("a label or a comment by {people}");
        return wait(what, format!("comment on it, or run {by_hand}"));
    }
    let word = &control.keywords.start;
    if control.start_on_label && !was_stopped {
        let how = format!("label it anew, comment `{word}` on it, or run {by_hand}");
        return wait(format!("a label or a start by {people}"), how);
    }
    wait(format!("a start by {people}"), format!("comment `{word}` on it, or run {by_hand}"))
}
