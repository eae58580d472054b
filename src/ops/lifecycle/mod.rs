//! Starting and stopping the services: through systemd where units are installed, else directly.

mod change;
mod deaths;
mod direct;
mod held;
mod managed;
pub mod programs;
mod remote;
mod report;
mod services;
mod unit_files;
pub mod units;

pub use deaths::{RunEnd, alert_if_lasting, failed_without_config, run_ended};
pub use remote::{ScheduledRestart, Verb, control, schedule_restart};
pub use report::{Outcome, Report};
pub use services::{restart, start, stop};
