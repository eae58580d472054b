//! the-loop's six programs. `docs/architecture.md` maps the modules.

mod adapters;
mod config;
mod core;
mod model;
mod ops;
mod ports;
mod store;
mod surfaces;
mod sys;
mod wiring;

pub use wiring::{api_main, cli_main, cluster_main, poller_main, slack_main, webhook_main};
