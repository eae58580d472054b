//! The one report behind `the-loop status`.

use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::facts::Facts;
use super::findings;
use super::readings::{self, Reading, noting};
use super::verdict::{self, ServiceRow};
use crate::agents::{self, SessionEnvironment};
use crate::api_client::{ApiClient, Probe};
use crate::app::App;
use crate::channels::backlog::{self, ChannelDelivery};
use crate::channels::split::{self, SlackSplit};
use crate::fleet::{self, Fleet};
use crate::model::{Observation, Service, VERSION};
use crate::sessions::{self, InstanceReport};
use crate::standing::{self, Standing};
use crate::store::lock::Lock;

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
    pub config_path: PathBuf,
    pub state_root: PathBuf,
    pub conflicting_roots: Vec<PathBuf>,
    /// The target of the units that run this config; empty without any.
    pub target: String,
    pub observations: Vec<Observation>,
    /// Whether every enabled service and every auto-start standing session runs.
    pub ok: bool,
    pub version: &'static str,
}

pub fn status(app: &App) -> Status {
    let app = &app.snapshot();
    std::thread::scope(|scope| {
        // A thread costs as much as a reading, so only what can wait, or is long, gets one.
        let of_panes = Reading::begin(scope, "agents", || {
            let examined = readings::all_agents(app).and_then(|all| agents::examine(app, &all));
            Ok((examined, standing::list(app)))
        });
        let has_members = !app.config().instance.members().is_empty();
        let fleet = has_members.then(|| Reading::begin(scope, "fleet", || fleet::survey(app)));
        let instance = Reading::begin(scope, "instance", || sessions::instance(app));

        let facts = Facts::gather(app, probe(app));
        let services = verdict::rows(&facts);
        let mut observations = findings::all(&facts);
        observations.extend(readings::besides_agents(app));
        let (examined, standing) = of_panes.take(&mut observations).unzip();
        let examined = examined.and_then(|read| noting("agents", read, &mut observations));
        let (of_agents, session_environment) = examined.unzip();
        observations.extend(of_agents.unwrap_or_default());
        let standing =
            standing.and_then(|read| noting("standing sessions", read, &mut observations));
        let fleet = match fleet {
            Some(reading) => reading.take(&mut observations),
            None => noting("fleet", fleet::survey(app), &mut observations),
        };
        observations.extend(fleet.iter().flat_map(Fleet::observations));
        Status {
            ok: services.iter().all(ServiceRow::is_fine)
                && standing_is_fine(app, standing.as_deref()),
            services,
            standing_sessions: standing.unwrap_or_default(),
            session_environment,
            slack_split: noting("slack", split::reading(app), &mut observations),
            channel_delivery: noting("channels", backlog::reading(app), &mut observations),
            instance: instance.take(&mut observations),
            instances: fleet,
            config_path: facts.config.path.clone(),
            state_root: app.layout().root().to_owned(),
            conflicting_roots: facts.rival_roots,
            target: facts.units.map(|units| units.target()).unwrap_or_default(),
            observations,
            version: VERSION,
        }
    })
}

fn probe(app: &App) -> Option<Probe> {
    let config = app.config();
    let is_running = || matches!(Lock::holder(&app.layout().pidfile(Service::Api)), Ok(Some(_)));
    (config.enabled(Service::Api) || is_running())
        .then(|| ApiClient::probe(&config, PROBE_DEADLINE))
}

fn standing_is_fine(app: &App, sessions: Option<&[Standing]>) -> bool {
    let declared = &app.config().standing_sessions;
    match sessions {
        Some(sessions) => sessions.iter().all(|session| session.running || !session.required),
        None => !declared.enabled || declared.sessions.iter().all(|session| !session.auto_start),
    }
}
