//! The sign of life for a monitor that notices when this machine goes quiet.

use std::time::Duration;

use super::{cluster, troubles, web};
use crate::core::engine::Engine;
use crate::model::{Event, Pulse, Result};
use crate::ops::alert_ledger::{ping_error, set_ping_error};
use crate::store::file;

/// Tells an outside monitor that a cycle went well. It stays silent while any ingress is down
/// or deaf, the cluster is out of reach, or nothing can be stored.
pub fn heartbeat(engine: &Engine, pulse: &Pulse) {
    let pinged = ping(engine, pulse);
    engine.report(pinged, || Event::warning("alert.heartbeat_failed"));
}

/// A failure that repeats is returned once.
fn ping(engine: &Engine, pulse: &Pulse) -> Result<()> {
    let config = engine.config();
    let Some(url) = &config.alerts.heartbeat_url else {
        return Ok(());
    };
    let after = Duration::from_secs(config.alerts.after_seconds);
    if file::probe(&engine.layout().local_dir()).is_err()
        || !troubles::ingresses(engine, after)?.is_empty()
        || !troubles::deafness(engine)?.is_empty()
        || !cluster::outage(engine)?.is_empty()
    {
        return Ok(());
    }
    let known = ping_error(engine)?;
    match web::ping(&config, pulse, url) {
        Ok(()) if known.is_some() => set_ping_error(engine, None),
        Err(error) if known.as_ref() != Some(&error.message) => {
            set_ping_error(engine, Some(&error.message))?;
            Err(error)
        }
        _ => Ok(()),
    }
}
