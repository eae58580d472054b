//! The one report behind `the-loop status`.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::facts::Facts;
use super::findings;
use super::readings::{self, Reading, noting};
use super::rows::{self, ServiceRow};
use crate::adapters::slack::backlog::{self, ChannelDelivery};
use crate::adapters::slack::split::{self, SlackSplit};
use crate::config::{Config, Layout};
use crate::core::engine::Engine;
use crate::core::standing::{self, Standing};
use crate::core::views::cluster::{self, ClusterView};
use crate::core::views::{self, InstanceReport};
use crate::model::{Observation, Service, VERSION};
use crate::ops::fleet::{self, Fleet};
use crate::ports::driver::SessionEnvironment;
use crate::store::lock::Lock;
use crate::sys::api_client::{ApiClient, Probe};

/// Leaves a socket-activated API the time to start.
const PROBE_DEADLINE: Duration = Duration::from_secs(5);

/// A reading that failed is `null`, and an observation says why.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub services: Vec<ServiceRow>,
    pub standing_sessions: Vec<Standing>,
    pub session_environment: Option<SessionEnvironment>,
    pub slack_split: Option<SlackSplit>,
    pub channel_delivery: Option<ChannelDelivery>,
    pub instance: Option<InstanceReport>,
    pub instances: Option<Fleet>,
    /// On a member of a cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterView>,
    pub config_path: PathBuf,
    pub state_root: PathBuf,
    pub conflicting_roots: Vec<PathBuf>,
    /// The target of the units that run this config; empty without any.
    pub target: String,
    pub observations: Vec<Observation>,
    /// Whether every enabled service and every auto-start standing session runs, and a cluster is reached.
    pub ok: bool,
    pub version: &'static str,
}

pub fn status(engine: &Engine) -> Status {
    let engine = &engine.snapshot();
    std::thread::scope(|scope| {
        // A thread costs as much as a reading, so only what can wait, or is long, gets one.
        let of_driver = Reading::begin(scope, "agents", || {
            let examined = readings::all_agents(engine)
                .and_then(|all| views::permissions::examine(engine, &all));
            Ok((examined, standing::list_for_certain(engine)))
        });
        let members = (!engine.config().instance.members().is_empty())
            .then(|| Reading::begin(scope, "fleet", || Ok(fleet::probe_members(&engine.config()))));
        let instance = Reading::begin(scope, "instance", || views::instance(&engine.items()));

        let facts = Facts::gather(engine, probe(&engine.config(), engine.layout()));
        let services = rows::all(&facts);
        let mut observations = findings::all(&facts);
        observations.extend(readings::besides_agents(engine));
        let (examined, standing) = of_driver.take(&mut observations).unzip();
        let examined = examined.and_then(|read| noting("agents", read, &mut observations));
        let (of_agents, session_environment) = examined.unzip();
        observations.extend(of_agents.unwrap_or_default());
        let standing =
            standing.and_then(|read| noting("standing sessions", read, &mut observations));
        let members = members.map_or(Some(Vec::new()), |it| it.take(&mut observations));
        let instance = instance.take(&mut observations);
        let fleet = (instance.as_ref().zip(members))
            .map(|(own, members)| Fleet::new(&facts.config, own, members));
        observations.extend(fleet.iter().flat_map(Fleet::observations));
        let cluster = noting("cluster", cluster::view(engine), &mut observations);
        Status {
            ok: services.iter().all(ServiceRow::is_fine)
                && cluster.as_ref().is_some_and(|read| read.iter().all(|view| view.ok))
                && standing_is_fine(&facts.config, standing.as_deref()),
            services,
            standing_sessions: standing.unwrap_or_default(),
            session_environment,
            slack_split: noting("slack", split::status(engine.layout()), &mut observations),
            channel_delivery: noting("channels", backlog::status(&facts.config), &mut observations),
            instance,
            instances: fleet,
            cluster: cluster.flatten(),
            config_path: facts.config.path.clone(),
            state_root: engine.layout().root().to_owned(),
            conflicting_roots: facts.rival_roots,
            target: facts.units.map(|units| units.target()).unwrap_or_default(),
            observations,
            version: VERSION,
        }
    })
}

fn probe(config: &Config, layout: &Layout) -> Option<Probe> {
    let is_running = || matches!(Lock::holder(&layout.pidfile(Service::Api)), Ok(Some(_)));
    (config.enabled(Service::Api) || is_running()).then(|| ApiClient::probe(config, PROBE_DEADLINE))
}

fn standing_is_fine(config: &Config, sessions: Option<&[Standing]>) -> bool {
    let declared = &config.standing_sessions;
    match sessions {
        Some(sessions) => sessions.iter().all(|session| session.running || !session.required),
        None => !declared.enabled || declared.sessions.iter().all(|session| !session.auto_start),
    }
}
