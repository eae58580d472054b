//! `local/run/lease.json`: until when this machine may act on the cluster's items. Every process
//! reads it before it acts, so none of them needs a connection to know.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

use super::file;
use crate::config::Layout;
use crate::model::{Context, Result};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// The kernel's name for the boot in which `until` counts.
    boot: String,
    /// In milliseconds since then, with any time spent suspended.
    until: u128,
}

/// The time since this machine booted. Nobody can set it, and it goes on during a suspension.
pub fn now() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default()
}

fn boot_id() -> Result<String> {
    const FILE: &str = "/proc/sys/kernel/random/boot_id";
    Ok(std::fs::read_to_string(FILE).context(|| format!("read {FILE}"))?.trim().to_owned())
}

/// `until` counts like [`now`].
pub fn extend(layout: &Layout, until: Duration) -> Result<()> {
    let stored = Stored { version: VERSION, boot: boot_id()?, until: until.as_millis() };
    file::write_json(&layout.lease(), &stored)
}

/// `None` if this machine has never had one, and zero once it has run out.
pub fn time_left(layout: &Layout) -> Result<Option<Duration>> {
    let Some(stored) = file::read_json::<Stored>(&layout.lease())? else { return Ok(None) };
    if stored.version > VERSION {
        return Err(file::from_newer_release(&layout.lease()));
    }
    let until = if stored.boot == boot_id()? { stored.until } else { 0 };
    Ok(Some(Duration::from_millis(until as u64).saturating_sub(now())))
}
