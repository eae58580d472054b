//! the-loop's five programs. `docs/architecture.md` maps the modules.

mod agents;
mod api;
mod api_client;
mod app;
mod channels;
mod cli;
mod config;
mod daemon;
mod dispatch;
mod fleet;
mod git;
mod github;
mod graph;
mod harness;
mod health;
mod ingress;
mod lifecycle;
mod model;
mod net;
mod poll;
mod process;
mod sessions;
mod setup;
mod slack;
mod standing;
mod store;
mod systemd;
mod tickets;
mod tmux;
mod troubleshoot;
mod workspaces;

use std::process::ExitCode;

pub use cli::main as cli_main;
use model::Service;

pub fn api_main() -> ExitCode {
    daemon::main(Service::Api, daemon::serve_any)
}

pub fn poller_main() -> ExitCode {
    daemon::main(Service::Poller, |_, host| ingress::poller::serve(host))
}

pub fn webhook_main() -> ExitCode {
    daemon::main(Service::Webhook, |_, host| ingress::webhook::serve(host))
}

pub fn slack_main() -> ExitCode {
    daemon::main(Service::Slack, |_, host| ingress::slack::serve(host))
}
