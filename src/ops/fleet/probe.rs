//! Finds out whether members are live: all at once, under one deadline.

use std::collections::BTreeMap;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::config::{Config, Member};
use crate::core::engine::Engine;
use crate::model::{Context, Error, Event, Observation, Result, Time, locked, text};
use crate::sys::api_client::ApiClient;

/// Where the database keeps each member's last state, so that an idle exit repeats no event.
const SPACE: &str = "fleet";
/// Callers don't wait a second time for a member that took this long to fail.
const SLOW: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "InstanceState")]
pub enum State {
    Live,
    Unreachable,
    /// It answers under another name, or is a manager.
    Mismatched,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Unreachable => "unreachable",
            Self::Mismatched => "mismatched",
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "InstanceRow")]
pub struct Row {
    pub name: String,
    pub url: String,
    pub state: State,
    pub version: String,
    pub mode: String,
    pub managed_count: usize,
    pub session_count: usize,
    pub probed_at: Time,
    /// Why it is not live.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Row {
    fn down(member: &Member, state: State, detail: &str) -> Self {
        Self {
            name: member.name.clone(),
            url: member.url.clone(),
            state,
            version: String::new(),
            mode: String::new(),
            managed_count: 0,
            session_count: 0,
            probed_at: Time::now(),
            detail: Some(text::one_line(detail, 300)),
        }
    }

    pub fn observation(&self) -> Option<Observation> {
        let (name, state) = (&self.name, self.state.name());
        let fix =
            format!("check the API at {}, or `the-loop instances unregister {name}`", self.url);
        let detail = format!("{name} is {state}: {}", self.detail.as_ref()?);
        Some(Observation::new(&format!("instance-{state}"), name, detail, fix))
    }
}

pub fn deadline(config: &Config) -> Duration {
    seconds(config.instance.manager.timeout_seconds)
}

/// No setting is so large that a deadline overflows.
fn seconds(count: f64) -> Duration {
    Duration::from_secs_f64(count.min(86_400.0))
}

/// One outcome a member, in order. A thread that outlasts the deadline is left to end by itself.
pub fn in_parallel<M: Clone + Send + 'static, T: Send + 'static>(
    members: &[M],
    deadline: Duration,
    ask: impl Fn(&M) -> Result<T> + Clone + Send + 'static,
) -> Vec<Result<T>> {
    let end = Instant::now() + deadline;
    let start = |member: &M| {
        let (sender, outcome) = mpsc::channel();
        let (ask, member) = (ask.clone(), member.clone());
        thread::spawn(move || sender.send(ask(&member)).ok());
        outcome
    };
    let outcomes: Vec<_> = members.iter().map(start).collect();
    let late = |_| Err(Error::unavailable(format!("it did not answer within {deadline:?}")));
    outcomes
        .iter()
        .map(|outcome| {
            outcome.recv_timeout(end.saturating_duration_since(Instant::now())).unwrap_or_else(late)
        })
        .collect()
}

pub fn now(config: &std::sync::Arc<Config>, members: &[Member]) -> Vec<Row> {
    let shared = config.clone();
    let rows = in_parallel(members, deadline(config), move |member| probe(&shared, member));
    members.iter().zip(rows).map(|(member, row)| or_unreachable(member, row)).collect()
}

fn or_unreachable(member: &Member, row: Result<Row>) -> Row {
    row.unwrap_or_else(|error| Row::down(member, State::Unreachable, &error.message))
}

fn probe(config: &Config, member: &Member) -> Result<Row> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Described {
        name: String,
        role: String,
        scope: Scope,
        managed: Vec<IgnoredAny>,
        session_count: usize,
    }
    #[derive(Deserialize)]
    struct Scope {
        mode: String,
    }
    let (started, deadline) = (Instant::now(), deadline(config));
    let client = ApiClient::member(config, member, deadline)?;
    let it = Described::deserialize(client.describe(deadline)?)
        .context(|| "its answer is not an instance's")?;
    if it.name != member.name {
        return Ok(Row::down(member, State::Mismatched, &format!("it calls itself {:?}", it.name)));
    }
    if it.role != "worker" {
        return Ok(Row::down(
            member,
            State::Mismatched,
            &format!("it is a {}, not a worker", it.role),
        ));
    }
    let health = client.quick_health(deadline.saturating_sub(started.elapsed()))?;
    Ok(Row {
        version: text::one_line(health["version"].as_str().unwrap_or_default(), 40),
        mode: text::one_line(&it.scope.mode, 40),
        managed_count: it.managed.len(),
        session_count: it.session_count,
        detail: None,
        ..Row::down(member, State::Live, "")
    })
}

struct Known {
    /// As it was configured then.
    member: Member,
    row: Row,
    at: Instant,
    was_slow: bool,
}

static KNOWN: Mutex<BTreeMap<String, Known>> = Mutex::new(BTreeMap::new());

/// Reuses probes that are younger than `probeIntervalSeconds`.
pub fn recent(engine: &Engine, members: &[Member]) -> Vec<Row> {
    let rows = look_up(engine, members, deadline(&engine.config()));
    members.iter().zip(rows).map(|(member, row)| or_unreachable(member, row)).collect()
}

pub fn known(engine: &Engine, members: &[Member]) -> Vec<Row> {
    look_up(engine, members, SLOW).into_iter().flatten().collect()
}

fn look_up(engine: &Engine, members: &[Member], deadline: Duration) -> Vec<Result<Row>> {
    let engine = engine.clone();
    in_parallel(members, deadline, move |member| {
        Ok(recall(&engine, member).unwrap_or_else(|| refresh(&engine, member)))
    })
}

fn recall(engine: &Engine, member: &Member) -> Option<Row> {
    let mut all = locked(&KNOWN);
    let known = all.get_mut(&member.name).filter(|known| known.member == *member)?;
    if known.at.elapsed() >= seconds(engine.config().instance.manager.probe_interval_seconds) {
        if !known.was_slow {
            return None;
        }
        known.at = Instant::now();
        let (engine, member) = (engine.clone(), member.clone());
        thread::spawn(move || refresh(&engine, &member));
    }
    Some(known.row.clone())
}

fn refresh(engine: &Engine, member: &Member) -> Row {
    let started = Instant::now();
    let row = or_unreachable(member, probe(&engine.config(), member));
    remember(engine, member, &row, row.state != State::Live && started.elapsed() > SLOW);
    row
}

/// Notes that a call found a member gone before a probe did, and names it in the error.
pub fn lost(engine: &Engine, member: &Member, error: Error) -> Error {
    remember(engine, member, &Row::down(member, State::Unreachable, &error.message), false);
    error.during(format!("{} is unreachable", member.name))
}

fn remember(engine: &Engine, member: &Member, row: &Row, was_slow: bool) {
    let mut all = locked(&KNOWN);
    all.insert(
        member.name.clone(),
        Known { member: member.clone(), row: row.clone(), at: Instant::now(), was_slow },
    );
    engine.report(log_change(engine, row), || {
        Event::error("instance.state_unsaved").with("member", &row.name)
    });
}

fn log_change(engine: &Engine, row: &Row) -> Result<()> {
    if engine.db().get(SPACE, &row.name)?.unwrap_or(State::Live) == row.state {
        return Ok(());
    }
    let event = match row.state {
        State::Live => Event::info("instance.recovered"),
        State::Unreachable => Event::warning("instance.unreachable"),
        State::Mismatched => Event::warning("instance.mismatched"),
    };
    engine.emit(event.with("member", &row.name).with("url", &row.url).with("detail", &row.detail));
    engine.db().put(SPACE, &row.name, &row.state)
}
