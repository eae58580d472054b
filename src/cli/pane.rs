//! Tells an agent's command from the operator's. It looks at the command's ancestors too, so
//! unsetting a variable for one command changes nothing.

use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::config::{Config, WORK_ITEM_VARIABLE};

/// Whether this is a work item's session, or descends from the tmux server on our socket.
pub fn is_agents(config: &Config) -> bool {
    let socket = config.layout.tmux_socket();
    is_in_work_item() || lineage_has("cmdline", |word| word == socket.as_os_str().as_bytes())
}

/// Whether this is a work item's session. A standing session is none.
pub fn is_in_work_item() -> bool {
    let name = format!("{WORK_ITEM_VARIABLE}=");
    let value = |entry: &[u8]| entry.strip_prefix(name.as_bytes()).map(<[u8]>::len);
    lineage_has("environ", |entry| value(entry) > Some(0))
}

/// Whether this process or an ancestor has such an entry in that file under `/proc`.
fn lineage_has(file: &str, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
    std::iter::successors(Some(std::process::id()), parent).any(|pid| {
        // A process that is another user's, or has ended meanwhile, shows none.
        let entries = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
        entries.split(|byte| *byte == 0).any(&is_wanted)
    })
}

fn parent(pid: &u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    parent.trim().parse().ok().filter(|parent| *parent > 1)
}
