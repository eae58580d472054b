//! The answer of `GET /api/v1/health`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use super::facts::Facts;
use super::rows::{self, ServiceRow, State};
use super::{findings, readings};
use crate::core::engine::Engine;
use crate::core::views::cluster::{self, Link, MemberState, is_repository};
use crate::model::{Error, Observation, Result, Service, VERSION};
use crate::sys::systemd;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub status: HealthStatus,
    pub version: String,
    pub config_path: PathBuf,
    pub state_root: PathBuf,
    pub ingresses: Vec<Ingress>,
    /// On a member of a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterHealth>,
    pub observations: Vec<Observation>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterHealth {
    pub ok: bool,
    /// Why this member takes no part.
    pub detail: String,
    /// If false, `members` is as it was when this member last heard from the cluster.
    pub current: bool,
    pub members: Vec<ClusterMemberHealth>,
    /// While this member's poller only stands by: the members that poll in its place.
    pub polled_by: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ClusterMemberHealth {
    pub name: String,
    pub state: MemberState,
    /// Its busy items.
    pub owned: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "HealthVerdict")]
pub enum HealthStatus {
    /// Every enabled ingress is up, and a cluster is reached.
    Ok,
    Degraded,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Ingress {
    pub name: Service,
    pub enabled: bool,
    pub running: bool,
    pub state: State,
    /// Why it counts as down.
    pub detail: String,
}

/// Without observations it reads only locks and small files, as a liveness probe needs.
pub fn health(engine: &Engine, with_observations: bool) -> Health {
    let facts = Facts::gather(engine, None);
    let rows = rows::all(&facts);
    let row_of = |service: &Service| rows.iter().find(|row| row.service == *service);
    let rows: Vec<_> = Service::HOSTED.iter().filter_map(row_of).collect();
    let mut observations = Vec::new();
    if with_observations {
        observations = findings::all(&facts);
        observations.extend(readings::observations(engine));
        observations.iter_mut().for_each(|found| found.detail = without_pids(&found.detail));
    }
    let unread = |error: Error| Some(ClusterHealth { detail: error.message, ..Default::default() });
    let cluster = ClusterHealth::read(engine).unwrap_or_else(unread);
    Health {
        status: if rows.iter().all(|row| row.is_fine()) && cluster.iter().all(|it| it.ok) {
            HealthStatus::Ok
        } else {
            HealthStatus::Degraded
        },
        version: VERSION.into(),
        config_path: facts.config.path.clone(),
        state_root: engine.layout().root().to_owned(),
        ingresses: rows.into_iter().map(Ingress::of).collect(),
        cluster,
        observations,
    }
}

impl ClusterHealth {
    fn read(engine: &Engine) -> Result<Option<Self>> {
        let Some(link) = Link::read(engine)? else { return Ok(None) };
        let (members, fault) = (cluster::members(engine, &link)?, link.fault());
        let own = members.iter().find(|row| row.name == engine.config().instance.name);
        let standby = own.filter(|own| !own.reads.iter().any(|it| is_repository(it)));
        let others = standby.iter().flat_map(|own| &own.stands_by_for);
        let polled_by = others.filter(|it| is_repository(it.0)).map(|it| it.1.clone()).collect();
        let brief = |row: &cluster::MemberRow| ClusterMemberHealth {
            name: row.name.clone(),
            state: row.state,
            owned: row.owned,
        };
        Ok(Some(Self {
            ok: fault.is_none(),
            detail: fault.unwrap_or_default(),
            current: link.is_current,
            members: members.iter().map(brief).collect(),
            polled_by,
        }))
    }
}

impl Ingress {
    fn of(row: &ServiceRow) -> Self {
        Self {
            name: row.service,
            enabled: row.enabled,
            running: row.running,
            state: row.state,
            detail: without_pids(&row.detail),
        }
    }
}

impl Health {
    /// For an API that cannot run on its config. `engine` is there if the config at least loads.
    pub fn misconfigured(config_path: &Path, engine: Option<&Engine>, fault: &Error) -> Self {
        let known = engine.map(|engine| health(engine, false));
        Self {
            status: HealthStatus::Degraded,
            version: VERSION.into(),
            config_path: config_path.to_owned(),
            state_root: engine
                .map(|engine| engine.layout().root().to_owned())
                .or_else(systemd::last_root)
                .unwrap_or_default(),
            cluster: known.as_ref().and_then(|known| known.cluster.clone()),
            ingresses: known.map(|known| known.ingresses).unwrap_or_default(),
            observations: vec![Observation::new(
                "config-fault",
                Service::Api,
                &fault.message,
                "the-loop config check",
            )],
        }
    }
}

/// Anyone who reaches the port may read this answer, so it names no process.
fn without_pids(detail: &str) -> String {
    static PID: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"( \(pid \d+\))|\bpid \d+").expect("a valid pattern"));
    if !detail.contains("pid ") {
        return detail.to_owned();
    }
    let anonymous = |found: &regex_lite::Captures| {
        if found.get(1).is_some() { "" } else { "a process" }
    };
    PID.replace_all(detail, anonymous).into_owned()
}
