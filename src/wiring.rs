//! What each program runs. A program names only its own parts, so it links no others.

use std::process::ExitCode;

use crate::adapters::channels;
use crate::config::Config;
use crate::core::dispatch;
use crate::core::engine::Engine;
use crate::model::{Result, Service};
use crate::surfaces::daemon::{self, Chore, Host, Program, Serve};
use crate::surfaces::{api, cli, ingress};

/// The loops that every daemon runs beside its own part.
const CHORES: &[(&str, Chore)] = &[("dispatch", dispatch::work), ("channels", channels::chores)];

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

fn open(config: Config, source: &'static str) -> Engine {
    Engine::open(config, source)
}

fn program(service: Service, serve: Serve) -> Program {
    Program { service, open, serve, chores: CHORES, once: None }
}

/// For the API, which may host the ingresses.
fn serve_any(service: Service, host: &Host) -> Result<()> {
    match service {
        Service::Api => api::serve(host),
        Service::Poller => ingress::poller::serve(host),
        Service::Webhook => ingress::webhook::serve(host),
        Service::Slack => ingress::slack::serve(host),
    }
}

fn poll_once(engine: &Engine) -> Result<()> {
    ingress::poller::once(engine, || {
        // GitHub's deliveries come first, so that they never wait for Slack.
        let delivered = dispatch::sweep(engine).and_then(|()| dispatch::finish(engine));
        let chores = channels::chores_once(engine);
        delivered.and(dispatch::finish(engine)).and(chores)
    })
}
