//! What is wrong with the place where state is kept.

use std::path::Path;

use crate::model::{Observation, Result};
use crate::store::Store;

/// With less, the inbox may fail to commit.
pub const LOW_DISK_BYTES: u64 = 64 << 20;

pub fn low_disk(root: &Path, free_bytes: u64) -> Option<Observation> {
    let detail = format!("its disk has {} MiB free", free_bytes >> 20);
    let fix = "free some space on that disk";
    (free_bytes < LOW_DISK_BYTES)
        .then(|| Observation::new("disk-full", root.display(), detail, fix))
}

pub fn unwritable(path: &Path, why: &str) -> Observation {
    let fix = "check its owner, its mode and how its disk is mounted, or move state.root";
    Observation::new("root-unwritable", path.display(), format!("cannot be written: {why}"), fix)
}

pub fn lost_database(store: &Store) -> Result<Vec<Observation>> {
    let Some((note, at)) = store.db().last_loss()? else {
        return Ok(Vec::new());
    };
    let detail = format!(
        "it was deleted, replaced or damaged while in use, at {at}; the work items come back from \
         their records, but undelivered messages, unsent posts and open questions do not"
    );
    let fix = format!("repeat what was said just before then, and delete {}", note.display());
    Ok(vec![Observation::new("database-lost", store.layout().inbox_db().display(), detail, fix)])
}
