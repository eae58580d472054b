//! Tells an agent's command from the operator's.

use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::config::Config;

/// Whether this process, or one that it descends from, was started in an agent's pane.
/// Unsetting a variable for one command therefore changes nothing.
pub fn is_agents(config: &Config) -> bool {
    let our_server = [
        b"TMUX=",
        config.layout.tmux_socket().as_os_str().as_bytes(),
        b",",
    ]
    .concat();
    let marks_a_pane = |variable: &[u8]| {
        variable.starts_with(b"THE_LOOP_WORK_ITEM=") || variable.starts_with(&our_server)
    };
    std::iter::successors(Some(std::process::id()), parent).any(|pid| {
        // Another user's process can't be read, and is no pane of ours.
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(marks_a_pane)
    })
}

fn parent(pid: &u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parent.trim().parse().ok().filter(|parent| *parent > 1)
}
