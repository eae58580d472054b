//! `channels/undelivered.json`. Every change reads the file again, so deleting it always holds.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::config::Layout;
use crate::model::{Error, Notice, Result, Time, nonce};
use crate::store::file;
use crate::store::lock::Lock;

const VERSION: u32 = 1;
const STAMP: &str = "%Y%m%dT%H%M%S%.6fZ";
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

/// By name, which sorts oldest first.
pub type Pending = BTreeMap<String, Entry>;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    version: u32,
    pending: Pending,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Entry {
    pub at: Time,
    pub attempts: u32,
    pub last_attempt_at: String,
    pub last_error: String,
    /// Slack's word for that error.
    pub last_error_code: String,
    pub channels: Vec<String>,
    pub event: Notice,
    /// Its key in the outbox. The Python release's entries have none.
    pub key: String,
    /// A try may have posted it, so the next one looks first.
    pub maybe_posted: bool,
    /// What keeps it here is its own thread or record, so other work items need not wait.
    pub is_own_fault: bool,
}

pub fn read(layout: &Layout) -> Result<Pending> {
    known(layout, file::read_json(&layout.undelivered())?)
}

/// Applies `change` under the file's lock, and saves if it returns something.
pub fn update<T>(
    layout: &Layout,
    change: impl FnOnce(&mut Pending) -> Option<T>,
) -> Result<Option<T>> {
    let path = layout.undelivered();
    let _writing = Lock::acquire(&file::with_suffix(&path, ".lock"), LOCK_PATIENCE)?;
    let mut pending = known(layout, file::read_json_or_set_aside(&path)?)?;
    let outcome = change(&mut pending);
    if outcome.is_some() {
        let version = VERSION;
        file::write_json(&path, &Stored { version, pending })?;
    }
    Ok(outcome)
}

fn known(layout: &Layout, stored: Option<Stored>) -> Result<Pending> {
    let stored = stored.unwrap_or_default();
    if stored.version > VERSION {
        let path = layout.undelivered();
        let why = format!("{} is from a newer the-loop; upgrade this one", path.display());
        return Err(Error::failed(why));
    }
    Ok(stored.pending)
}

/// A name that sorts after all the others, even if the clock was set back.
pub fn next_name(pending: &Pending) -> String {
    let last = pending.keys().next_back().and_then(|name| {
        let stamp = DateTime::strptime(STAMP, name.split('-').next()?).ok()?;
        stamp.checked_add(SignedDuration::from_micros(1)).ok()
    });
    let now = TimeZone::UTC.to_datetime(Timestamp::now());
    let stamp = last.map_or(now, |last| last.max(now)).strftime(STAMP);
    format!("{stamp}-{}", &nonce()[..8])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_name_follows_one_from_the_future() {
        let pending =
            Pending::from([("29991225T085645.934889Z-ffffffff".into(), Entry::default())]);
        assert!(next_name(&pending).starts_with("29991225T085645.934890Z-"));
    }
}
