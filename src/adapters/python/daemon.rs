//! Its daemons take the same locks as ours.

use std::path::Path;

/// Whether a process that holds one of those locks, and runs `program`, is the Python release's.
pub fn is_daemon(program: &Path) -> bool {
    program.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python"))
}
