//! Named steps at which the fault tests kill or hang a process. A release build has none.
//!
//! It is not in `sys`, since `sys` imports `store`, which has such steps too.

/// In a debug build, obeys `THE_LOOP_CRASH_AT=step[:n]` (SIGKILL) and `THE_LOOP_HANG_AT=step[:n]`
/// the nth time that this process passes `step`.
#[cfg(debug_assertions)]
pub fn crash_point(step: &str) {
    use std::sync::atomic::{AtomicU32, Ordering};

    use rustix::process::{Signal, getpid, kill_process};

    static PASSES: AtomicU32 = AtomicU32::new(0);
    let due = |variable: &str| {
        std::env::var(variable).is_ok_and(|setting| {
            let (name, nth) = setting.split_once(':').unwrap_or((&setting, "1"));
            name == step && nth.parse() == Ok(PASSES.fetch_add(1, Ordering::Relaxed) + 1)
        })
    };
    if due("THE_LOOP_CRASH_AT") {
        kill_process(getpid(), Signal::KILL).expect("a process may signal itself");
    }
    if due("THE_LOOP_HANG_AT") {
        loop {
            std::thread::park();
        }
    }
}

#[cfg(not(debug_assertions))]
pub fn crash_point(_step: &str) {}
