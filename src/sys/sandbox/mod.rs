//! Runs a command where it can reach only one agent's own work.
//!
//! [`Sandbox`] turns a command into a call of `the-loop sandbox host`. That process stays outside,
//! and starts bubblewrap. In there, `the-loop sandbox enter` opens the agent's socket, hands it out
//! and becomes the command. For each connection the host starts `the-loop sandbox serve`, so every
//! call meets the installed release and the current config, with or without a daemon.

mod bubblewrap;
mod builder;
mod entry;
mod filter;
mod furnishing;
mod git_config;
mod host;
mod mounts;
mod obstacle;
mod plan;
mod probe;
mod proxy_settings;
mod removal;
mod signals;
pub mod socket;
mod toolchains;

pub use builder::Sandbox;
pub use entry::enter;
pub use git_config::{GIT_SCHEME, git_routes};
pub use host::host;
pub use obstacle::{Obstacle, apparmor_profile};
pub use plan::{HomeEntry, Peer, Plan, THE_LOOP, is_inside};
pub use probe::{probe, probe_in_unit, probe_unless_known};
pub use removal::remove_tree;
pub use signals::obey_signals;
