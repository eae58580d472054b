//! A folder for objects that must not enter a mirror, such as those that an agent sends.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::config::ConfinedFolders;
use crate::model::{Result, nonce};
use crate::store::file;
use crate::store::lock::Lock;
use crate::sys::sandbox::remove_tree;

/// Removed on drop or, if its process is killed, when the next is made.
pub struct Scratch {
    path: PathBuf,
    _lock: Lock,
}

impl Scratch {
    pub fn new(folders: &ConfinedFolders) -> Result<Self> {
        let parent = folders.incoming();
        let lock = |path: &Path| file::with_suffix(path, ".lock");
        for name in file::list(&parent)?.iter().filter(|name| !name.contains('.')) {
            if let Some(_abandoned) = Lock::try_acquire(&lock(&parent.join(name)), Duration::ZERO)?
            {
                remove_tree(&parent.join(name))?;
            }
        }
        let path = parent.join(nonce());
        let held = Lock::acquire(&lock(&path), Duration::ZERO)?;
        file::create_dir(&path).map(|()| Self { path, _lock: held })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // The next one tries again, and reports a failure.
        remove_tree(&self.path).ok();
    }
}
