//! GitHub, on github.com or Enterprise: a tracker, a forge, and its news as activities.
//!
//! Every call has a deadline and is made once: whether to try again is the caller's choice.

mod activity;
mod answer;
mod app;
mod attachments;
mod checks;
mod client;
mod edits;
mod feeds;
mod forge;
mod installations;
mod issues;
mod jwt;
mod limits;
mod manifest;
mod merging;
pub mod names;
pub mod poll;
mod pulls;
mod setup;
mod templates;
mod tracker;
mod transport;
mod webhook;
mod wire;
mod workflows;

pub use app::PERMISSIONS;
pub use client::GitHub;
pub use limits::{Quota, quotas};
pub use manifest::{Made, Manifest, Place};
pub use webhook::Payload;
pub use wire::PullRequest;
