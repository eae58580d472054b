//! The ways in. Each translates a request or an event into one operation, and shows its outcome.

mod agent_socket;
pub mod api;
mod app_page;
pub mod chores;
pub mod cli;
pub mod daemon;
pub mod dashboard;
pub mod ingress;
