//! Its daemons, which take the same locks as ours, and the agents that it left running.

use std::path::{Path, PathBuf};

/// Whether a process that holds one of those locks, and runs `program`, is the Python release's.
pub fn is_daemon(program: &Path) -> bool {
    program.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python"))
}

/// It ran its agents on the server that a bare `tmux` reaches.
pub fn tmux_socket() -> PathBuf {
    let folder = std::env::var_os("TMUX_TMPDIR").filter(|folder| !folder.is_empty());
    let uid = rustix::process::getuid().as_raw();
    PathBuf::from(folder.unwrap_or_else(|| "/tmp".into())).join(format!("tmux-{uid}/default"))
}
