//! the-loop's five programs. `docs/architecture.md` maps the modules.

mod agents;
mod api_client;
mod app;
mod cli;
mod config;
mod git;
mod github;
mod harness;
mod model;
mod net;
mod process;
mod setup;
mod standing;
mod store;
mod tmux;
mod workspaces;

pub use cli::main as cli_main;
