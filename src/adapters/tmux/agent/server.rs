//! Starting what agents need first: their tmux server, and in a cluster its guard.

use std::time::{Duration, Instant};

use super::guard::Guard;
use crate::adapters::tmux::client::{self, Server};
use crate::config::Config;
use crate::model::{Error, Result};
use crate::store::lock::Lock;
use crate::store::{file, lease};
use crate::sys::systemd::Units;

const PATIENCE: Duration = Duration::from_secs(20);
const GUARDS_START: Duration = Duration::from_secs(10);

/// Under systemd the server needs a unit of its own: forked by a daemon, it would die with that.
pub fn running_server(config: &Config, units: Option<&Units>) -> Result<Server> {
    let server = Server::ours(config);
    if server.answers() {
        return Ok(server);
    }
    let _starting = Lock::acquire(&config.layout.lock("tmux"), PATIENCE)?;
    match units {
        _ if server.answers() => {}
        Some(units) => units.start_tmux()?,
        None => client::start_detached_server(config)?,
    }
    let deadline = Instant::now() + PATIENCE;
    while !server.answers() {
        if Instant::now() > deadline {
            return Err(Error::unavailable(
                "the tmux server did not start; `the-loop doctor` says why",
            ));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(server)
}

/// For the launch of an item's agent or a reviewer: the server may be new, and the cluster's daemon
/// dead. A machine that has left its cluster loses its spent lease, or no agent could ever run there.
pub fn guard_launch(config: &Config) -> Result<()> {
    let has_lapsed = || match lease::time_left(&config.layout) {
        Ok(left) => left.is_some_and(|left| left.is_zero()),
        Err(_) => true,
    };
    if !config.cluster.is_on() && has_lapsed() {
        return file::remove(&config.layout.lease());
    }
    ensure_guard(config)
}

/// Returns once this release's guard runs, or at once on a machine without a lease.
pub fn ensure_guard(config: &Config) -> Result<()> {
    if !config.layout.lease().exists() {
        return Ok(());
    }
    let guard = Guard::wanted(config)?;
    if guard.runs()? {
        return Ok(());
    }
    let command = guard.command()?;
    running_server(config, Units::installed(config)?.as_ref())?.run_beside(&command)?;
    let deadline = Instant::now() + GUARDS_START;
    while !guard.runs()? {
        if Instant::now() > deadline {
            return Err(Error::unavailable(format!(
                "the guard of the cluster's lease did not start; `{command}` says why"
            )));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}
