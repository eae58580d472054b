//! Whether this member takes part in the cluster now.

use std::collections::HashSet;
use std::time::Duration;

use crate::core::cluster;
use crate::core::engine::Engine;
use crate::model::{Result, Service, Time, short_age};
use crate::store::lease;
use crate::store::lock::Lock;

/// NATS may take this long to choose a new leader.
const ELECTION: Duration = Duration::from_secs(10);
/// An outage stops every part, and the later ones only echo the first.
const MOST_CAUSES: usize = 2;
const DAEMON_DOWN: &str = "its cluster service does not run";

pub struct Link {
    pub is_running: bool,
    /// Those that have outlasted an election, in words.
    troubles: Vec<String>,
    /// For how long it may act without another renewal. `None` before its first lease.
    pub lease_left: Option<Duration>,
    /// When it last heard of its own renewal, and so of all that came before.
    pub heard_at: Option<Time>,
    /// Whether the mirror is being kept up to date.
    pub is_current: bool,
}

impl Link {
    /// `None` without a cluster.
    pub fn read(engine: &Engine) -> Result<Option<Self>> {
        let (config, now) = (engine.config(), Time::now());
        if !config.cluster.is_on() {
            return Ok(None);
        }
        let is_running = Lock::holder(&engine.layout().pidfile(Service::Cluster))?.is_some();
        let lease_left = lease::time_left(engine.layout())?;
        let mut troubles = if is_running { cluster::troubles(engine)? } else { Vec::new() };
        // A short lease runs out sooner, and they are why.
        let has_lapsed = lease_left == Some(Duration::ZERO);
        troubles.retain(|trouble| has_lapsed || now.since(trouble.since) > ELECTION);
        let mut errors = HashSet::new();
        troubles.retain(|trouble| errors.insert(trouble.error.clone()));
        let troubles = Vec::from_iter(troubles.iter().take(MOST_CAUSES).map(|trouble| {
            let age = short_age(now.since(trouble.since));
            format!("{} has failed for {age}: {}", trouble.part, trouble.error)
        }));
        let heard_at = engine.db().member(&config.instance.name)?.map(|own| own.heard_at);
        let is_current = is_running
            && troubles.is_empty()
            && lease_left.is_some_and(|left| !left.is_zero())
            && heard_at.is_some_and(|at| now.since(at) <= config.cluster.lease() / 2);
        Ok(Some(Self { is_running, troubles, lease_left, heard_at, is_current }))
    }

    /// Why health is degraded, if it is.
    pub fn fault(&self) -> Option<String> {
        if !self.is_running {
            return Some(DAEMON_DOWN.to_owned());
        }
        let lapse = "its lease has run out, so it acts on no item, and only stores what arrives";
        let lapse = (self.lease_left == Some(Duration::ZERO)).then(|| lapse.to_owned());
        let causes = Vec::from_iter(self.troubles.iter().cloned().chain(lapse));
        (!causes.is_empty()).then(|| causes.join("; "))
    }
}
