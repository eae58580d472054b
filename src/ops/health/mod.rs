//! Whether the suite is working, and what is wrong if not. Nothing here but `record` writes.
//!
//! `facts` reads locks, units and records, `verdict` and `findings` judge them without any I/O,
//! and `status` and `endpoint` add what the other modules report about themselves.

mod endpoint;
mod facts;
mod findings;
pub mod holder;
mod readings;
pub mod record;
mod status;
#[cfg(test)]
mod tests;
mod verdict;

pub use endpoint::{Health, Verdict, health};
use facts::Facts;
pub use findings::stalled;
pub use readings::all_agents;
pub use status::{Status, status};
pub use verdict::{ServiceRow, State};

use crate::core::engine::Engine;
use crate::model::Observation;

/// A row for each service, in the order of `Service::ALL`. It calls no API, and so starts none.
pub fn services(engine: &Engine) -> Vec<ServiceRow> {
    verdict::rows(&Facts::gather(engine, None))
}

/// All that is wrong besides a service being down.
pub fn observations(engine: &Engine) -> Vec<Observation> {
    let mut found = findings::all(&Facts::gather(engine, None));
    found.extend(readings::observations(engine));
    found
}
