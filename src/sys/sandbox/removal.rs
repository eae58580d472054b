//! Removes a folder that an agent has filled.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use crate::model::Result;
use crate::store::file::{absent_is_none, io_error};
use crate::sys::process;

const DEADLINE: Duration = Duration::from_secs(300);

/// Nothing of the agent's may run any more. Go, for one, makes its cache read-only.
pub fn remove_tree(folder: &Path) -> Result<()> {
    let remove = || absent_is_none(std::fs::remove_dir_all(folder)).map(drop);
    let removed = match remove() {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            let mut chmod = process::command("chmod");
            process::run(chmod.args(["-R", "u+rwX", "--"]).arg(folder), b"", DEADLINE)?;
            remove()
        }
        removed => removed,
    };
    removed.map_err(|error| io_error("remove", folder, &error))
}
