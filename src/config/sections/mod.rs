//! The keys of the config file. A field's doc comment is its entry in the JSON Schema and in
//! `docs/configuration.md`, and its `schemars` bounds are enforced on load.

mod agent_clis;
mod agents;
mod alerts;
mod budget;
mod cluster;
mod control;
mod declare;
mod gitea;
mod github;
mod gitlab;
mod graph;
mod integrations;
mod jira;
mod linear;
mod polling;
mod repositories;
mod review;
mod routing;
mod sandbox;
mod server;
mod service;
mod settings;
mod slack;
mod standing;
mod storage;
mod webhooks;

pub use agent_clis::AgentCli;
pub use agents::*;
pub use alerts::Alerts;
pub use cluster::*;
pub use control::*;
pub use github::*;
pub use graph::*;
pub use integrations::Integrations;
pub use jira::*;
pub use polling::*;
pub use repositories::Repository;
pub use routing::*;
pub use sandbox::*;
pub use service::*;
pub use settings::Settings;
pub use slack::*;
pub use standing::*;
pub use storage::*;
pub use webhooks::*;
