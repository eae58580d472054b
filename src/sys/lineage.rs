//! Tells an agent's command from the operator's. It looks at the command's ancestors too, so
//! unsetting a variable for one command changes nothing.

use std::fs;
use std::os::unix::ffi::OsStrExt;

use super::process_stat::Stat;
use crate::config::{Config, WORK_ITEM_VARIABLE};

/// Whether the process is in a work item's session, or descends from the tmux server on our socket.
pub fn is_agents(config: &Config, pid: u32) -> bool {
    let socket = config.layout.tmux_socket();
    let is_socket = |word: &[u8]| (word == socket.as_os_str().as_bytes()).then_some(());
    work_item(pid).is_some() || in_lineage(pid, "cmdline", is_socket).is_some()
}

/// The work item whose session the process is in. A standing session has none.
pub fn work_item(pid: u32) -> Option<String> {
    let name = format!("{WORK_ITEM_VARIABLE}=");
    in_lineage(pid, "environ", |entry| {
        let value = entry.strip_prefix(name.as_bytes()).filter(|value| !value.is_empty())?;
        Some(String::from_utf8_lossy(value).into_owned())
    })
}

/// The first entry that `read` takes in that file under `/proc`, of the process or an ancestor.
fn in_lineage<T>(pid: u32, file: &str, read: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
    std::iter::successors(Some(pid), parent).find_map(|pid| {
        // A process that is another user's, or has ended meanwhile, shows none.
        let entries = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
        entries.split(|byte| *byte == 0).find_map(&read)
    })
}

fn parent(pid: &u32) -> Option<u32> {
    let parent = Stat::of(pid)?.parent()?;
    (!parent.is_init()).then(|| parent.as_raw_pid().unsigned_abs())
}
