//! This machine's own clocks, which nobody can set.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::model::{Context, Result};

/// For how many seconds it has been suspended since it booted: one of these clocks stands still meanwhile, and the other doesn't.
pub fn suspended() -> u64 {
    let (awake, all) = (clock_gettime(ClockId::Monotonic), clock_gettime(ClockId::Boottime));
    u64::try_from((all - awake).tv_sec).unwrap_or(0)
}

/// It goes on while the machine is suspended.
pub fn since_boot() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default()
}

pub fn boot_id() -> Result<String> {
    const FILE: &str = "/proc/sys/kernel/random/boot_id";
    Ok(std::fs::read_to_string(FILE).context(|| format!("read {FILE}"))?.trim().to_owned())
}
