//! The time that this machine has spent suspended.

use rustix::time::{ClockId, clock_gettime};

/// In seconds since it booted: one of these clocks stands still meanwhile, and the other doesn't.
pub fn suspended() -> u64 {
    let (awake, all) = (clock_gettime(ClockId::Monotonic), clock_gettime(ClockId::Boottime));
    u64::try_from((all - awake).tv_sec).unwrap_or(0)
}
