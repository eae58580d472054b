//! What each program runs. A program names only its own parts, so it links no others.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;

use crate::adapters::python;
use crate::adapters::slack::Slack;
use crate::adapters::tmux::Tmux;
use crate::config::Config;
use crate::core::engine::Engine;
use crate::core::workers;
use crate::model::{Repo, Result, Service, System};
use crate::ops::systems;
use crate::ports::Adapters;
use crate::ports::channel::Channel;
use crate::ports::driver::Driver;
use crate::ports::forge::Forge;
use crate::ports::tracker::Tracker;
use crate::store::Store;
use crate::surfaces::daemon::{self, Chore, Host, Program, Serve};
use crate::surfaces::{api, chores, cli, ingress};

/// The loops that every daemon runs beside its own part.
const CHORES: &[(&str, Chore)] = &[("dispatch", workers::serve), ("channels", chores::serve)];

pub fn cli_main() -> ExitCode {
    cli::main(open)
}

pub fn api_main() -> ExitCode {
    daemon::main(program(Service::Api, serve_any))
}

pub fn poller_main() -> ExitCode {
    let poller = program(Service::Poller, |_, host| ingress::poller::serve(host));
    daemon::main(Program { once: Some(poll_once), ..poller })
}

pub fn webhook_main() -> ExitCode {
    daemon::main(program(Service::Webhook, |_, host| ingress::webhook::serve(host)))
}

pub fn slack_main() -> ExitCode {
    daemon::main(program(Service::Slack, |_, host| ingress::slack::serve(host)))
}

pub fn cluster_main() -> ExitCode {
    daemon::main(program(Service::Cluster, |_, host| ingress::cluster::serve(host)))
}

fn open(config: Config, source: &'static str) -> Engine {
    Engine::open(config, source, connect)
}

fn connect(config: &Arc<Config>, store: &Arc<Store>) -> Arc<dyn Adapters> {
    let (mut trackers, mut forges) = (BTreeMap::new(), BTreeMap::new());
    for system in System::TRACKERS {
        let (tracker, forge) = systems::connect(system, config);
        trackers.insert(system, tracker);
        forges.extend(forge.map(|forge| (system, forge)));
    }
    Arc::new(Chosen {
        trackers,
        forges,
        tmux: Arc::new(Tmux::new(config.clone(), store.clone(), Some(python::tmux_socket()))),
        slack: Arc::new(Slack::new(config.clone(), store.clone())),
    })
}

struct Chosen {
    trackers: BTreeMap<System, Arc<dyn Tracker>>,
    forges: BTreeMap<System, Arc<dyn Forge>>,
    tmux: Arc<Tmux>,
    slack: Arc<Slack>,
}

impl Adapters for Chosen {
    fn tracker(&self, repo: &Repo) -> Arc<dyn Tracker> {
        self.trackers[&repo.system()].clone()
    }

    fn forge(&self, repo: &Repo) -> Option<Arc<dyn Forge>> {
        self.forges.get(&repo.system()).cloned()
    }

    fn driver(&self) -> Arc<dyn Driver> {
        self.tmux.clone()
    }

    fn channel(&self) -> Arc<dyn Channel> {
        self.slack.clone()
    }
}

fn program(service: Service, serve: Serve) -> Program {
    Program { service, open, serve, chores: CHORES, once: None }
}

/// For the API, which may host all the others.
fn serve_any(service: Service, host: &Host) -> Result<()> {
    match service {
        Service::Api => api::serve(host),
        Service::Poller => ingress::poller::serve(host),
        Service::Webhook => ingress::webhook::serve(host),
        Service::Slack => ingress::slack::serve(host),
        Service::Cluster => ingress::cluster::serve(host),
    }
}

fn poll_once(engine: &Engine) -> Result<()> {
    ingress::poller::once(engine, || {
        // The trackers' deliveries come first, so that they never wait for Slack.
        let delivered = workers::sweep(engine);
        let chores = chores::once(engine);
        delivered.and(workers::finish(engine)).and(chores)
    })
}
