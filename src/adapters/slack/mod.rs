//! Slack: its Web API and Socket Mode, the notices that go out, and the queue of what came in.
//! Nothing here decides who may do what.

mod adapter;
pub mod backlog;
pub mod blocks;
mod channel;
mod client;
pub mod content;
pub mod cursors;
pub mod doctor;
mod failure;
pub mod format;
pub mod history;
pub mod link;
pub mod manifest;
mod methods;
mod notices;
mod observe;
mod posting;
pub mod queue;
pub mod render;
pub mod socket;
pub mod split;
pub mod threads;
mod unrecorded;
pub mod wire;

pub use adapter::Slack;
pub use client::Client;
pub use failure::Failure;
pub use observe::{observations, reading_faults};
