//! The work. It reaches the outside world only through `ports`.

pub mod access;
pub mod dispatch;
pub mod engine;
pub mod graph;
pub mod open;
pub mod sessions;
pub mod standing;
mod threads;
pub mod tickets;
pub mod verbs;
pub mod workspaces;
