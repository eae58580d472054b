//! the-loop's five programs. `docs/architecture.md` maps the modules.

mod app;
mod cli;
mod config;
mod git;
mod github;
mod model;
mod net;
mod process;
mod setup;
mod store;
mod workspaces;

pub use cli::main as cli_main;
