//! The hooks that wait for an answer to a permission request. Each holds a lock on a file of its
//! own, so a hook that is killed leaves no request open.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::journal::{Event, Journal};
use super::typing_lock;
use crate::model::permission::Answer;
use crate::model::{Context, Result, Time};
use crate::store::file::{self, Stored};
use crate::store::lock::Lock;

const FOLDER: &str = "permissions.v1";
const WAITING: &str = ".waiting";
const ANSWER: &str = ".answer";

#[derive(Serialize, Deserialize)]
pub struct WaitingHook {
    pub id: String,
    pub since: Time,
    /// The process of the pane. A hook may outlive it.
    pub pid: i32,
    pub tool: String,
    /// A digest of the tool and its input, as no CLI gives a call's id with the request.
    pub call: String,
}

impl WaitingHook {
    /// It waits for as long as the result is held, unless it is withdrawn.
    pub fn begin(&self, folder: &Path) -> Result<Lock> {
        sweep(folder)?;
        let path = path(folder, &self.id, WAITING);
        let lock = Lock::acquire(&path, Lock::OUTLAST_PROBES)?;
        let note = serde_json::to_vec(self).context(|| "encode a permission request")?;
        // In place, since the lock is on this very file.
        std::fs::write(&path, note).map_err(|error| file::io_error("write", &path, &error))?;
        Ok(lock)
    }

    pub fn all(folder: &Path) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for name in file::list(&folder.join(FOLDER))?.iter().filter(|it| it.ends_with(WAITING)) {
            let path = folder.join(FOLDER).join(name);
            if Lock::holder(&path)?.is_some()
                && let Stored::Sound(hook) = file::inspect_json(&path)?
            {
                all.push(hook);
            }
        }
        Ok(all)
    }

    /// Has the hooks that `is_moot` picks end with no answer.
    pub fn withdraw(folder: &Path, is_moot: impl Fn(&Self) -> bool) -> Result<()> {
        let mut moot = Self::all(folder)?.into_iter().filter(is_moot);
        moot.try_for_each(|hook| file::remove(&path(folder, &hook.id, WAITING)))
    }

    pub fn give(&self, folder: &Path, answer: &Answer) -> Result<()> {
        file::write_json(&path(folder, &self.id, ANSWER), answer)
    }

    pub fn take_answer(&self, folder: &Path) -> Result<Option<Answer>> {
        let path = path(folder, &self.id, ANSWER);
        let answer = file::read_json(&path)?;
        answer.map(|answer| file::remove(&path).map(|()| answer)).transpose()
    }
}

/// For a hook that is about to end with no answer, after which the dialog opens. A delivery that
/// began before this entry gets to press its Enter first, and any later one sees the entry.
pub fn announce_dialog(folder: &Path, tool: String) -> Result<()> {
    Journal::add(folder, Event::Permission { tool })?;
    Lock::try_acquire(&typing_lock(folder), Duration::from_secs(10)).map(drop)
}

fn path(folder: &Path, id: &str, suffix: &str) -> PathBuf {
    folder.join(FOLDER).join(format!("{id}{suffix}"))
}

/// Removes what killed hooks have left.
fn sweep(folder: &Path) -> Result<()> {
    for name in file::list(&folder.join(FOLDER))? {
        if let Some(id) = name.strip_suffix(WAITING).or(name.strip_suffix(ANSWER))
            && let Some(_gone) = Lock::try_acquire(&path(folder, id, WAITING), Duration::ZERO)?
        {
            file::remove(&path(folder, id, ANSWER))?;
        }
    }
    Ok(())
}
