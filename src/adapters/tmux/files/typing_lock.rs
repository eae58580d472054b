//! One typist at a time in each pane.

use std::path::{Path, PathBuf};

/// Held from the look at the screen until Enter. The hook that opens a dialog waits for it.
pub fn typing_lock(folder: &Path) -> PathBuf {
    folder.join("typing.lock")
}
