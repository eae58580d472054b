//! What a start or a stop came to. A row says what is true afterwards, whatever was attempted.

use std::collections::BTreeMap;

use super::held::Held;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::core::standing;
use crate::model::{Error, Result, Service, Time};
use crate::ops::health::{self, ServiceRow, State, record};
use crate::store::Store;

/// What went wrong on our side, for a service that left no word of its own.
pub(super) type Problems = BTreeMap<Service, String>;

pub struct Report {
    /// The units' target, if systemd did the work.
    pub target: Option<String>,
    pub services: Vec<Row>,
    pub standing: Result<standing::Report>,
    pub ok: bool,
}

pub struct Row {
    pub service: Service,
    pub enabled: bool,
    pub outcome: Outcome,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Started,
    Hosted,
    AlreadyRunning,
    Disabled,
    /// Something other than `start` runs it.
    Manual,
    Misconfigured,
    Failed,
    Stopped,
    NotRunning,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Hosted => "hosted",
            Self::AlreadyRunning => "already-running",
            Self::Disabled => "disabled",
            Self::Manual => "manual",
            Self::Misconfigured => "misconfigured",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::NotRunning => "not-running",
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Misconfigured)
    }
}

pub(super) fn started(
    engine: &Engine,
    services: &[Service],
    running: &[Held],
    problems: &Problems,
    began: Time,
) -> Vec<Row> {
    let config = engine.config();
    let rows = health::services(engine).into_iter().filter(|row| services.contains(&row.service));
    let judge = |row: ServiceRow| {
        let was_running = running
            .iter()
            .any(|(service, holder)| *service == row.service && holder.pid == row.pid);
        let (outcome, detail) = match row.state {
            _ if !row.enabled => left_alone(&config, &row),
            State::Down => failed(&config, engine, &row, problems.get(&row.service), began),
            State::Scheduled => (Outcome::Manual, "cron runs it (polling.mode: once)".into()),
            State::Listening => listening(&config, &row),
            State::Running if was_running => (Outcome::AlreadyRunning, location(&row)),
            State::Running if row.hosted => (Outcome::Hosted, location(&row)),
            State::Running => (Outcome::Started, location(&row)),
        };
        Row { service: row.service, enabled: row.enabled, outcome, detail }
    };
    rows.map(judge).collect()
}

fn left_alone(config: &Config, row: &ServiceRow) -> (Outcome, String) {
    if row.running {
        return (
            Outcome::Disabled,
            format!("still running as pid {}; `the-loop restart` ends it", row.pid),
        );
    }
    if row.service == Service::Slack && config.channels.slack.enabled {
        return (
            Outcome::Manual,
            "channels.slack.read.mode is not socket, so no listener is needed".into(),
        );
    }
    (Outcome::Disabled, String::new())
}

/// The API is not started just to ask it, so only a fault that needs no secret is known here.
fn listening(config: &Config, row: &ServiceRow) -> (Outcome, String) {
    let is_complete = config.service.exposed && config.service.token_env.is_some();
    match config.fault(Service::Api).filter(|_| !is_complete) {
        Some(fault) => (Outcome::Misconfigured, fault),
        None => (
            Outcome::Started,
            format!("{}, woken by its first request", row.url.as_deref().unwrap_or_default()),
        ),
    }
}

fn failed(
    config: &Config,
    store: &Store,
    row: &ServiceRow,
    problem: Option<&String>,
    began: Time,
) -> (Outcome, String) {
    // A record keeps whole seconds.
    let is_fresh = |failure: &&record::Failure| failure.at.seconds() >= began.seconds();
    match row.failure.as_ref().filter(|failure| failure.misconfigured || is_fresh(failure)) {
        Some(failure) if failure.misconfigured => (Outcome::Misconfigured, failure.reason.clone()),
        Some(failure) => (Outcome::Failed, failure.reason.clone()),
        None if !config.runs_as_daemon(row.service) => (Outcome::Failed, row.detail.clone()),
        None => {
            let reason = problem.unwrap_or(&row.detail);
            record::failed(store, row.service, &Error::failed(reason));
            (Outcome::Failed, reason.clone())
        }
    }
}

fn location(row: &ServiceRow) -> String {
    match (&row.url, row.hosted) {
        (Some(url), _) => format!("{url}, pid {}", row.pid),
        (None, true) => format!("in the service, pid {}", row.pid),
        (None, false) => format!("pid {}", row.pid),
    }
}

pub(super) fn stopped(
    config: &Config,
    services: &[Service],
    before: &[Held],
    problems: &Problems,
) -> Vec<Row> {
    let judge = |&service: &Service| {
        let holder = before.iter().find(|(held, _)| *held == service);
        let (outcome, detail) = match (problems.get(&service), holder) {
            (Some(problem), _) => (Outcome::Failed, problem.clone()),
            (None, Some((_, holder))) => (Outcome::Stopped, holder.to_string()),
            (None, None) => (Outcome::NotRunning, String::new()),
        };
        Row { service, enabled: config.enabled(service), outcome, detail }
    };
    let is_listed = |row: &Row| {
        row.service.is_always_listed() || row.enabled || row.outcome != Outcome::NotRunning
    };
    services.iter().map(judge).filter(is_listed).collect()
}
