//! Running the suite: its health, its start and stop, its setup and its fleet.

pub mod alert_ledger;
pub mod alerts;
pub mod cluster;
pub mod fleet;
pub mod git_credential;
pub mod health;
pub mod last_good;
pub mod lifecycle;
pub mod setup;
pub mod systems;
pub mod troubleshoot;
