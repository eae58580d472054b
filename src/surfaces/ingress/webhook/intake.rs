//! Turns signed deliveries into activities and stores them. All that arrive during one commit
//! share the next, so a burst costs few flushes.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use axum::body::Bytes;
use tokio::sync::oneshot;

use super::heads;
use super::renames::Renames;
use crate::adapters::github::Payload;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::model::{Activity, Error, ErrorKind, Event, Level, Pulse, Repo, Result, crash_point};
use crate::ports::hooks;

const IDLE_BEAT: Duration = Duration::from_secs(60);
/// A commit may wait this long for another process's.
const COMMIT_DEADLINE: Duration = Duration::from_secs(10);

pub struct Delivery {
    /// `X-GitHub-Event` and `X-GitHub-Delivery`.
    pub event: String,
    pub id: String,
    pub body: Bytes,
    pub answer: oneshot::Sender<Outcome>,
}

pub enum Outcome {
    /// Stored, stored before, or of no use to us.
    Accepted,
    Invalid,
    NotStored,
}

/// What a delivery turned out to be.
#[derive(Default)]
struct Parsed {
    action: Option<String>,
    repo: Option<Repo>,
    /// How many of the batch's activities are its own.
    activities: usize,
    dropped: Option<(Level, &'static str)>,
}

/// Runs until it is sent `None`.
pub fn run(engine: &Engine, deliveries: &Receiver<Option<Delivery>>, pulse: &Pulse) {
    let mut renames = Renames::new(pulse);
    loop {
        pulse.expect(IDLE_BEAT);
        let mut batch = match deliveries.recv_timeout(IDLE_BEAT) {
            Ok(first) => vec![first],
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        pulse.expect(COMMIT_DEADLINE);
        batch.extend(deliveries.try_iter());
        let is_last = batch.iter().any(Option::is_none);
        take(engine, &mut renames, batch.into_iter().flatten().collect());
        if is_last {
            return;
        }
    }
}

fn take(engine: &Engine, renames: &mut Renames, batch: Vec<Delivery>) {
    let (config, mut activities) = (engine.config(), Vec::new());
    let parsed: Vec<_> = batch
        .iter()
        .map(|delivery| read(engine, &config, renames, delivery, &mut activities))
        .collect();
    let stored = match activities.is_empty() {
        true => Ok(Vec::new()),
        false => engine.take_in(&activities, &[]).inspect(|_| crash_point("committed")),
    };
    let (mut events, mut next) = (Vec::new(), 0);
    for (delivery, parsed) in batch.into_iter().zip(parsed) {
        let own = next..next + parsed.as_ref().map_or(0, |parsed| parsed.activities);
        next = own.end;
        let result = parsed.and_then(|mut parsed| {
            if !own.is_empty()
                && stored.as_ref().map_err(Error::clone)?[own.clone()].iter().all(|is_new| !is_new)
            {
                parsed.dropped = Some((Level::Info, "duplicate-delivery"));
            }
            Ok(parsed)
        });
        let (outcome, logged) = conclude(result);
        let item = activities[own].first().map(|activity| activity.target.to_string());
        let tagged = |event: Event| {
            event
                .with("gh_event", &delivery.event)
                .with("delivery_id", &delivery.id)
                .with("work_item", &item)
        };
        events.extend(logged.into_iter().map(tagged));
        // A client that has hung up changes nothing: what it sent is stored.
        delivery.answer.send(outcome).ok();
    }
    engine.emit_all(&events);
}

fn conclude(result: Result<Parsed>) -> (Outcome, Vec<Event>) {
    match result {
        Ok(Parsed { action, repo, dropped, .. }) => {
            let mut events =
                vec![Event::info("webhook.received").with("action", action).with("verified", true)];
            events.extend(dropped.map(|(level, reason)| {
                let event =
                    Event::info("routing.dropped").with("reason", reason).with("repository", repo);
                Event { level, ..event }
            }));
            (Outcome::Accepted, events)
        }
        Err(error) if error.kind == ErrorKind::Invalid => (
            Outcome::Invalid,
            vec![
                Event::warning("webhook.rejected")
                    .with("reason", "invalid-payload")
                    .because(&error),
            ],
        ),
        Err(error) => (
            Outcome::NotStored,
            vec![Event::error("webhook.rejected").with("reason", "not-stored").because(&error)],
        ),
    }
}

/// Adds the delivery's activities to `activities`.
fn read(
    engine: &Engine,
    config: &Config,
    renames: &mut Renames,
    delivery: &Delivery,
    activities: &mut Vec<Activity>,
) -> Result<Parsed> {
    let json = hooks::Delivery::json_of(&delivery.body);
    let payload = Payload::parse(&json)?;
    let mut parsed = Parsed {
        action: payload.action().map(str::to_owned),
        repo: payload.repo(config.github_host()),
        ..Parsed::default()
    };
    if delivery.event == "ping" {
        return Ok(parsed);
    }
    let is_enabled = config.webhooks.gh_webhook.events.contains(&delivery.event);
    let dropped = match &parsed.repo {
        _ if !is_enabled => (Level::Debug, "disabled-event"),
        None => (Level::Debug, "no-work-item"),
        Some(repo) => match renames.as_declared(engine, config, repo, payload.repo_id())? {
            None => (Level::Warning, "undeclared-repository"),
            Some(repo) => {
                payload.check_texts()?;
                if let Some(pull) = payload.moved_pull(&delivery.event)? {
                    heads::remember(engine, &repo, &pull)?;
                }
                let found = payload.activities(&delivery.event, &repo, &|sha| {
                    heads::pulls_at(engine, &repo, sha)
                })?;
                parsed.activities = found.len();
                activities.extend(
                    found
                        .into_iter()
                        .map(|activity| Activity { delivery_id: delivery.id.clone(), ..activity }),
                );
                (Level::Debug, "no-work-item")
            }
        },
    };
    parsed.dropped = (parsed.activities == 0).then_some(dropped);
    Ok(parsed)
}
