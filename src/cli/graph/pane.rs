//! Tells an agent's command from the operator's.

use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::config::{Config, WORK_ITEM_VARIABLE};

/// Whether this is a work item's session, or descends from the tmux server on our socket.
/// Unsetting a variable for one command therefore changes nothing.
pub fn is_agents(config: &Config) -> bool {
    let socket = config.layout.tmux_socket();
    let is_our_server = |pid: u32| {
        // A process that has ended meanwhile has no command line.
        let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        let mut words = line.split(|byte| *byte == 0);
        words.any(|word| word == socket.as_os_str().as_bytes())
    };
    std::env::var_os(WORK_ITEM_VARIABLE).is_some_and(|item| !item.is_empty())
        || std::iter::successors(Some(std::process::id()), parent).any(is_our_server)
}

fn parent(pid: &u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parent.trim().parse().ok().filter(|parent| *parent > 1)
}
