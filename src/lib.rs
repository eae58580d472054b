//! the-loop's five programs. `docs/architecture.md` maps the modules.

mod adapters;
mod config;
mod core;
mod model;
mod ops;
mod ports;
mod store;
mod surfaces;
mod sys;

use std::process::ExitCode;

use model::Service;
pub use surfaces::cli::main as cli_main;
use surfaces::{daemon, ingress};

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
