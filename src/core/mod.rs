//! The work. It reaches the outside world only through `ports`.

pub mod access;
pub mod dispatch;
pub mod engine;
pub mod graph;
pub mod sessions;
pub mod standing;
pub mod verbs;
pub mod workspaces;
