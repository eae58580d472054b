//! From facts to one row per service. Pure.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::facts::{Facts, ServiceFacts};
use super::holder::why_abandoned;
use super::record::Failure;
use crate::model::{Service, Time, short_age};
use crate::store::heartbeat::Cycle;
use crate::sys::api_client::{Probe, own_url};
use crate::sys::systemd::UnitState;

/// A poller that has missed this many intervals is overdue.
pub const MISSED_INTERVALS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Running,
    /// Cron runs it, and has done so lately.
    Scheduled,
    /// Its socket is open, and the next request starts it.
    Listening,
    Down,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceRow {
    pub service: Service,
    pub enabled: bool,
    pub state: State,
    /// Whether a daemon holds its lock.
    pub running: bool,
    pub pid: u32,
    /// Whether it runs inside the API's process.
    pub hosted: bool,
    /// Why an enabled service is down.
    pub detail: String,
    /// How often it has died since it was last stopped on purpose.
    pub restarts: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<UnitState>,
    pub pidfile: PathBuf,
    pub logfile: PathBuf,
    pub started_at: String,
    pub last_cycle_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval_seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_cycle: Option<Cycle>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Whether `/health` answered with this state root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healthy: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mcp: Option<Mcp>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "McpEndpoint")]
pub struct Mcp {
    pub enabled: bool,
    pub path: &'static str,
}

impl ServiceRow {
    /// What the exit code of `status` and the status of `/health` are made of.
    pub fn is_fine(&self) -> bool {
        !self.enabled || self.state != State::Down
    }
}

pub fn all(facts: &Facts) -> Vec<ServiceRow> {
    let rows = Service::ALL.into_iter().map(|service| row(facts, service));
    rows.filter(|row| row.service.is_always_listed() || row.enabled || row.running).collect()
}

pub(super) fn row(facts: &Facts, service: Service) -> ServiceRow {
    let (config, own) = (&facts.config, facts.of(service));
    let (enabled, state) = (config.enabled(service), state(facts, service));
    let holder = own.holder.as_ref().filter(|_| !config.is_cron_job(service));
    let api = facts.of(Service::Api).holder.as_ref();
    let heartbeat = facts.heartbeat.as_ref().filter(|_| service == Service::Poller);
    let is_api = service == Service::Api;
    ServiceRow {
        service,
        enabled,
        state,
        running: holder.is_some(),
        pid: holder.map_or(0, |holder| holder.pid),
        hosted: !is_api
            && holder.zip(api).is_some_and(|(holder, api)| holder.pid == api.pid && api.pid != 0),
        detail: if enabled && state == State::Down {
            why_down(facts, service)
        } else {
            String::new()
        },
        restarts: own.record.death_count,
        failure: own.record.failure.clone().filter(|_| state == State::Down),
        unit: own.unit.clone(),
        pidfile: config.layout.pidfile(service),
        logfile: config.layout.log_file(service),
        started_at: heartbeat.map(|beat| beat.started_at.to_string()).unwrap_or_default(),
        last_cycle_at: heartbeat
            .and_then(|beat| Some(beat.last_cycle_at?.to_string()))
            .unwrap_or_default(),
        interval_seconds: heartbeat.map(|beat| beat.interval_seconds),
        last_cycle: heartbeat.map(|beat| beat.last_cycle.clone()),
        url: is_api.then(|| own_url(config)),
        healthy: is_api.then(|| own.holder.is_some() && matches!(facts.probe, Some(Probe::Ours))),
        mcp: is_api.then_some(Mcp { enabled: config.service.mcp.enabled, path: "/mcp" }),
    }
}

pub(super) fn state(facts: &Facts, service: Service) -> State {
    let own = facts.of(service);
    let up_if = |holds, state| if holds { state } else { State::Down };
    if facts.config.is_cron_job(service) {
        let is_due =
            |last| facts.now.since(last) <= interval(facts).saturating_mul(MISSED_INTERVALS);
        return up_if(last_cycle_at(facts).map_or(own.holder.is_some(), is_due), State::Scheduled);
    }
    if service != Service::Api || facts.units.is_none() {
        return up_if(own.holder.is_some(), State::Running);
    }
    match &facts.probe {
        Some(probe) => up_if(own.holder.is_some() && matches!(probe, Probe::Ours), State::Running),
        None if own.holder.is_some() => State::Running,
        None => up_if(own.socket.as_ref().is_some_and(UnitState::is_active), State::Listening),
    }
}

pub(super) fn interval(facts: &Facts) -> Duration {
    Duration::from_secs(facts.config.polling.interval_seconds)
}

pub(super) fn last_cycle_at(facts: &Facts) -> Option<Time> {
    facts.heartbeat.as_ref()?.last_cycle_at
}

/// The most telling reason first.
fn why_down(facts: &Facts, service: Service) -> String {
    let own = facts.of(service);
    let recorded = own.record.failure.as_ref();
    let recorded = recorded.map(|failure| {
        format!("{} ({} ago)", failure.reason, short_age(facts.now.since(failure.at)))
    });
    let probed = probe_problem(facts).filter(|_| service == Service::Api);
    let cause = (own.lock_error.clone())
        .or(recorded)
        .or(probed)
        .or_else(|| overdue(facts).filter(|_| facts.config.is_cron_job(service)))
        .or_else(|| facts.units_error.clone())
        .or_else(|| failed_unit(own))
        .or_else(|| own.abandoned_by.map(why_abandoned))
        .or_else(|| own.fault.clone());
    if facts.config.is_cron_job(service) {
        return cause.unwrap_or_default();
    }
    let pidfile = facts.config.layout.pidfile(service);
    let on = if service == Service::Cluster { "set" } else { "true" };
    let free = format!("{} is {on} but nothing holds {}", switch(service), pidfile.display());
    match cause {
        Some(cause) if own.holder.is_some() => cause,
        Some(cause) => format!("{free}: {cause}"),
        None => free,
    }
}

fn switch(service: Service) -> &'static str {
    match service {
        Service::Api => "service.enabled",
        Service::Webhook => "webhooks.ghWebhook.enabled",
        Service::Poller => "polling.enabled",
        Service::Slack => "channels.slack.enabled",
        Service::Cluster => "cluster.servers",
    }
}

pub(super) fn probe_problem(facts: &Facts) -> Option<String> {
    let url = own_url(&facts.config);
    match facts.probe.as_ref()? {
        Probe::Ours => None,
        Probe::Absent => {
            facts.of(Service::Api).holder.as_ref().map(|_| format!("nothing listens at {url}"))
        }
        Probe::Silent(why) => Some(why.clone()),
        Probe::Foreign(root) => {
            Some(format!("the API at {url} is someone else's: it serves {}", root.display()))
        }
    }
}

fn overdue(facts: &Facts) -> Option<String> {
    let since = match last_cycle_at(facts) {
        Some(last) => format!("for {}", short_age(facts.now.since(last))),
        None => "yet".into(),
    };
    Some(format!(
        "polling.mode is once, but no cycle has run {since}; have cron run `the-loop-poller --once`"
    ))
}

fn failed_unit(own: &ServiceFacts) -> Option<String> {
    let unit = own.socket.iter().chain(&own.unit).find(|unit| unit.result != "success")?;
    let hint = if unit.result == "resources" { "; is its port taken?" } else { "" };
    Some(format!("{} is {} ({}){hint}", unit.name, unit.active_state, unit.result))
}
