//! Whether the suite runs, and starting and stopping its parts.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Role;
use crate::core::engine::Engine;
use crate::model::{Caller, Error, Result, Service};
use crate::ops::fleet;
use crate::ops::health::{self, Health, HealthStatus, State};
use crate::ops::lifecycle::{self, ScheduledRestart, Verb};
use crate::surfaces::api::operation::{Nothing, Operation, get, post};

pub fn operations() -> Vec<Operation> {
    vec![
        get(
            "/health",
            "get_health",
            "Say whether every enabled part runs, and what else is wrong. Degraded is a 200 too.",
        )
        .answers(health)
        .tool(),
        get("/status", "get_status", "Give the whole report of `the-loop status`.")
            .answers(|engine, Nothing {}| Ok(health::status(engine)))
            .unstamped(),
        get("/daemons", "daemon_status", "List the ingresses, and whether each runs.")
            .lists(daemons)
            .tool(),
        post("/daemons/control", "control_daemon", "Start or stop one ingress.")
            .acts(|engine, caller, Control { daemon, verb }| {
                lifecycle::control(engine, caller, daemon, verb)
            })
            .tool(),
        post("/restart", "restart", "Restart every service, this API included. No agent ends.")
            .acts(restart),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Depth {
    /// False leaves out what takes time: observations, and a manager's members. Default: true.
    observations: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Health")]
struct FleetHealth {
    #[serde(flatten)]
    own: Health,
    /// On a manager.
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    /// A manager's members. One that is not live makes it degraded.
    #[serde(skip_serializing_if = "Option::is_none")]
    instances: Option<Vec<MemberHealth>>,
}

#[derive(Serialize, JsonSchema)]
struct MemberHealth {
    name: String,
    url: String,
    state: fleet::State,
    detail: String,
}

fn health(engine: &Engine, depth: Depth) -> Result<FleetHealth> {
    let in_full = depth.observations.unwrap_or(true);
    let mut own = health::health(engine, in_full);
    let role = fleet::is_manager(&engine.config()).then_some(Role::Manager);
    let members = (in_full && role.is_some()).then(|| fleet::watch_members(engine));
    for trouble in members.iter().flatten().filter_map(fleet::Row::observation) {
        own.status = HealthStatus::Degraded;
        own.observations.push(trouble);
    }
    let brief = |row: fleet::Row| MemberHealth {
        name: row.name,
        url: row.url,
        state: row.state,
        detail: row.detail.unwrap_or_default(),
    };
    Ok(FleetHealth {
        own,
        role,
        instances: members.map(|rows| rows.into_iter().map(brief).collect()),
    })
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Daemon {
    daemon: Service,
    enabled: bool,
    state: State,
    running: bool,
    /// 0 when it is not running.
    pid: u32,
    /// How often it has died since it was last stopped on purpose.
    restarts: u64,
    /// Why it is down.
    detail: String,
    pidfile: PathBuf,
    logfile: PathBuf,
    started_at: String,
    last_cycle_at: String,
}

fn daemons(engine: &Engine, _: Nothing) -> Result<Vec<Daemon>> {
    let mut rows = health::services(engine);
    rows.retain(|row| row.service != Service::Api);
    rows.sort_by_key(|row| Service::HOSTED.iter().position(|ingress| *ingress == row.service));
    let daemon = |row: health::ServiceRow| Daemon {
        daemon: row.service,
        enabled: row.enabled,
        state: row.state,
        running: row.running,
        pid: row.pid,
        restarts: row.restarts,
        detail: row.detail,
        pidfile: row.pidfile,
        logfile: row.logfile,
        started_at: row.started_at,
        last_cycle_at: row.last_cycle_at,
    };
    Ok(rows.into_iter().map(daemon).collect())
}

#[derive(Deserialize, JsonSchema)]
struct Control {
    /// `poller`, `gh-webhook`, `slack-listener` or `cluster`.
    daemon: Service,
    verb: Verb,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Restart {
    /// True is refused: upgrading is the package manager's job.
    #[serde(default)]
    with_upgrade: bool,
}

fn restart(engine: &Engine, caller: &Caller, restart: Restart) -> Result<ScheduledRestart> {
    if restart.with_upgrade {
        return Err(Error::invalid(
            "the-loop does not upgrade itself; install the new release, then restart without withUpgrade",
        ));
    }
    lifecycle::schedule_restart(engine, caller)
}
