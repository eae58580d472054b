//! What a daemon is given to run.

use super::host::Host;
use crate::config::Config;
use crate::core::engine::{Engine, Open};
use crate::model::{Pulse, Result, Service, Stop};

/// Runs one part until it is stopped.
pub type Serve = fn(Service, &Host) -> Result<()>;

/// A loop that runs beside the parts until it is stopped.
pub type Chore = fn(&Engine, &Stop, &Pulse) -> Result<()>;

/// One round of work, and all that follows from it.
pub type Cycle = fn(&Engine) -> Result<()>;

#[derive(Clone, Copy)]
pub struct Program {
    /// The service whose program this is. Any other part is hosted, and may fail alone.
    pub service: Service,
    pub open: Open,
    pub serve: Serve,
    pub chores: &'static [(&'static str, Chore)],
    /// What `--once` runs. Without it the flag is refused.
    pub once: Option<Cycle>,
}

impl Program {
    pub(super) fn engine(&self, config: Config) -> Engine {
        let source = if self.service == Service::Poller { "poll" } else { self.service.name() };
        (self.open)(config, source)
    }
}
