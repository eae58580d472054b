//! Which daemons run.

use crate::config::{Config, Layout};
use crate::model::{Result, Service};
use crate::ops::health::holder::Holder;

pub const STOP_ORDER: [Service; 5] =
    [Service::Poller, Service::Webhook, Service::Slack, Service::Cluster, Service::Api];

/// A service, and who held its lock before anything was done.
pub type Held = (Service, Holder);

/// The daemons that hold these services' locks. A run of cron's is no daemon, and ends by itself.
pub fn holders(config: &Config, layout: &Layout, services: &[Service]) -> Result<Vec<Held>> {
    let mut held = Vec::new();
    for &service in services {
        let holder = Holder::of(&layout.pidfile(service))?;
        held.extend(
            holder
                .filter(|holder| !config.is_cron_job(service) || holder.stranger().is_some())
                .map(|holder| (service, holder)),
        );
    }
    Ok(held)
}
