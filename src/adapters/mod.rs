//! One folder for each outside system. None knows another, or decides policy.

pub mod agents;
pub mod channels;
pub mod github;
pub mod poll;
pub mod python;
pub mod slack;
pub mod tmux;
