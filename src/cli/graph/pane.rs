//! Tells an agent's command from the operator's.

use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::config::Config;

/// Whether this is a work item's session, or descends from any pane of our tmux server.
/// Unsetting a variable for one command therefore changes nothing.
pub fn is_agents(config: &Config) -> bool {
    let socket = config.layout.tmux_socket();
    let our_server = [b"TMUX=", socket.as_os_str().as_bytes(), b","].concat();
    let is_in_a_pane = |pid: u32| {
        // Another user's process can't be read, and is no pane of ours.
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment
            .split(|byte| *byte == 0)
            .any(|variable| variable.starts_with(&our_server))
    };
    std::env::var_os("THE_LOOP_WORK_ITEM").is_some_and(|item| !item.is_empty())
        || std::iter::successors(Some(std::process::id()), parent).any(is_in_a_pane)
}

fn parent(pid: &u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parent.trim().parse().ok().filter(|parent| *parent > 1)
}
