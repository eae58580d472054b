//! What every test stands on: a private world, stand-ins for the outside, and ways to wait.

pub mod agent;
pub mod browser;
pub mod cluster;
pub mod comments;
pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod jira;
pub mod linear;
pub mod nats;
pub mod relay;
pub mod services;
pub mod slack;

mod cable;
mod dice;
mod events;
mod fan_out;
mod git;
mod heard;
mod http;
mod model;
mod mounts;
mod paths;
mod postmortem;
mod process;
mod sandbox;
mod scratch;
mod wait;
mod world;

pub use dice::{Dice, setting};
pub use http::{Answer, free_port, http_client};
pub use model::MockModel;
pub use mounts::Mounts;
pub use paths::{
    apparmor_file, binary, nginx, npm_bin, npm_package, pip_bin, previous_release, sample, tool,
};
pub use process::{KILLED, Output, Process, Server, run};
pub use rustix::process::Signal;
pub use sandbox::in_sandbox;
pub use wait::{PATIENCE, wait_for, wait_within};
pub use world::{WEBHOOK_SECRET, World, signature};
