//! Whether an agent's process is still in its pane, told without asking tmux.

use std::fs;
use std::path::{Path, PathBuf};

use crate::model::Result;
use crate::store::file;

/// Notes that this process is the agent's. It stays so through `exec`.
pub fn record(folder: &Path) -> Result<()> {
    let own = identity(rustix::process::getpid().as_raw_pid());
    file::write(&path(folder), own.unwrap_or_default().as_bytes())
}

/// The pid of the process that was noted, if it surely lives. `None` proves nothing.
pub fn pid(folder: &Path) -> Option<i32> {
    let noted = fs::read_to_string(path(folder)).ok()?;
    let pid = noted.split(' ').next()?.parse().ok()?;
    (identity(pid)? == noted).then_some(pid)
}

fn path(folder: &Path) -> PathBuf {
    folder.join("process")
}

/// A process whose pane is removed loses its terminal, even if it lives on.
fn identity(pid: i32) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let (state, terminal, began) = (fields.first()?, fields.get(4)?, fields.get(19)?);
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    (!matches!(*state, "Z" | "X")).then(|| format!("{pid} {began} {terminal} {boot}"))
}
