//! Whether the suite is working, and what is wrong if not. Nothing here but `record` writes.
//!
//! `facts` reads locks, units and records, `rows` and `findings` judge them without any I/O,
//! and `status` and `endpoint` add what the other modules report about themselves.

mod endpoint;
mod facts;
mod findings;
pub mod holder;
mod overview;
mod readings;
pub mod record;
mod rows;
mod status;
pub mod storage;
#[cfg(test)]
mod tests;
pub mod trackers;

pub use endpoint::{Health, HealthStatus, health};
pub use findings::stalled;
pub use overview::{observations, service, services};
pub use readings::all_agents;
pub use rows::{MISSED_INTERVALS, ServiceRow, State};
pub use status::{Status, status};
