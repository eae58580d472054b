//! One folder for each outside system. None knows another, or decides policy.

pub mod gitea;
pub mod github;
pub mod gitlab;
pub mod jira;
pub mod linear;
pub mod nats;
pub mod python;
pub mod slack;
pub mod tmux;
